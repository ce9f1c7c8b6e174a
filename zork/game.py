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
    Evaluation(label, f"--model {model} --episodes 100 --turns {turns} {flags}")
    for label, model, turns, flags in [
        ("Practice story, DDQN", "practice-ddqn", 400, ""),
        ("Practice story, explorer", "practice-explorer", 400, ""),
        ("Practice story, random", "practice-ddqn", 400, "--policy random"),
        ("Zork I, explorer", "zork1-explorer", 1000, ""),
        ("Zork I, explorer, led astray", "zork1-explorer", 1000, "--random-commands 40"),
        ("Zork I, fixed list", "zork1-explorer", 1000, "--policy fixed"),
        ("Zork I, DDQN", "zork1-ddqn", 400, ""),
        ("Zork I, random", "zork1-ddqn", 400, "--policy random"),
        ("Zork I, classic DDQN", "zork1-classic", 256, ""),
        ("Zork I, classic random", "zork1-classic", 256, "--policy random"),
        ("Practice story, general", "any-general", 1000, "--story practice"),
        ("Zork I, general", "any-general", 1000, "--story zork1"),
    ]
]

METRICS = {
    "points": "The game's points at the end of a training episode, random commands included.",
    "validation_points": "The points of a few full-length episodes with no random commands. "
    "Training keeps the weights that score the most.",
    "rooms": "The rooms seen in an episode. For the explorer, all that it has found.",
    "reward/turn": "What the turns cost, over an episode.",
    "reward/new_area": "The reward for entering rooms for the first time, over an episode.",
    "reward/moving_around": "The reward for entering rooms again, over an episode.",
    "reward/new_inventory": "The reward for carrying a new set of things, over an episode.",
    "reward/old_inventory": "The reward for carrying an earlier set again, over an episode.",
    "reward/score": "The reward for the game's points, over an episode.",
    "route_points": "The points of the best single game that a plan has played, under one seed. "
    "It is no policy's score.",
    "plan_points": "The points of the latest draft of a plan, in a game whose bad luck is rolled "
    "again. It is no policy's score.",
    "policy_points": "The mean points of the latest plan in real games, played from the text. "
    "Training keeps the one that scores the most.",
    "operators": "The commands that the search has found to do something, each with its needs.",
    "examples": "The commands that have been labelled with what they did, over all the stories.",
    "learning/cross_entropy": "The general agent's loss. Each fit begins again from the start.",
    "learning/loss": "The mean squared TD error. Its targets move, so it need not fall.",
}

GAME = Game(
    name="zork",
    modules=("gensim", "jericho", "keras", "numba", "pooch", "sklearn", "spacy", "tensorflow"),
    demos=demos,
    checks=checks,
    evaluations=EVALUATIONS,
    on_windows=False,  # Jericho builds only on Linux and macOS.
    recording=".txt",  # A report holds its recordings, and a video of text takes megabytes.
    window_flags=("--window", "--speed", "8"),
    metrics=METRICS,
    score_metrics=("points", "policy_points"),
    conditions=("story_checksum", "turns", "end_at_death", "random_commands"),
)
