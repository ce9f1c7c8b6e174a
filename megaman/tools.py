"""Mega Man's further commands: draw a stage's maps, render a movie, build the practice game."""

from pathlib import Path

from megaman.backends.cartridge import PRACTICE_FILE, find_cartridge, real_path
from megaman.game import GAME
from megaman.settings import StageName
from shared.errors import Arguments, UserError, program, say
from shared.files import check_output, replacing
from shared.flags import run_subcommand

VIDEO_SCALE = 3


def maps(out: Path, stage: StageName | None = None, rom: str | None = None) -> None:
    """Draw a stage's collision map, with any shipped route, and its distance map.

    Args:
        out: A .png, .svg or .pdf file.
        stage: By default cut, or yard on the practice cartridge.
        rom: A path, or "practice". By default megaman.nes in the data folder, if it is there.
    """
    check_output(out, ".png", ".svg", ".pdf")
    GAME.require()
    from megaman.routes import load_route, trace_route
    from megaman.stage.distance import distance_map, item_map
    from megaman.stage.drawing import draw_maps

    game = find_cartridge(rom)
    chosen = game.stage(stage)
    distances = item_map(game, chosen.name) or distance_map(game, chosen.name)
    cells = trace_route(game, chosen, load_route(chosen)).path
    draw_maps(distances, chosen.title, out, cells)
    walls = sum(map(distances.collision.blocked, set(cells)))
    say(
        f"Drew {out}. The boss is {distances.length:.0f} tiles from the start. "
        f"The route passes through {len(set(cells))} tiles, of which {walls} are solid."
    )


def render(movie: Path, out: Path, rom: str | None = None) -> None:
    """Turn a bk2 movie into a video with sound. It needs no display.

    Args:
        movie: A .bk2 file from play.py --movie, or one that stable-retro recorded.
        out: An .mp4 or .gif file.
        rom: A path, or "practice". By default the game that the movie names.
    """
    check_output(out, ".mp4", ".gif")
    GAME.require()
    from megaman.backends.retro.emulator import FRAMES_PER_SECOND, Console
    from megaman.backends.retro.movie import PRACTICE_GAME, read_movie
    from shared.recording import Recorder

    game, snapshot, presses = read_movie(movie)
    if game == PRACTICE_GAME:
        rom = rom or "practice"
    console = Console(find_cartridge(rom or str(real_path())))
    if console.cartridge.real == (game == PRACTICE_GAME):
        raise UserError(f"{movie} was not recorded on {console.cartridge.title}; drop --rom")
    if snapshot:
        try:
            console.load(snapshot)
        except ValueError as error:
            raise UserError(f"cannot start {movie}: {error}; record it again") from None

    def add_frame(_: int) -> None:
        recorder.add(console.picture().repeat(VIDEO_SCALE, 1).repeat(VIDEO_SCALE, 0))
        recorder.add_sound(*console.sound())

    with Recorder(out, FRAMES_PER_SECOND) as recorder:
        console.on_frame = add_frame
        console.play(presses)
    say(f"Rendered {out}.")


def cartridge(out: Path = PRACTICE_FILE) -> None:
    """Build the practice cartridge from its sources, with cc65.

    Args:
        out: The .nes file.
    """
    check_output(out, ".nes")
    if out.resolve() == real_path().resolve():
        raise UserError(f"{out} is the place of your own dump; choose another name")
    from megaman.practice.build import build_cartridge

    image = build_cartridge()
    with replacing(out) as partial:
        partial.write_bytes(image)
    say(f"Built {out}.")


@program
def main(argv: Arguments) -> None:
    run_subcommand([maps, render, cartridge], argv, __doc__)


if __name__ == "__main__":
    raise SystemExit(main())
