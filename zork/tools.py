"""Further commands for Zork: look at a story's language, plot a run, play many stories."""

from pathlib import Path

from shared.errors import Arguments, UserError, program, say
from shared.files import check_output
from shared.flags import run_subcommand
from shared.runs import Run
from shared.settings import FIRST_UNUSED_SEED, Count, NonNegative, Share
from zork.env import ZorkEnv
from zork.game import GAME
from zork.language.actions import ActionGenerator
from zork.language.gather import gather_walkthroughs
from zork.language.vectors import WordVectors, read_commands
from zork.settings import DdqnSettings, Turns, ZorkSettings, settings_of
from zork.story.files import find_story, story_of_run

FORMS = ("Basic commands", "verb OBJ", "verb OBJ prep DCT")


def templates(story: str | None = None, corpus: Path | None = None) -> None:
    """List the command templates of a story, with their uses in the walkthroughs.

    Args:
        story: A story file, practice, zork1, zork2 or zork3.
        corpus: A folder of walkthroughs, in place of Jericho's.
    """
    found = _generator(story, corpus).templates
    for gaps, form in enumerate(FORMS):
        group = [template for template in found if len(template.held) == gaps]
        say(f"{form} ({len(group)})")
        for template in group:
            say(f"  {template.text:32}{template.uses:6}")


def similarity(
    first: str, second: str, story: str | None = None, corpus: Path | None = None
) -> None:
    """Show the Word2Vec similarity of two words or phrases, from -1 to 1.

    Args:
        first: A word or phrase, such as "unlock door with".
        second: Another, such as "key".
        story: The story whose own walkthrough is left out.
        corpus: A folder of walkthroughs, in place of Jericho's.
    """
    vectors = _generator(story, corpus).vectors
    phrases = []
    for phrase in (first, second):
        words = [word for command in read_commands(phrase) for word in command]
        if unknown := [word for word in words or [phrase] if word not in vectors.rows]:
            raise UserError(f"no walkthrough has the word {unknown[0]!r}; try another")
        phrases.append(" ".join(words))
    say(f"{vectors.similarity(*phrases):.3f}")


def word_map(
    out: Path, words: Count = 250, story: str | None = None, corpus: Path | None = None
) -> None:
    """Draw a t-SNE map of the commonest words in the walkthroughs.

    Args:
        out: The picture: .png, .svg or .pdf.
        words: How many words to draw.
        story: The story whose own walkthrough is left out.
        corpus: A folder of walkthroughs, in place of Jericho's.
    """
    check_output(out, ".png", ".svg", ".pdf")
    from zork.report.plots import draw_word_map

    draw_word_map(_generator(story, corpus).vectors, words, out)
    say(f"Wrote {out}")


def gather(index: str, folder: Path, most: Count = 500, pause: NonNegative = 0.5) -> None:
    """Download the walkthroughs that a web page lists, as a folder for --corpus.

    Args:
        index: The address of the page, such as the IF Archive's index of solutions.
        folder: Where to save them.
        most: How many of the listed files to fetch.
        pause: Seconds between requests.
    """
    say(f"Saved {gather_walkthroughs(index, folder, most, pause)} new walkthroughs in {folder}")


def plots(run: Path) -> None:
    """Draw plots.png from a run's turn log, as a finished run does itself.

    Args:
        run: The run folder.
    """
    GAME.require()
    from zork.report.plots import PLOTS, draw_plots

    folder = Run.open(run, "zork")
    refusal = UserError(f"{run} has no logged turns; give the folder of a DDQN's training")
    if not isinstance(settings := settings_of(folder), DdqnSettings):
        raise refusal
    story = story_of_run(folder, None)
    generator = ActionGenerator(story, settings, WordVectors.of_run(folder))
    with ZorkEnv(story, action_generator=generator, **settings.env_keywords) as env:
        if not draw_plots(folder, env, settings.turns):
            raise refusal
    say(f"Wrote {run / PLOTS}")


def suite(
    folder: Path,
    policy: str = "any-general",
    episodes: Count = 5,
    seed: Count = FIRST_UNUSED_SEED,
    turns: Turns = 1000,
    held_out: Share = 0.0,
    out: Path | None = None,
) -> None:
    """Measure a policy's share of the points, over the stories that Jericho supports.

    Args:
        folder: Where the story files are.
        policy: A general model's name or run folder, a baseline, or your own module:name.
        episodes: How many to play of each story.
        seed: Episode i uses this seed plus i.
        turns: The longest episode.
        held_out: Play instead the stories that train.py --held-out leaves out, at this share.
        out: Keep each story's result, with every episode, in this folder.
    """
    GAME.require()
    if out:
        check_output(out / "result.json")
    from zork.suite import play_suite, summary

    keywords = {"episodes": episodes, "seed": seed, "turns": turns}
    say("\n".join(["", *summary(play_suite(folder, policy, keywords, held_out, out))]))


def _generator(story: str | None, corpus: Path | None) -> ActionGenerator:
    GAME.require()
    return ActionGenerator(find_story(story), ZorkSettings(corpus=corpus))


@program
def main(argv: Arguments) -> None:
    run_subcommand([templates, similarity, word_map, gather, plots, suite], argv, __doc__)


if __name__ == "__main__":
    raise SystemExit(main())
