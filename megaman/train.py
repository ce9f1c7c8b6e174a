"""Train a Mega Man policy, or search for a route."""

from megaman.console.cartridge import find_cartridge
from megaman.game import GAME
from megaman.settings import MegaManSettings, check_all_take_effect, preset
from shared.errors import Arguments, program
from shared.settings import parse_training


@program
def main(argv: Arguments) -> None:
    """Run the task that the flags name."""
    settings = parse_training("megaman", MegaManSettings(), preset, argv)
    if not settings.resume:
        check_all_take_effect(settings)
    GAME.require()
    cartridge = find_cartridge(settings.rom)
    stage = cartridge.stage(settings.stage)
    # A resume must find the same game, even if the data folder has gained the real one since.
    settings.stage, settings.rom = stage.name, settings.rom if cartridge.real else "practice"
    if settings.task == "route":
        from megaman.route.trainer import train
    elif settings.learning.network == "scene":
        from megaman.scene.trainer import train
    else:
        from megaman.ppo.trainer import train
    train(settings, cartridge, stage, argv)


if __name__ == "__main__":
    raise SystemExit(main())
