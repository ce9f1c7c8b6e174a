"""A battle in words, and as a picture of both teams over the last lines of the log."""

import functools
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pokemon.battle.dex import MOVE_NAMES, SPECIES_NAMES, Stat, Status, Type
from pokemon.battle.sim.state import PASS, SWITCH, Battle, Event, Lock, Mon
from shared.view import CHOSEN, DIM, GAME_AREA, PANEL, TEXT

STATUS_WORDS = {
    Status.NONE: "",
    Status.SLEEP: "asleep",
    Status.POISON: "poisoned",
    Status.BURN: "burned",
    Status.FREEZE: "frozen",
    Status.PARALYSIS: "paralysed",
}
SENTENCES = {
    Event.SENT_OUT: "{who} comes out.",
    Event.USED: "{who} uses {move}.",
    Event.HURT: "{who} loses {value} HP ({hp} left).",
    Event.HEALED: "{who} regains {value} HP ({hp} left).",
    Event.FAINTED: "{who} faints.",
    Event.MISSED: "It misses.",
    Event.FAILED: "Nothing happens.",
    Event.UNAFFECTED: "{who} is not affected.",
    Event.CRITICAL: "A critical hit!",
    Event.AFFLICTED: "{who} is now {status}.",
    Event.HELD_BY_STATUS: "{who} is {status} and cannot move.",
    Event.SUFFERS: "{who} suffers from being {status}.",
    Event.CURED: "{who} is no longer {status}.",
    Event.ROSE: "{who}'s {stat} rises.",
    Event.FELL: "{who}'s {stat} falls.",
    Event.CONFUSED: "{who} becomes confused.",
    Event.SELF_HIT: "{who} hits itself in confusion.",
    Event.FLINCHED: "{who} flinches.",
    Event.TRAPPED: "{who} cannot move.",
    Event.RECHARGING: "{who} must recharge.",
    Event.CHARGING: "{who} gets ready for {move}.",
    Event.BIDING: "{who} stores energy.",
    Event.DISABLED: "{who}'s {move} is disabled.",
    Event.SAPPED: "Leech Seed saps {who}.",
    Event.SUBSTITUTE_HIT: "{who}'s substitute takes the hit.",
    Event.SUBSTITUTE_BROKE: "{who}'s substitute breaks.",
}
CARD, TRACK = (48, 54, 68), (22, 24, 31)
HEALTH = ((214, 84, 74), (232, 188, 70), (96, 196, 120))
STAGE_NAMES = ("Atk", "Def", "Spe", "Spc", "Acc", "Eva")
LOG_LINES = 9


def active_mon(battle: Battle, side: int) -> Mon:
    """The record of the member that a side has out."""
    return battle["sides"][side]["team"][battle["sides"][side]["active"]]


def _name(mon: Mon) -> str:
    return SPECIES_NAMES[mon["own_species"]]


def match_up_text(battle: Battle) -> str:
    """Such as "Pikachu L12 20/31 HP, asleep  vs  Onix L14 36/36 HP"."""
    texts = []
    for mon in (active_mon(battle, 0), active_mon(battle, 1)):
        status = f", {STATUS_WORDS[mon['status']]}" if mon["status"] and mon["hp"] else ""
        texts.append(f"{_name(mon)} L{mon['level']} {mon['hp']}/{mon['max_hp']} HP{status}")
    return "  vs  ".join(texts)


def action_labels(battle: Battle, side: int) -> list[str]:
    """A different name for each action."""
    mon = active_mon(battle, side)
    labels = [MOVE_NAMES[move] or "(empty slot)" for move in mon["moves"]]
    labels += [f"Go {_name(member)}" for member in battle["sides"][side]["team"]]
    helpless = mon["status"] in (Status.SLEEP, Status.FREEZE) or mon["pp"].any()
    if mon["lock"] != Lock.NONE and mon["lock_move"]:
        labels.append(f"Keep on: {MOVE_NAMES[mon['lock_move']]}")
    else:
        labels.append("Stay in" if helpless else "Struggle")
    places = [*range(1, SWITCH + 1), *range(1, PASS - SWITCH + 1), 0]
    return [
        f"{label} ({place})" if labels.count(label) > 1 else label
        for label, place in zip(labels, places, strict=True)
    ]


