"""Setting up a training run, whichever agent it is for."""

from shared.errors import Arguments
from shared.frameworks import configure_tensorflow
from shared.runs import Run
from shared.settings import stored_settings
from zork.framework import tf
from zork.language.commands import Phrasebook
from zork.language.vectors import WordVectors
from zork.settings import ZorkSettings
from zork.story.interpreter import Interpreter


def train(settings: ZorkSettings, interpreter: Interpreter, argv: Arguments) -> None:
    """Train the agent that the settings name."""
    from zork.ddqn import trainer as ddqn
    from zork.explorer import trainer as explorer
    from zork.report.plots import draw_plots

    configure_tensorflow(tf, settings.device, settings.workers)
    phrasebook = Phrasebook(interpreter.story, settings, _earlier_vectors(settings))
    if settings.agent == "explorer":
        explorer.train(settings, interpreter, phrasebook, argv)
        return
    training = ddqn.train(settings, interpreter, phrasebook, argv)
    if not training.interrupted:
        draw_plots(training.run, settings, interpreter, phrasebook)


def _earlier_vectors(settings: ZorkSettings) -> WordVectors | None:
    """A run keeps its word vectors, so it goes on even if its corpus has changed or gone.

    So does one that starts from it, unless it names a corpus or asks for other vectors.
    """
    folder = settings.resume or settings.init
    if not folder:
        return None
    run = Run.open(folder, "zork")
    if not settings.resume:
        parent, words = stored_settings(run, ZorkSettings()), settings.words
        if settings.corpus or (words.size, words.epochs) != (
            parent.words.size,
            parent.words.epochs,
        ):
            return None
        settings.corpus = parent.corpus
    with run.reading():
        return WordVectors.from_tree(run.load_model()["words"])
