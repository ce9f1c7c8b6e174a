"""What the ``game-agents`` command needs to know about Mega Man."""

from megaman.backends.cartridge import REAL_STAGES, how_to_add, read_cartridge, real_path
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
        for name, stage in REAL_STAGES.items()
    ),
    *(
        Evaluation(f"{subject}: {POLICIES[policy]}", f"{flags} --policy {policy}")
        for subject, flags, baselines in (
            ("Cut Man's stage", "--task stage --stage cut --episodes 100", ("blind", "replay")),
            ("Bomb Man's stage", "--task stage --stage bomb --episodes 40", ("replay",)),
            ("Cut Man fight", "--task boss --stage cut --episodes 100", ("random",)),
            ("Practice stage", "--rom practice --task stage --episodes 100", ("replay",)),
        )
        for policy in ("model", *baselines)
    ),
]

GAME = Game(
    name="megaman",
    modules=("numba", "sb3_contrib", "stable_baselines3", "stable_retro", "torch"),
    demos=demos,
    checks=checks,
    evaluations=EVALUATIONS,
)
