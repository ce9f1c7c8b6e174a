"""Zork as the ``game-agents`` command sees it."""

from shared.errors import UserError
from shared.games import Check, Demo, Evaluation, Game
from zork.story.files import RELEASES, read_story, usual_path


def demos() -> list[Demo]:
    """The practice story, and Zork I where its file is at hand."""
    shown = [Demo("the practice story", "--story practice")]
    if usual_path("zork1").exists():
        shown.append(Demo("the real Zork I", "--story zork1 --speed 4"))
    return shown


def checks() -> list[Check]:
    """Whether the real Zork I is in the data folder."""
    path = usual_path("zork1")
    cure = "run: python zork/play.py --story zork1"
    if not path.exists():
        return [Check("Zork I", False, f"not downloaded; {cure}")]
    try:
        known = read_story(path).checksum == RELEASES["zork1"].checksum
    except UserError:
        known = False
    return [Check("Zork I", known, str(path) if known else f"delete {path} and {cure}")]


# A baseline is given a model only for its story, its rewards and the commands that it offers.
EVALUATIONS = [
    Evaluation(label, f"--model {model} --episodes 100 {flags}")
    for label, model, flags in [
        ("Practice story, DDQN", "practice-ddqn", ""),
        ("Practice story, explorer", "practice-explorer", ""),
        ("Practice story, random", "practice-ddqn", "--policy random"),
        ("Zork I, explorer", "zork1-explorer", ""),
        ("Zork I, fixed list", "zork1-explorer", "--policy fixed"),
        ("Zork I, DDQN", "zork1-ddqn", ""),
        ("Zork I, random", "zork1-ddqn", "--policy random"),
        ("Zork I, classic DDQN", "zork1-classic", "--turns 256"),
        ("Zork I, classic random", "zork1-classic", "--turns 256 --policy random"),
    ]
]

GAME = Game(
    name="zork",
    modules=("gensim", "jericho", "keras", "pooch", "sklearn", "spacy", "tensorflow"),
    demos=demos,
    checks=checks,
    evaluations=EVALUATIONS,
    recording=".txt",
)
