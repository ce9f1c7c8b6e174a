"""Watch or measure an agent's falls."""

from minecraft import evaluate
from minecraft.settings import PlayFlags
from shared.errors import Arguments, program
from shared.flags import to_keywords


@program
def main(argv: Arguments) -> None:
    evaluate(**{"headless": False} | to_keywords(PlayFlags(), argv))


if __name__ == "__main__":
    raise SystemExit(main())
