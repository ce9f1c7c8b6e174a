"""Compiles the practice cartridge from its C files, its roster and two sheets of drawings."""

import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from pokemon.backends.gameboy import addresses, roster
from pokemon.backends.gameboy.cartridge import PRACTICE_SHEETS
from pokemon.backends.gameboy.text import TILES, Tile
from pokemon.battle.dex import CHART, MOVE_NAMES, MOVES, SPECIES, Type
from pokemon.battle.knowledge import Member
from pokemon.battle.live.reading.memory import member_record
from shared.display import find_program
from shared.errors import UserError

SOURCE = Path(__file__).parent
FONT = PRACTICE_SHEETS[0]
SHADES = ".-+#"
PORTRAIT_SIDE = 6
"""In tiles. A robot in battle is the player's drawing, enlarged."""
VARIABLES = 0xDB00
"""The C variables live here, clear of every address that is shared with the real game."""
SIGNATURE = bytes.fromhex("ceed6666")
"""mGBA knows a Game Boy file by these bytes at 0x104. The rest of the logo is left out."""


def build_cartridge() -> bytes:
    """The game file. The same sdcc always gives the same bytes."""
    if not find_program("sdcc"):
        raise UserError("sdcc is not installed; on Debian, run: apt install sdcc")
    with tempfile.TemporaryDirectory() as scratch:

        def run(*command: str | Path) -> None:
            done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
            if done.returncode:
                raise UserError(f"{command[0]} failed; mend this: {done.stdout}{done.stderr}")

        header, art = _generated_sources()
        Path(scratch, "generated.h").write_text(header)
        Path(scratch, "art.c").write_text(art)
        sources = [*sorted(SOURCE.glob("*.c")), Path("art.c")]
        for source in sources:
            run("sdcc", "-msm83", "-I.", f"-I{SOURCE}", "-c", source)
        objects = [f"{source.stem}.rel" for source in sources]
        run("sdcc", "-msm83", "--data-loc", hex(VARIABLES), "-o", "game.ihx", *objects)
        run("makebin", "-Z", "-yN", "-yn", "PRACTICE", "game.ihx", "game.gb")
        game = bytearray(Path(scratch, "game.gb").read_bytes())
    game[0x104:0x108] = SIGNATURE
    game[0x14E:0x150] = ((sum(game) - sum(game[0x14E:0x150])) % 0x10000).to_bytes(2, "big")
    return bytes(game)


def _drawings(name: str) -> Iterator[tuple[str, np.ndarray]]:
    """Each drawing on a sheet, with its name, as shades from 0 to 3."""
    for block in (SOURCE / name).read_text(encoding="utf-8").split("\n\n")[1:]:
        for label, *rows in zip(*map(str.split, block.splitlines()), strict=True):
            yield label, np.array([[SHADES.index(pixel) for pixel in row] for row in rows])


def _tile_bytes(pixels: np.ndarray) -> list[int]:
    """A square drawing as tiles of two bits a pixel, row by row."""
    side = len(pixels) // 8
    rows = pixels.reshape(side, 8, side, 8).transpose(0, 2, 1, 3).reshape(-1, 8)
    return list(np.hstack([np.packbits(rows & 1, 1), np.packbits(rows & 2, 1)]).tobytes())


def _roster_source() -> str:
    """The robots and their moves, as C."""
    robots, moves = [], {}
    for robot in roster.ROBOTS:
        ids = [MOVE_NAMES.index(name) for name in robot.moves]
        record = member_record(Member(robot.species, robot.level, ids))
        record["types"] = SPECIES[robot.species]["types"]
        robots.append(f'{{"{robot.name}", {{{", ".join(map(str, record.tobytes()))}}}}}')
        for number, move in zip(ids, MOVES[ids], strict=True):
            special = move["type"] >= Type.FIRE
            figures = number, move["type"], special, *move[["power", "pp", "stat"]]
            name = MOVE_NAMES[number].upper()
            moves[number] = f'{{"{name}", {", ".join(str(int(figure)) for figure in figures)}}}'
    return (
        '#include "practice.h"\n'
        f"const struct Robot robots[] = {{{', '.join(robots)}}};\n"
        f"const struct Move moves[] = {{{', '.join(moves.values())}}};\n"
    )


def _generated_sources() -> tuple[str, str]:
    """A header of addresses and tile numbers, and a C file of pictures and tables."""
    font = np.zeros((FONT.count, 8, 8), bool)
    for label, pixels in _drawings("font.txt"):
        tile = TILES[label] if len(label) == 1 else int(label, 16)
        margin = (8 - pixels.shape[1]) // 2
        font[tile - FONT.first_tile, :, margin : margin + pixels.shape[1]] = pixels

    names = {f"AT_{name}": value for name, value in vars(addresses).items() if name.isupper()}
    names |= {f"TILE_{tile.name}": tile.value for tile in Tile}
    scenery: list[int] = []
    for index, (label, pixels) in enumerate(_drawings("scenery.txt")):
        names[f"CELL_{label}"] = 4 * index
        scenery += _tile_bytes(pixels)
        if label == "PLAYER":
            portrait = pixels.repeat(PORTRAIT_SIDE // 2, 0).repeat(PORTRAIT_SIDE // 2, 1)
    names |= {"PORTRAIT": len(scenery) // 16, "PORTRAIT_SIDE": PORTRAIT_SIDE}
    names |= {"OWN_ROBOTS": len(roster.OWN), "RIVAL_ROBOTS": len(roster.RIVAL), "TYPES": len(Type)}
    scenery += _tile_bytes(portrait)
    names["SCENERY_SIZE"] = len(scenery)

    def array(declaration: str, values: Iterable[int]) -> str:
        return f"const unsigned char {declaration}[] = {{{', '.join(map(str, values))}}};\n"

    return "".join(f"#define {name} {value:#x}\n" for name, value in names.items()), (
        _roster_source()
        + array("type_chart", CHART.ravel().tolist())
        + array(f"__at({FONT.offset:#x}) font", np.packbits(font).tolist())
        + array("scenery", scenery)
        + array("ascii_tiles", (TILES.get(chr(code), Tile.SPACE.value) for code in range(128)))
    )
