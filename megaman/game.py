"""What the ``game-agents`` command needs to know about Mega Man."""

from megaman.backends.cartridge import ROBOT_MASTERS, how_to_add, read_cartridge, real_path
from shared.errors import UserError
from shared.games import Check, Demo, Evaluation, Game

PRACTICE = Demo("the practice cartridge's stage, by a pixel policy", "--rom practice")
REAL = Demo("the real Cut Man's stage, by a pixel policy", "--task stage --stage cut", PRACTICE)


def demos() -> list[Demo]:
    """The real stage if the cartridge is here, or else the practice stage."""
    return [REAL if real_path().exists() else PRACTICE]


def checks() -> list[Check]:
    """Whether the data folder holds the right dump."""
    subject = "Mega Man cartridge"
    if not real_path().exists():
        return [Check(subject, False, how_to_add())]
    try:
        cartridge = read_cartridge(real_path())
    except UserError as error:
        return [Check(subject, False, str(error))]
    return [Check(subject, cartridge.real, "the US release" if cartridge.real else how_to_add())]


POLICIES = {
    "model": "pixel policy",
    "blind": "the policy shown black frames",
    "replay": "a route's buttons",
    "random": "random buttons",
}
EVALUATIONS = [
    *(
        Evaluation(f"{stage.title}: route", f"--task route --stage {name}")
        for name, stage in ROBOT_MASTERS.items()
    ),
    Evaluation("The whole game: route", "--task game --policy replay"),
    Evaluation("The whole game: pixel policies", "--task game --episodes 20 --seed 1000110"),
    *(
        Evaluation(f"{subject}: {POLICIES[policy]}", f"{flags} --policy {policy}")
        for subject, flags, baselines in (
            ("Cut Man's stage", "--task stage --stage cut --episodes 100", ("blind", "replay")),
            ("Bomb Man's stage", "--task stage --stage bomb --episodes 100", ("replay",)),
            ("Guts Man's stage", "--task stage --stage guts --episodes 100", ("replay",)),
            ("Ice Man's stage", "--task stage --stage ice --episodes 100", ("replay",)),
            ("Fire Man's stage", "--task stage --stage fire --episodes 100", ("replay",)),
            ("Elec Man's stage", "--task stage --stage elec --episodes 100", ("replay",)),
            ("Cut Man fight", "--task boss --stage cut --episodes 100", ("random",)),
            ("Practice stage", "--rom practice --task stage --episodes 100", ("replay",)),
            ("The Dock", "--rom practice --task stage --stage dock --episodes 100", ("replay",)),
        )
        for policy in ("model", *baselines)
    ),
]

METRICS = {
    "score": "The share of the way to the goal, in the training episodes that ran from the start.",
    "success": "The share of training episodes from the start that reached the goal. The default "
    "recipe plays them on scenes from memory, so its policy may do worse from pixels.",
    "reached_boss": "The share of training episodes from the start that reached the boss's room.",
    "return": "The sum of an episode's rewards. Short episodes from part way along count too.",
    "reward/": "What this term added to an episode's return. Below 0, it is a penalty.",
    "loss/imitation": "How far the policy is from the scripted teacher's hints and the route.",
    "learning_rate/": "The size of this network's optimizer steps.",
    "detector/player": "The share of new frames in which the detector placed the player to within "
    "two pixels.",
    "detector/facing": "The share of new frames in which it saw which way he faces.",
    "detector/sprite": "The share of new frames in which it saw which of his pictures is shown.",
    "detector/offset": "The share of new frames in which it saw where the tiles begin.",
    "detector/tiles": "The share of tiles that it rightly took for air, ground, ladder or spike.",
    "detector/things_found": "Its recall: the share of the objects on screen that it found.",
    "detector/things_real": "Its precision: the share of its detections that were real.",
    "detector_loss/": "The detector's error in this part of the scene. Lower is better.",
    "phase": "The classic recipe's phase: the empty stage, then its enemies, then the boss.",
    "enemies_from": "The first screen that keeps its enemies. It falls as the policy improves.",
    "stages": "How many stages a search of the whole game has cleared.",
    "route_frames": "The frames from power-on of the shortest clear so far. Lower is better.",
    "screen": "The screen from which the search was exploring.",
    "health": "The player's health where the search was exploring.",
    "frames_ahead": "The search's estimate of the frames left from where it was exploring.",
}

GAME = Game(
    name="megaman",
    modules=("numba", "sb3_contrib", "stable_baselines3", "stable_retro", "torch"),
    demos=demos,
    checks=checks,
    evaluations=EVALUATIONS,
    on_windows=False,  # stable-retro has no wheel for it.
    metrics=METRICS,
    score_metrics=("score", "stages", "route_frames", "screen"),
    conditions=("stage", "perturbed"),
)
