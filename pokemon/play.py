"""Watch a Pokémon agent: ``python pokemon/play.py --task room|battle|journey``."""

from pokemon.game import GAME
from pokemon.settings import chosen_task, peek
from shared.errors import Arguments, program
from shared.settings import parse_flags


def play_room(argv: Arguments) -> None:
    """``--task room``."""
    from pokemon.room.settings import RoomPlaySettings

    settings = parse_flags(RoomPlaySettings(), argv)
    GAME.require()
    from pokemon.room.player import play

    play(settings)


def play_battle(argv: Arguments) -> None:
    """``--task battle``."""
    if peek(argv, "--backend") in ("pyboy", "desktop"):
        play_live_battle(argv)
        return
    from pokemon.battle.settings import BattlePlaySettings

    settings = parse_flags(BattlePlaySettings(), argv)
    GAME.require()
    from pokemon.battle.player import play

    play(settings)


def play_live_battle(argv: Arguments) -> None:
    """``--task battle`` in the game itself."""
    from pokemon.battle.live.settings import LiveBattlePlaySettings

    settings = parse_flags(LiveBattlePlaySettings(), argv)
    GAME.require()
    from pokemon.battle.live.battles import play

    play(settings)


def play_journey(argv: Arguments) -> None:
    """``--task journey``."""
    from pokemon.battle.live.settings import JourneyPlaySettings

    settings = parse_flags(JourneyPlaySettings(), argv)
    GAME.require()
    from pokemon.adventure.journey import play

    play(settings)


TASKS = {"room": play_room, "battle": play_battle, "journey": play_journey}


@program
def main(argv: Arguments) -> None:
    """Hand over to the task. Each has its own flags."""
    TASKS[chosen_task(argv, list(TASKS), "--model")](argv)


if __name__ == "__main__":
    raise SystemExit(main())
