"""Further commands: the landing map, courses as text, and Malmo's set-up, mission and stand-in."""

from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from minecraft.game import GAME
from minecraft.presets import recipe
from minecraft.settings import MALMO_PORT, PolicyName, Port, Preset, Randomization, Task
from shared.errors import Arguments, UserError, program, say
from shared.files import check_output
from shared.flags import run_subcommand
from shared.pictures import picture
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
        model: A run folder or a shipped model's name. By default, general.
        policy: What steers.
        drops: Drops at each position. A model's differ only if the simulator is varied.
        vary: How the simulator differs from drop to drop.
    """
    check_output(out, ".png", ".svg", ".pdf")
    GAME.require()
    from minecraft.backends.sim.generator import PLACES, pool_course
    from minecraft.policies import load_policy

    loaded = load_policy(policy, task, model)
    if (task := loaded.settings.task) not in ("drop", "needle"):
        raise UserError(f"the pool of {task} depends on its gaps; map --task drop or needle")
    courses = [pool_course(task, x, z) for z in PLACES for x in PLACES]
    seeds = FIRST_UNUSED_SEED + np.arange(drops * len(courses)).reshape(drops, -1)
    landed = [loaded.play_batch(row, vary, courses=courses).landed for row in seeds.tolist()]
    rates = np.mean(landed, axis=0).reshape(len(PLACES), len(PLACES))
    summary = f"{rates.mean():.1%} of {rates.size * drops:,} simulated drops"
    _draw_rates(rates, PLACES, f"{task}, {policy}: {summary}", out)
    say(f"Landed {summary}, and every drop at {(rates == 1).sum()} positions. See {out}")


def _draw_rates(rates: np.ndarray, places: range, title: str, path: Path) -> None:
    """Draw the map as the player sees the ground: +z is up and +x is left."""
    with picture(path, 5.6, 4.8) as figure:
        axes = figure.add_subplot(title=title, xlabel="pool x", ylabel="pool z")
        cells = axes.pcolormesh(places, places, 100 * rates, cmap="cividis", vmin=0, vmax=100)
        for row, column in np.argwhere((rates > 0) & (rates < 1)):
            rate = rates[row, column]
            style = {"color": "black" if rate > 0.5 else "white", "ha": "center", "va": "center"}
            axes.text(places[column], places[row], f"{100 * rate:.0f}", style, fontsize=6)
        axes.set(xticks=places, yticks=places, xlim=axes.get_xlim()[::-1], aspect="equal")
        figure.colorbar(cells, label="landed, %")


def draw_course(task: Task = "course", seed: Whole = FIRST_UNUSED_SEED) -> None:
    """Print one episode's course as a course file, to start your own from.

    Args:
        task: Which task's course.
        seed: The episode's seed.
    """
    GAME.require()
    from minecraft.backends.sim.course_file import to_text
    from minecraft.backends.sim.generator import sample_course

    say(to_text(sample_course(task, np.random.default_rng(seed))))


def set_up_malmo(folder: Path) -> None:
    """Set a Malmo client's render distance, clouds and field of view so that an agent can land.

    Args:
        folder: Where Malmo is, or its options.txt. Close the client first.
    """
    from minecraft.backends.malmo.options import set_up

    path, changes = set_up(folder)
    say(f"Changed {', '.join(changes)} in {path}." if changes else f"{path} is set up already.")


def mission(
    task: Task = "drop",
    course: Path | None = None,
    preset: Preset = "default",
    seed: Whole = FIRST_UNUSED_SEED,
) -> None:
    """Print the Malmo mission of one drop, checked if MALMO_XSD_PATH is set.

    Args:
        task: Which task's mission.
        course: A course file, in place of the task.
        preset: classic moves by teleports.
        seed: The episode's seed.
    """
    GAME.require()
    from minecraft.backends.malmo.mission import write_mission
    from minecraft.backends.sim.generator import sample_course
    from minecraft.env import drawn_course, with_course

    settings = recipe("course" if course else task, preset)
    floors = drawn_course(with_course(settings, course)) if course else None
    floors = sample_course(task, np.random.default_rng(seed)) if floors is None else floors
    say(write_mission(floors, settings, None))


def stand_in(
    port: Port = MALMO_PORT,
    bobbing: bool = True,
    render_distance: Annotated[int, msgspec.Meta(ge=2, le=32)] = 16,
) -> None:
    """Serve Malmo's protocol from the simulator, on loopback, until Ctrl-C.

    Args:
        port: Where to listen.
        bobbing: The view bobs, as Malmo's does unless you switch that off.
        render_distance: In chunks. Malmo's own is 6, and set-up-malmo makes it 16.
    """
    GAME.require()
    from minecraft.backends.malmo.stand_in import Quirks, StandIn

    try:
        server = StandIn(port, Quirks(bobbing=bobbing, render_distance=render_distance))
    except OSError as error:
        raise UserError(f"cannot listen on port {port} ({error}); give another --port") from None
    say(f"A stand-in for the Malmo client is on port {port}. It is not Minecraft.")
    server.serve_forever()


@program
def main(argv: Arguments) -> None:
    run_subcommand([landing_map, draw_course, set_up_malmo, mission, stand_in], argv, __doc__)


if __name__ == "__main__":
    raise SystemExit(main())
