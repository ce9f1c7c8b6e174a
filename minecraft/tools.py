"""Further commands: the landing map, a mission's XML, and a stand-in for the Malmo client."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from minecraft.game import GAME
from minecraft.settings import MALMO_PORT, PolicyName, Port, Randomization, Task, recipe
from shared.errors import Arguments, UserError, program, say
from shared.files import check_output
from shared.flags import run_subcommand
from shared.settings import FIRST_UNUSED_SEED, Whole

PLAIN = Randomization()


def landing_map(
    out: Path = Path("landing-map.png"),
    task: Task | None = None,
    model: Path | None = None,
    policy: PolicyName = "model",
    drops: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 4,
    vary: Randomization = PLAIN,
) -> None:
    """Draw the landing rate at each of the 256 pool positions, in the simulator.

    Args:
        out: The picture to write.
        task: drop or needle. By default the model's, or drop.
        model: A run folder or a shipped model's name. By default, the task's.
        policy: What steers.
        drops: Drops at each position. A model's differ only if the simulator is varied.
        vary: How the simulator differs from drop to drop.
    """
    check_output(out, ".png", ".svg", ".pdf")
    GAME.require()
    from minecraft.landing_map import draw_rates, landing_rates
    from minecraft.policies import load_policy

    loaded = load_policy(policy, task, model)
    rates = landing_rates(loaded, vary, drops)
    summary = f"{rates.mean():.1%} of {rates.size * drops:,} simulated drops"
    draw_rates(rates, f"{loaded.settings.task}, {policy}: {summary}", out)
    say(f"Landed {summary}, and every drop at {(rates == 1).sum()} positions. See {out}")


def mission(
    task: Task = "drop",
    preset: Literal["default", "classic"] = "default",
    seed: Whole = FIRST_UNUSED_SEED,
) -> None:
    """Print the Malmo mission of one drop, checked if MALMO_XSD_PATH is set.

    Args:
        task: Which task's mission.
        preset: classic moves by teleports.
        seed: The episode's seed.
    """
    GAME.require()
    import numpy as np

    from minecraft.backends.malmo.mission import write_mission
    from minecraft.backends.sim.course import sample_course

    course = sample_course(task, np.random.default_rng(seed))
    say(write_mission(course, recipe(task, preset), None))


def stand_in(port: Port = MALMO_PORT) -> None:
    """Serve Malmo's protocol from the simulator, on loopback, until Ctrl-C.

    Args:
        port: Where to listen.
    """
    GAME.require()
    from minecraft.backends.malmo.stand_in import StandIn

    try:
        server = StandIn(port)
    except OSError as error:
        raise UserError(f"cannot listen on port {port} ({error}); give another --port") from None
    say(f"A stand-in for the Malmo client is on port {port}. It is not Minecraft.")
    server.serve_forever()


@program
def main(argv: Arguments) -> None:
    """Run one command."""
    run_subcommand([landing_map, mission, stand_in], argv, __doc__)


if __name__ == "__main__":
    raise SystemExit(main())
