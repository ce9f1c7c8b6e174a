"""Scripted, not learned: the way from power-on to the bedroom, and a cache of where it ends."""

import os
from collections.abc import Callable
from contextlib import suppress

from pokemon.backends.gameboy.console import FRAME_RATE, Button, Console, Frame
from pokemon.backends.gameboy.localisation import standing_position
from pokemon.backends.gameboy.state import STAIRS, START, Map
from pokemon.backends.gameboy.text import Tile
from shared.checkpoints import load_tree, save_tree
from shared.errors import UserError, say
from shared.files import MEGABYTE, data_folder

LABEL = "Scripted: from power-on to the bedroom"
LIMIT_SECONDS, ATTACHED_SECONDS = 300, 5
NEW_NAME, FIRST_NAME = (2, 1), (4, 1)
"""Where the cursor stands in the list of names."""


def play_opening(console: Console) -> None:
    """Start a new game, take the first name offered for both boys, and stop in the bedroom."""
    deadline = console.frames + LIMIT_SECONDS * FRAME_RATE
    speech_begun = False
    while console.frames < deadline:
        frame = console.look()
        if _at_start(frame):
            return
        text = frame.text
        speech_begun |= text.has_dialog
        if text.tiles[11, 0] == Tile.BOTTOM_LEFT and text.cursor:
            # The only use of A. B turns the speech's pages, and cannot pick NEW NAME by accident.
            _pick_name(console, text.cursor)
        else:
            console.press(Button.B if speech_begun else Button.START)
            console.wait(4)
    raise console.stuck("the bedroom")


def _pick_name(console: Console, cursor: tuple[int, int]) -> None:
    if cursor == FIRST_NAME:
        console.confirm(Button.A, lambda frame: not frame.text.cursor, "the chosen name", 90)
    else:
        button = Button.DOWN if cursor == NEW_NAME else Button.UP
        console.confirm(button, lambda frame: frame.text.cursor != cursor, "the next name")


def _at_start(frame: Frame) -> bool:
    return standing_position(frame) == START


def begin_in_bedroom(console: Console) -> None:
    """Put the player on the starting tile. An attached game must be in the bedroom already."""
    if console.attached:
        position = console.watch(standing_position, round(ATTACHED_SECONDS * FRAME_RATE))
        if position is None or position.map != Map.BEDROOM or position.tile == STAIRS:
            raise UserError(
                f"the game in {console.name} does not show the player standing in the bedroom; "
                "stand on its floor with no menu open, or drop --attach to start a new game"
            )
        return

    def script() -> None:
        console.restart()
        play_opening(console)
        console.wait(30)  # Memory is ready before the room has faded in.

    begin_from_cache(console, "start", LABEL, script, _at_start)


def begin_from_cache(
    console: Console,
    name: str,
    label: str,
    script: Callable[[], None],
    arrived: Callable[[Frame], bool],
) -> None:
    """Go to where a script ends: by playing it the first time, and from a save state after that."""
    emulator = "".join(filter(str.isalnum, console.name.lower()))
    cache = data_folder() / "cache" / f"pokemon-{console.cartridge.checksum[:8]}-{emulator}.{name}"
    snapshot = console.starts.get(name)
    if snapshot is None and os.path.exists(cache):
        snapshot = b""
        with suppress(UserError, OSError, KeyError):
            snapshot = load_tree(cache, "cached start", 5 * MEGABYTE)["snapshot"]
    if snapshot is not None:
        with suppress(ValueError):
            console.restore(snapshot)
            if console.watch(arrived, round(10 * FRAME_RATE)):
                return
        say(f"The cached start in {cache} did not load, and will be made again.")
    say(f"{label}. Later runs start from where this ends.")
    script()
    snapshot = console.snapshot()
    try:
        save_tree(cache, {"snapshot": snapshot})
    except (UserError, OSError):
        say(f"Cannot write to {cache.parent}, so the next run will play this part again.")
        console.starts[name] = snapshot
    console.restore(snapshot)  # So that the first run is timed exactly as later ones are.


def continue_saved_game(console: Console) -> int:
    """Choose CONTINUE, stop once the menu has gone, and give the badges that it showed."""
    deadline, badges = console.frames + LIMIT_SECONDS * FRAME_RATE, None
    while console.frames < deadline:
        frame = console.look()
        text = frame.text
        offered = text.line(2, 2, 10) == "CONTINUE"
        if badges is not None and not offered and (console.reader or standing_position(frame)):
            return badges
        if text.line(2, 2, 10) == "NEW GAME":
            raise UserError("the game does not offer to continue this save; give another --save")
        if text.line(11, 5, 11) == "BADGES":
            badges = text.number(11, 17, 19)
        if badges is None or offered:
            console.press(Button.A if offered else Button.START)
        console.wait(4)
    raise console.stuck("the saved game")
