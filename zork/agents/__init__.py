"""The three algorithms, and the checks that training any of them begins with."""

from collections.abc import Mapping
from typing import Any

from shared.errors import UserError
from shared.flags import to_flags
from shared.frameworks import configure_tensorflow
from shared.runs import Run
from shared.settings import resolve_training
from zork.env import ZorkEnv
from zork.game import GAME
from zork.language.actions import ActionGenerator
from zork.language.vectors import WordVectors
from zork.settings import (
    GeneralSettings,
    ZorkSettings,
    general_preset,
    preset,
    refuse_unused,
    settings_for,
    settings_of,
)
from zork.story.files import find_story, story_of_run
from zork.story.interpreter import playable


def train(keywords: Mapping[str, Any]) -> Run:
    """Check the settings and the story, and only then load the frameworks and train."""
    defaults: Any = settings_for(keywords)
    recipe: Any = general_preset if defaults.agent == "general" else preset
    settings = resolve_training("zork", defaults, recipe, keywords)
    source = settings.resume or settings.init
    parent = Run.find(source, "zork") if source else None
    if parent and (agent := settings_of(parent).agent) != settings.agent:
        raise UserError(f"{source} was trained by another agent; give --agent {agent}")
    GAME.require()
    if settings.agent == "general":
        return _train_general(settings, keywords)
    choice = None if settings.resume else settings.story
    story = story_of_run(parent, choice) if parent else find_story(choice)
    if not settings.resume:
        refuse_unused(settings)
        settings.story = story.reference

    with playable(story) as interpreter:
        generator = ActionGenerator(story, settings, _inherited_vectors(parent, settings))
        env = ZorkEnv(interpreter, action_generator=generator, **settings.env_keywords)
        if settings.agent == "explorer":
            from zork.agents.explorer import trainer

            return trainer.train(settings, env, to_flags(keywords))
        from zork.agents import ddqn, framework

        configure_tensorflow(framework.tf, settings.device, settings.workers)
        return ddqn.train(settings, env, to_flags(keywords))


def _train_general(settings: GeneralSettings, keywords: Mapping[str, Any]) -> Run:
    from zork.agents.general.stories import training_stories

    stories = training_stories(settings)
    from zork.agents import framework
    from zork.agents.general import trainer

    configure_tensorflow(framework.tf, settings.device, settings.workers)
    return trainer.train(settings, stories, to_flags(keywords))


def _inherited_vectors(parent: Run | None, settings: ZorkSettings) -> WordVectors | None:
    """A run keeps its word vectors, so it goes on even if its corpus has changed or gone.

    So does one that starts from it, unless it names a corpus or asks for other vectors.
    """
    if parent and not settings.resume:
        old, new = settings_of(parent), settings.words
        if settings.corpus or (new.size, new.epochs) != (old.words.size, old.words.epochs):
            return None
        settings.corpus = old.corpus
    return WordVectors.of_run(parent) if parent else None
