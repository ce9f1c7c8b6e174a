"""Train an agent on a Z-machine story."""

from shared.errors import Arguments, program
from shared.flags import peek, to_keywords
from zork import learn
from zork.settings import settings_for


@program
def main(argv: Arguments) -> None:
    learn(**to_keywords(settings_for(peek(argv)), argv))


if __name__ == "__main__":
    raise SystemExit(main())
