"""Train an agent to land in the water."""

from minecraft.game import GAME
from minecraft.settings import MinecraftSettings, preset
from shared.errors import Arguments, program
from shared.settings import parse_training


@program
def main(argv: Arguments) -> None:
    """Run ``train.py``."""
    settings = parse_training("minecraft", MinecraftSettings(), preset, argv, free=("port",))
    if not settings.resume:
        settings.check()
    GAME.require()
    from minecraft.dqn.trainer import train

    train(settings, argv)


if __name__ == "__main__":
    raise SystemExit(main())
