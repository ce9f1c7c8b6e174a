"""Piecing messages together from the text box, and what is learned from them."""

import numpy as np
import pytest

from pokemon.backends.gameboy.text import TILES, Text, Tile
from pokemon.battle.dex import find_move, find_species
from pokemon.battle.live.reading.messages import MessageLog
from pokemon.battle.sim.state import Lock


def box(first, second=""):
    tiles = np.full((18, 20), Tile.SPACE, np.uint8)
    tiles[12, 0], tiles[17, 19] = Tile.TOP_LEFT, Tile.BOTTOM_RIGHT
    for row, line in ((14, first), (16, second)):
        tiles[row, 1 : 1 + len(line)] = [TILES[character] for character in line]
    return Text(tiles)


def typed(*messages, every=1):
    """Show each message as the game types and scrolls it, to one who sees every nth letter."""
    log = MessageLog()
    for message in messages:
        lines = message.split("\n")
        for index, line in enumerate(lines):
            for count in [*range(0, len(line), every), len(line), len(line)]:
                shown = (lines[index - 1], line[:count]) if index else (line[:count],)
                log.read(box(*shown))
    return log


@pytest.mark.parametrize("every", [1, 5, 99])
def test_each_message_counts_once_however_often_it_is_seen(every):
    log = typed(
        "Go! ONIX!",
        "Enemy MEW\nused AMNESIA!",
        "Enemy MEW's\nSPECIAL\ngreatly rose!",
        "Enemy MEW\nused GROWL!",
        "ONIX's\nATTACK fell!",
        "Enemy MEW\nused GROWL!",
        "ONIX's\nATTACK fell!",
        every=every,
    )
    assert len(log.messages) == 7
    assert log.foe.moves == [find_move("Amnesia"), find_move("Growl")]
    assert log.foe.condition.stages == (0, 0, 0, 2, 0, 0)
    assert log.own.condition.stages == (-2, 0, 0, 0, 0, 0)


def test_a_new_pokemon_starts_afresh():
    log = typed(
        "Enemy ABRA\nused REFLECT!",
        "Enemy ABRA\ngained armor!",
        "ONIX\nbecame confused!",
        "BLUE sent\nout DITTO!",
        "Enemy DITTO\ntransformed into\nMR.MIME!",
    )
    assert log.own.condition.confused
    assert not log.foe.condition.reflect
    assert (log.foe.moves, log.foe.transformed) == ([], find_species("Mr. Mime"))


@pytest.mark.parametrize(
    ("messages", "ending"),
    [
        (["Enemy ABRA\nfainted!"], "win"),
        (["Enemy ABRA\nfainted!", "BLUE sent\nout MEW!"], None),
        (["ONIX\nfainted!"], None),
        (["ONIX\nfainted!", "RED is out of\nuseable POKéMON!"], "loss"),
        (["BLUE: Yeah! Am\nI great or what?"], "loss"),
        (["Enemy ABRA\nran from battle!"], "draw"),
        (["ONIX\nwas blown away!"], "draw"),
    ],
)
def test_endings(messages, ending):
    assert typed(*messages).ending == ending


@pytest.mark.parametrize(
    ("messages", "lock"),
    [
        (["used BIDE!"], Lock.BIDE),
        (["used BIDE!", "unleashed energy!"], Lock.NONE),
        (["took in sunlight!"], Lock.CHARGE),
        (["took in sunlight!", "used SOLARBEAM!"], Lock.NONE),
        (["used THRASH!"], Lock.THRASH),
    ],
)
def test_moves_of_several_turns_are_followed(messages, lock):
    assert typed(*(f"Enemy MEW\n{end}" for end in messages)).foe.condition.lock == lock


def test_damaged_text_boxes_are_read_without_harm(mutations):
    messages = [
        ("Enemy MEW", "used BIDE!"),
        ("MEW's", "SPEED fell!"),
        ("MEW's CUT was", "disabled!"),
    ]
    log = MessageLog()
    for message in messages:
        tiles = box(*message).tiles
        for data in mutations(tiles[14:17].tobytes(), 100):
            tiles[14:17] = np.frombuffer(data.ljust(60)[:60], np.uint8).reshape(3, 20)
            log.read(Text(tiles))
    assert log.foe.moves == [find_move("Bide")]
    assert -6 <= log.own.condition.stages[2] < 0
