"""Finding the things that a text mentions, with spaCy."""

import functools
import re
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

from shared.errors import UserError
from shared.files import data_folder
from zork.language.templates import DIRECTIONS
from zork.story.grammar import Dictionary
from zork.story.interpreter import is_allowed

TAGGER = "en_core_web_sm"
CACHED_LINES = 8192

Mention = tuple[str, str]
"""The word before a noun, if it describes it, and the noun."""
Finder = Callable[[str], list[Mention]]


class NounFinder:
    """Nouns by the story's dictionary (``matcher``) or by their part of speech (``tagger``)."""

    def __init__(self, dictionary: Dictionary, method: str = "matcher") -> None:
        spacy = _import_spacy()
        self._ignored = spacy.lang.en.stop_words.STOP_WORDS | set(DIRECTIONS)
        tagged = method == "tagger"
        find = _tagger(spacy) if tagged else _matcher(spacy, dictionary, self._ignored)
        self._in_line = functools.lru_cache(CACHED_LINES)(lambda line: self._usable(find(line)))

    def mentions(self, text: str) -> list[Mention]:
        """Every mention in a text, in order."""
        return [mention for line in text.splitlines() for mention in self._in_line(line)]

    def _usable(self, mentions: list[Mention]) -> list[Mention]:
        return [
            ("" if quality in self._ignored else quality, noun)
            for quality, noun in mentions
            if len(noun) > 2 and noun not in self._ignored and is_allowed(f"{quality} {noun}")
        ]


def name_things(*groups: list[Mention]) -> list[tuple[str, ...]]:
    """For each group, the bare nouns; with their adjectives where two things share a noun."""
    described = Counter(noun for quality, noun in set().union(*groups) if quality)

    def name(quality: str, noun: str) -> str:
        return noun if described[noun] <= 1 else quality and f"{quality} {noun}"

    return [tuple(sorted({name(*mention) for mention in group} - {""})) for group in groups]


def _import_spacy() -> Any:
    # spaCy imports torch wherever another game has installed it, at a cost of 2 s and 250 MB.
    hidden = "torch" not in sys.modules
    if hidden:
        sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        import spacy.lang.en.stop_words
        import spacy.matcher
    finally:
        if hidden:
            del sys.modules["torch"]
    return spacy


def _matcher(spacy: Any, dictionary: Dictionary, ignored: set[str]) -> Finder:
    # Inform marks articles, directions and even the comma as nouns.
    known = dictionary.entries
    entries = [e for word, e in known.items() if word.isalpha() and word not in ignored]
    nouns = [entry.stem for entry in entries if entry.noun]
    adjectives = [entry.stem for entry in entries if entry.adjective]
    vocabulary = spacy.vocab.Vocab()
    matcher = spacy.matcher.Matcher(vocabulary)
    pattern = [{"ORTH": {"IN": adjectives}, "OP": "*"}, {"ORTH": {"IN": nouns}}]
    matcher.add("thing", [pattern], greedy="LONGEST")

    def find(line: str) -> list[Mention]:
        # A word before a final colon heads a list, as in "contains:", and names nothing.
        words = re.findall(r"[a-z]+|[^a-z\s-]", re.sub(r"\w+:$", "", line.lower()))
        stems = spacy.tokens.Doc(vocabulary, words=[dictionary.stem(word) for word in words])
        spans = sorted((start, end) for _, start, end in matcher(stems))
        return [(words[end - 2] if end - start > 1 else "", words[end - 1]) for start, end in spans]

    return find


def _tagger(spacy: Any) -> Finder:
    folder = data_folder() / TAGGER
    try:
        language = spacy.load(folder if folder.is_dir() else TAGGER, exclude=["ner", "lemmatizer"])
    except OSError:
        raise UserError(
            f"--nouns tagger needs spaCy's {TAGGER}; run: python -m spacy download {TAGGER}, "
            f"or put the model's folder at {folder}"
        ) from None

    def find(line: str) -> list[Mention]:
        mentions = []
        for chunk in language(line.strip()).noun_chunks:
            if chunk.root.pos_ in ("NOUN", "PROPN") and chunk.root.is_alpha:
                before = chunk.root.nbor(-1) if chunk.root.i > chunk.start else None
                describes = before and before.is_alpha and before.dep_ in ("amod", "compound")
                mentions.append((before.lower_ if before and describes else "", chunk.root.lower_))
        return mentions

    return find
