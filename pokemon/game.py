"""What the ``game-agents`` command shows, checks and evaluates for Pokémon."""

from pokemon.backends.desktop.emulators import load_emulators
from pokemon.backends.desktop.systems.choice import desktop_problem
from pokemon.backends.gameboy.cartridge import FILE_NAME, read_cartridge
from pokemon.battle import game as battle
from pokemon.battle.live import game as live
from shared.display import find_program
from shared.errors import UserError
from shared.files import data_folder
from shared.games import Check, Demo, Evaluation, Game


def demos() -> list[Demo]:
    """The bedroom in an emulator's window where there can be one, then the battles."""
    room = Demo("the bedroom, in PyBoy", "--task room --backend pyboy")
    if not desktop_problem():
        room = Demo("the bedroom, in an emulator's window", "--task room --backend desktop", room)
    return [room, *battle.DEMOS, *live.demos()]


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
EVALUATIONS = [
    Evaluation("Room, DQN", EVERY_TILE),
    Evaluation(
        "Room, classic preset", "--start anywhere --episodes 51 --model {models}/room-classic"
    ),
    Evaluation("Room, random", "--task room --start anywhere --episodes 4600 --policy random"),
    Evaluation("Room, DQN, real game by memory", REAL_ROOM),
    Evaluation("Room, DQN, real game by its picture", f"{REAL_ROOM} --read screen"),
    *battle.EVALUATIONS,
    *live.EVALUATIONS,
]

GAME = Game(
    "pokemon",
    ("keras", "mss", "numba", "pyautogui", "pyboy", "pytesseract", "tensorflow"),
    demos,
    checks,
    EVALUATIONS,
)
