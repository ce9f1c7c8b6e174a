"""Further commands for Zork: look at a story's language, gather walkthroughs, plot a run."""

from pathlib import Path
from typing import TYPE_CHECKING

from shared.errors import Arguments, UserError, program, say
from shared.files import check_output
from shared.runs import Run
from shared.settings import Count, NonNegative, run_subcommand, stored_settings
from zork.game import GAME
from zork.settings import ZorkSettings
from zork.story.files import find_story, story_of_run

if TYPE_CHECKING:
    from zork.language.commands import Phrasebook

FORMS = ("Basic commands", "verb OBJ", "verb OBJ prep DCT")


def templates(story: str | None = None, corpus: Path | None = None) -> None:
    """List the command templates of a story, with their uses in the walkthroughs.

    Args:
        story: A story file, practice, zork1, zork2 or zork3.
        corpus: A folder of walkthroughs, in place of Jericho's.
    """
    found = _phrasebook(story, corpus).templates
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
    from zork.language.corpus import read_commands

    vectors = _phrasebook(story, corpus).vectors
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
    from zork.report.word_map import draw_word_map

    draw_word_map(_phrasebook(story, corpus).vectors, words, out)
    say(f"Wrote {out}")


def gather(index: str, folder: Path, most: Count = 500, pause: NonNegative = 0.5) -> None:
    """Download the walkthroughs that a web page lists, as a folder for --corpus.

    Args:
        index: The address of the page, such as the IF Archive's index of solutions.
        folder: Where to save them.
        most: How many of the listed files to fetch.
        pause: Seconds between requests.
    """
    from zork.language.gather import gather_walkthroughs

    say(f"Saved {gather_walkthroughs(index, folder, most, pause)} new walkthroughs in {folder}")


def plots(run: Path) -> None:
    """Draw plots.png from a run's turn log, as a finished run does itself.

    Args:
        run: The run folder.
    """
    GAME.require()
    from zork.language.commands import Phrasebook
    from zork.language.vectors import WordVectors
    from zork.report.plots import PLOTS, draw_plots
    from zork.story.interpreter import Interpreter

    folder = Run.open(run, "zork")
    story, settings = story_of_run(folder, None), stored_settings(folder, ZorkSettings())
    with folder.reading():
        vectors = WordVectors.from_tree(folder.load_model()["words"])
    with Interpreter(story) as interpreter:
        if not draw_plots(folder, settings, interpreter, Phrasebook(story, settings, vectors)):
            raise UserError(f"{run} has no logged turns; give the folder of a DDQN's training")
    say(f"Wrote {run / PLOTS}")


def _phrasebook(story: str | None, corpus: Path | None) -> "Phrasebook":
    GAME.require()
    from zork.language.commands import Phrasebook

    return Phrasebook(find_story(story), ZorkSettings(corpus=corpus))


@program
def main(argv: Arguments) -> None:
    """Run the command that is named."""
    run_subcommand([templates, similarity, word_map, gather, plots], argv, __doc__)


if __name__ == "__main__":
    raise SystemExit(main())
