"""The general agent: one network that reads words, and plays any story with no training on it."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from shared.runs import Run
from zork.agents.general.features import form_bag
from zork.agents.general.lexicon import CANONICAL, Form
from zork.agents.general.rater import GAINS, Rater
from zork.language.templates import DIRECTIONS, Template

SHIPPED = Path(__file__).parents[2] / "models" / "any-general"


def load_rater(run: Run) -> Rater:
    with run.reading():
        return Rater.of(run.load_model())


@functools.cache
def shipped_rater() -> Rater:
    return load_rater(Run.open(SHIPPED))


def template_prior(templates: Sequence[Template]) -> list[float]:
    """A prior for a search: each template's expected gain on a thing of which nothing is known.

    The weights are positive, and the largest is 1. A direction has that.
    """
    rater, gains = shipped_rater(), {}
    for text in {template.text for template in templates} - set(DIRECTIONS):
        form = Form(text, CANONICAL.get(text, ""))
        kind = "thing seen" if form.gaps else "room "
        flags = f"{kind} dark False", f"{kind.split()[0]} news 0 of 0"
        links = ("tool named False", "tool names False", "tool alike False") * (form.gaps == 2)
        forms = rater.total([form_bag(form), ("unused",)])[None]
        gains[text] = float(rater(forms, rater.embed(flags), rater.embed(links)[None])[0] @ GAINS)
    best = np.max([*gains.values(), 1e-9])
    return [float(gains.get(template.text, best) / best) for template in templates]
