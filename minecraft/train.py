"""Train an agent to land in the water."""

from minecraft import learn
from minecraft.presets import recipe
from shared.errors import Arguments, program
from shared.flags import to_keywords


@program
def main(argv: Arguments) -> None:
    learn(**to_keywords(recipe(), argv))


if __name__ == "__main__":
    raise SystemExit(main())
