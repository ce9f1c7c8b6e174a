"""Watch a Mega Man policy or route, or play yourself."""

from megaman import evaluate
from megaman.settings import PlayFlags
from shared.errors import Arguments, program
from shared.flags import to_keywords


@program
def main(argv: Arguments) -> None:
    keywords = to_keywords(PlayFlags(), argv)
    evaluate(**{"headless": False} | keywords)


if __name__ == "__main__":
    raise SystemExit(main())
