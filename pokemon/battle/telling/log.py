"""A battle in words."""

from pokemon.battle.dex import MOVE_NAMES, SPECIES_NAMES, Stat, Status
from pokemon.battle.sim.state import PASS, SWITCH, Battle, Event, Lock, Mon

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


def fighter(battle: Battle, side: int) -> Mon:
    """The record of the member that a side has out."""
    return battle["sides"][side]["team"][battle["sides"][side]["active"]]


def name(mon: Mon) -> str:
    """Its species."""
    return SPECIES_NAMES[mon["own_species"]]


def summary(mon: Mon) -> str:
    """Such as "Pikachu L12 20/31 HP, asleep"."""
    status = f", {STATUS_WORDS[mon['status']]}" if mon["status"] and mon["hp"] else ""
    return f"{name(mon)} L{mon['level']} {mon['hp']}/{mon['max_hp']} HP{status}"


def action_labels(battle: Battle, side: int) -> list[str]:
    """A different name for each action."""
    mon = fighter(battle, side)
    labels = [MOVE_NAMES[move] or "(empty slot)" for move in mon["moves"]]
    labels += [f"Go {name(member)}" for member in battle["sides"][side]["team"]]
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
    lines = []
    for kind, side, value, hp in battle["events"][: battle["event_count"]].tolist():
        sentence = SENTENCES[kind].format(
            who=("Foe " if side else "") + name(fighter(battle, side)),
            value=value,
            hp=hp,
            move=MOVE_NAMES[value] if value < len(MOVE_NAMES) else "",
            status=STATUS_WORDS.get(value),
            stat=Stat(value).name.title() if value < len(Stat) else "",
        )
        lines.append(sentence)
    return lines
