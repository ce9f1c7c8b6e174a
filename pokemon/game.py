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
    """The bedroom, a simulated battle, and a wild battle, which is the shortest live one."""
    room = _in_game("the bedroom", "--task room")
    return [room, *battle.DEMOS, _in_game("a wild battle", "--task battle --foe wild")]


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
]

GAME = Game(
    "pokemon",
    ("keras", "mss", "numba", "pyautogui", "pyboy", "pytesseract", "tensorflow"),
    demos,
    checks,
    EVALUATIONS,
)
