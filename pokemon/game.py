"""What the ``game-agents`` command shows, checks and evaluates for Pokémon."""

from pokemon.backends.desktop.emulators import load_emulators
from pokemon.backends.desktop.systems import desktop_problem
from pokemon.backends.gameboy.cartridge import FILE_NAME, read_cartridge
from pokemon.battle import game as battle
from shared.display import find_program
from shared.errors import UserError
from shared.files import data_folder
from shared.games import Check, Demo, Evaluation, Game


def demos() -> list[Demo]:
    """The bedroom, a simulated battle, the shortest live battle, and the practice town."""
    room = _in_game("the bedroom", "--task room")
    wild = _in_game("a wild battle", "--task battle --foe wild")
    town = Demo("the practice town, in PyBoy", "--task adventure --rom practice --speed 3")
    return [room, *battle.DEMOS, wild, town]


def _in_game(label: str, flags: str) -> Demo:
    """In an emulator's window where there can be one."""
    demo = Demo(f"{label}, in PyBoy", f"{flags} --backend pyboy")
    if desktop_problem():
        return demo
    return Demo(f"{label}, in an emulator's window", f"{flags} --backend desktop", demo)


def checks() -> list[Check]:
    """The game file, the desktop, the emulators and tesseract."""
    problem, tesseract = desktop_problem(), find_program("tesseract")
    programs = {each.name: (each.find(), each.install) for each in load_emulators().values()}
    return [
        _check_rom(),
        Check("desktop play", not problem, problem or "there is a desktop"),
        *(Check(name, bool(path), path or install) for name, (path, install) in programs.items()),
        Check("tesseract", bool(tesseract), tesseract or "apt install tesseract-ocr"),
    ]


def _check_rom() -> Check:
    path = data_folder() / FILE_NAME
    if not path.exists():
        return Check(FILE_NAME, False, f"copy your Red or Blue dump to {path}")
    try:
        return Check(FILE_NAME, True, read_cartridge(path).name)
    except UserError as error:
        return Check(FILE_NAME, False, str(error))


EVERY_TILE = "--task room --start anywhere --episodes 46"
REAL_ROOM = f"{EVERY_TILE} --backend pyboy --rom real"
RIVAL = "--task battle --backend pyboy --rom real --foe rival --episodes 100"
STAGED = "--task battle --backend pyboy --rom real --foe trainer --episodes 20"
ADVENTURE = "--task adventure --rom real --episodes 10"
EVALUATIONS = [
    Evaluation("Room, DQN", EVERY_TILE),
    Evaluation("Room, classic preset", "--start anywhere --episodes 51 --model room-classic"),
    Evaluation("Room, random", "--task room --start anywhere --episodes 4600 --policy random"),
    Evaluation("Room, DQN, real game by memory", REAL_ROOM),
    Evaluation("Room, DQN, real game by its picture", f"{REAL_ROOM} --read screen"),
    *battle.EVALUATIONS,
    Evaluation("Journey, in PyBoy", "--task journey --rom real --episodes 100"),
    Evaluation("Rival battle alone, in PyBoy, random", f"{RIVAL} --policy random"),
    Evaluation("Live 3v3, in PyBoy", STAGED),
    Evaluation("Live 3v3, in PyBoy, random", f"{STAGED} --policy random"),
    Evaluation("Adventure, the Hall of Fame", ADVENTURE),
    Evaluation("Adventure, two badges", f"{ADVENTURE} --until badge2"),
    Evaluation("Adventure, one badge", f"{ADVENTURE} --until badge1"),
    Evaluation("Adventure, one badge, untrained", f"{ADVENTURE} --until badge1 --policy untrained"),
]

METRICS = {
    "shortest": "The share of the room's tiles from which the best actions are a shortest way out.",
    "win_rate": "The share of training battles won, while exploring. In self-play it stays near "
    "a half, so see eval_score.",
    "win_rate/latest": "In the league, the share won against the present weights: about a half.",
    "win_rate/past": "In the league, the share won against earlier versions of itself.",
    "win_rate/greedy": "In the league, the share won against the greedy script.",
    "win_rate/careless": "In the league, the share won of uneven battles, like the game's own.",
    "eval_score": "The mean points in fixed battles against greedy (random under classic rules), "
    "a draw counting half. The best one's model is kept.",
    "milestones": "How many badges it has found the way to. The Hall of Fame is the ninth.",
    "cells": "How many cells of the world it has seen.",
    "level": "The level of its first Pokémon. Each rehearsal is a new game.",
    "known/maps": "How many maps it has entered.",
    "known/events": "How many things it has done that changed the game.",
    "reward/step": "What steps onto the floor cost in an episode.",
    "reward/blocked": "What walking into a wall or furniture cost. It ends the episode.",
    "reward/stairs": "What reaching the stairs paid, on average over the episodes.",
    "reward/win": "What winning paid, on average over the battles.",
    "reward/loss": "What losing cost, on average over the battles.",
    "reward/draw": "What draws paid or cost, on average over the battles.",
    "reward/illegal": "What choosing an empty slot or a move without PP cost. It ends the battle.",
    "reward/turn": "What the decisions that did not end a battle paid or cost.",
    "reward/damage": "What taking shares of the foe's remaining HP paid in a battle.",
    "reward/lead": "What gains in HP and members paid. It is taken back at a battle's end, so it "
    "stays near 0.",
}
CONDITIONS = (
    *("start", "max_steps"),
    *("rules", "opponent", "opponent_checksum", "team", "opponent_team"),
    *("foe", "team_size", "starter", "room_checksum"),
    *("until", "save", "fighter"),
)
"""Of the room, simulated battles, live ones and the adventure. ``ran_on`` holds the others."""

GAME = Game(
    "pokemon",
    ("keras", "mss", "numba", "pyautogui", "pyboy", "pytesseract", "tensorflow"),
    demos,
    checks,
    EVALUATIONS,
    metrics=METRICS,
    score_metrics=("shortest", "win_rate", "milestones"),
    conditions=CONDITIONS,
)
