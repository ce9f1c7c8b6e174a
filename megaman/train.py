"""Train a Mega Man policy, or search for a route."""

from megaman import learn
from megaman.presets import settings_for
from shared.errors import Arguments, program
from shared.flags import peek, to_keywords


@program
def main(argv: Arguments) -> None:
    learn(**to_keywords(settings_for(peek(argv)), argv))


if __name__ == "__main__":
    raise SystemExit(main())