def narrate(battle: Battle) -> list[str]:
    """What happened in the last step. Switches come first, so the names are of those out now."""
    return [
        SENTENCES[kind].format(
            who=("Foe " if side else "") + _name(active_mon(battle, side)),
            value=value,
            hp=hp,
            move=MOVE_NAMES[value] if value < len(MOVE_NAMES) else "",
            status=STATUS_WORDS.get(value),
            stat=Stat(value).name.title() if value < len(Stat) else "",
        )
        for kind, side, value, hp in battle["events"][: battle["event_count"]].tolist()
    ]


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def draw_battle(battle: Battle, lines: Sequence[str]) -> np.ndarray:
    """The foe at the top, the agent below it. Members that the agent has not seen stay hidden."""
    image = Image.new("RGB", GAME_AREA.size, PANEL)
    pen = ImageDraw.Draw(image)
    for side, top in ((1, 10), (0, 138)):
        card_left, bench_left = (10, 380) if side else (196, 14)
        _card(pen, active_mon(battle, side), card_left, top, "Foe " if side else "")
        team = battle["sides"][side]["team"][: battle["sides"][side]["size"]]
        for place, mon in enumerate(team):
            known = mon["seen"] or not side
            colour = CHOSEN if place == battle["sides"][side]["active"] else TEXT
            spot = (bench_left, top + 1 + 19 * place)
            pen.text(spot, _name(mon) if known else "?", colour if mon["hp"] else DIM, _font(14))
            _bar(pen, mon, (bench_left + 96, spot[1] + 5, 70, 7))
    for row, line in enumerate(lines[-LOG_LINES:]):
        pen.text((14, 268 + 21 * row), line, DIM if line.startswith("Turn") else TEXT, _font(16))
    return np.asarray(image)


def _card(pen: ImageDraw.ImageDraw, mon: Mon, left: int, top: int, prefix: str) -> None:
    pen.rounded_rectangle((left, top, left + 354, top + 116), 8, CARD)
    pen.text((left + 12, top + 8), f"{prefix}{_name(mon)}  L{mon['level']}", TEXT, _font(24))
    types = " / ".join(dict.fromkeys(Type(kind).name.title() for kind in mon["types"]))
    pen.text((left + 12, top + 40), types, DIM, _font(15))
    pen.text((left + 342, top + 40), f"{mon['hp']} / {mon['max_hp']}", TEXT, _font(15), "ra")
    _bar(pen, mon, (left + 12, top + 64, 330, 14))
    notes = [STATUS_WORDS[mon["status"]], "confused" if mon["confusion_turns"] else ""]
    notes += [
        flag.replace("_", " ")
        for flag in ("substitute", "seeded", "reflect", "light_screen")
        if mon[flag]
    ]
    notes += [
        f"{STAGE_NAMES[stat]} {mon['stages'][stat]:+}" for stat in Stat if mon["stages"][stat]
    ]
    words = "  ".join(filter(None, notes)) if mon["hp"] else "fainted"
    pen.text((left + 12, top + 88), words[:44], CHOSEN, _font(15))


def _bar(pen: ImageDraw.ImageDraw, mon: Mon, box: tuple[int, int, int, int]) -> None:
    left, top, width, height = box
    share = float(mon["hp"] / mon["max_hp"])
    pen.rectangle((left, top, left + width, top + height), TRACK)
    if share:
        colour = HEALTH[(share > 0.2) + (share > 0.5)]
        pen.rectangle((left, top, left + max(share * width, 1), top + height), colour)
