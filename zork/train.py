"""Train an agent on a Z-machine story."""

from shared.errors import Arguments, UserError, program
from shared.runs import Run
from shared.settings import flatten, parse_training, stored_settings, to_table
from zork.game import GAME
from zork.settings import ZorkSettings, preset
from zork.story.files import find_story, story_of_run


@program
def main(argv: Arguments) -> None:
    """Parse the flags, check the story, and only then load the frameworks."""
    settings = parse_training("zork", ZorkSettings(), preset, argv)
    if settings.experience and settings.agent != "explorer":
        raise UserError("--experience teaches the explorer's policy; add --agent explorer")
    if settings.preset == "classic" and settings.agent == "explorer":
        raise UserError("--preset classic is Deep-Zork's DDQN; drop it or --agent explorer")
    if not settings.resume:
        _refuse_unused(settings)
    if settings.corpus and not settings.resume and not settings.corpus.is_dir():
        raise UserError(
            f"the corpus {settings.corpus} is not a folder; give a folder of text files"
        )
    GAME.require()
    if earlier := settings.resume or settings.init:
        run = Run.open(earlier, "zork")
        if (agent := stored_settings(run, ZorkSettings()).agent) != settings.agent:
            raise UserError(f"{earlier} was trained by another agent; add --agent {agent}")
        story = story_of_run(run, None if settings.resume else settings.story)
    else:
        story = find_story(settings.story)
    if not settings.resume:
        settings.story = story.reference

    from zork.story.interpreter import playable

    with playable(story) as interpreter:
        from zork.trainer import train

        train(settings, interpreter, argv)


def _refuse_unused(settings: ZorkSettings) -> None:
    """A setting that was changed from the preset has to be one that this run reads."""
    unused: dict[str, tuple[str, ...]] = {}
    if settings.agent == "ddqn":
        unused["the DDQN"] = ("explorer.",)
        if not settings.ddqn.prioritised:
            unused["--ddqn.prioritised 0"] = ("ddqn.lead_up",)
        if settings.ddqn.games == 1:
            unused["a single game"] = ("ddqn.epsilon_floor_last",)
    else:
        unused["the explorer"] = ("ddqn.", "network.", "turns")
    if settings.experience:
        search = ("first_round", "longest_round", "hardening", "prune", "merge", "seeds")
        names = [f"explorer.{name}" for name in (*search, "episodes", "mistakes")]
        unused["--experience"] = (*names, "steps", "minutes")
    if settings.rewards == "game":
        unused["--rewards game"] = ("reward.",)
    usual = flatten(to_table(preset(settings)))
    for name, value in flatten(to_table(settings)).items():
        for cause, prefixes in unused.items():
            if name.startswith(prefixes) and value not in (usual[name], None):
                raise UserError(f"{name} has no effect with {cause}; leave it out")


if __name__ == "__main__":
    raise SystemExit(main())
