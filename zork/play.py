"""Watch an agent play a Z-machine story, or play with its advice."""

from shared.errors import Arguments, program
from shared.flags import to_keywords
from zork import evaluate
from zork.settings import PlayFlags


@program
def main(argv: Arguments) -> None:
    evaluate(**{"headless": False} | to_keywords(PlayFlags(), argv))


if __name__ == "__main__":
    raise SystemExit(main())
