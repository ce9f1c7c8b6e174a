"""The landing rate at each of the 256 pool positions."""

from pathlib import Path

import numpy as np

from minecraft.backends.sim.course import PLACES, pool_course
from minecraft.policies import BatchPolicy
from minecraft.settings import Randomization
from shared.errors import UserError
from shared.pictures import picture
from shared.settings import FIRST_UNUSED_SEED


def landing_rates(policy: BatchPolicy, vary: Randomization, drops: int) -> np.ndarray:
    """Simulated rates, indexed by the pool's z and then its x."""
    if policy.settings.task == "dropper":
        raise UserError("a dropper's pool depends on its gaps; map --task drop or needle")
    courses = [pool_course(policy.settings.task, x, z) for z in PLACES for x in PLACES]
    seeds = FIRST_UNUSED_SEED + np.arange(drops * len(courses)).reshape(drops, -1)
    landed = [policy.play_batch(row, vary, courses=courses).landed for row in seeds.tolist()]
    return np.mean(landed, axis=0).reshape(len(PLACES), len(PLACES))


def draw_rates(rates: np.ndarray, title: str, path: Path) -> None:
    """Draw the map as the player sees the ground: +z is up and +x is left."""
    low, high = PLACES[0] - 0.5, PLACES[-1] + 0.5
    with picture(path, 5.6, 4.8) as figure:
        axes = figure.add_subplot(title=title, xlabel="pool x", ylabel="pool z")
        cells = axes.imshow(
            100 * rates, "cividis", vmin=0, vmax=100, origin="lower", extent=(low, high, low, high)
        )
        for row, column in np.argwhere((rates > 0) & (rates < 1)):
            rate = rates[row, column]
            style = {"color": "black" if rate > 0.5 else "white", "ha": "center", "va": "center"}
            axes.text(PLACES[column], PLACES[row], f"{100 * rate:.0f}", style, fontsize=6)
        axes.set(xticks=PLACES, yticks=PLACES, xlim=(high, low))
        figure.colorbar(cells, label="landed, %")
