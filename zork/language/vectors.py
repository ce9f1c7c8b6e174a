"""Other games' walkthroughs, and from them Word2Vec vectors and counts of each form of command."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from shared.checkpoints import Tree, check_weights
from shared.errors import UserError, say
from shared.files import MEGABYTE, read_text
from shared.runs import Run
from zork.settings import WordSettings
from zork.story.files import Story

CORPUS_LIMIT = 50 * MEGABYTE
LONGEST_COMMAND = 8
"""Longer runs of words are commentary."""
NEVER_READ = ("zork", "ztuu")
"""The games of the series share rooms and puzzles, so each would give the others away."""

SEPARATORS = re.compile(r"[\r\n.,;:>/!?()\[\]]|\bthen\b")
ARTICLES = frozenset(("a", "an", "the"))
ABBREVIATIONS = {"x": "examine", "l": "look", "i": "inventory", "z": "wait", "get": "take"}
MOST_WORDS = 8000
PREPOSITIONS = frozenset(
    ("about", "across", "at", "behind", "down", "for", "from", "in", "inside", "into", "off")
) | frozenset(("on", "onto", "out", "over", "through", "to", "under", "up", "with"))


def read_commands(text: str) -> list[list[str]]:
    """The commands in a walkthrough, whether it gives one to a line or runs them together."""
    commands = []
    for piece in SEPARATORS.split(unicodedata.normalize("NFC", text).lower()):
        words = [word for word in re.findall("[a-z]+", piece) if word not in ARTICLES]
        if 0 < len(words) <= LONGEST_COMMAND:
            commands.append([ABBREVIATIONS.get(words[0], words[0]), *words[1:]])
    return commands


def load_corpus(story: Story, folder: Path | None) -> list[list[str]]:
    """The commands of a folder of walkthroughs, or of Jericho's, less the story's own."""
    texts = _folder_texts(story, folder) if folder else _jericho_texts(story)
    commands = [command for text in texts for command in read_commands(text)]
    if not commands:
        raise UserError(f"{folder} holds no walkthrough of another game; put text files in it")
    return commands


def _jericho_texts(story: Story) -> list[str]:
    from jericho.defines import BINDINGS_DICT

    own = BINDINGS_DICT.get(hashlib.md5(story.data, usedforsecurity=False).hexdigest())
    return [
        game.get("walkthrough", "")
        for game in BINDINGS_DICT.values()
        if game is not own
        and not game["name"].startswith(NEVER_READ)
        and story.path.stem.lower() not in (game["name"], Path(game["rom"]).stem.lower())
    ]


def _folder_texts(story: Story, folder: Path) -> list[str]:
    if not folder.is_dir():
        raise UserError(f"the corpus {folder} is not a folder; give a folder of text files")
    paths = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    if sum(path.stat().st_size for path in paths) > CORPUS_LIMIT:
        raise UserError(f"{folder} is over the {CORPUS_LIMIT // MEGABYTE} MB limit for a corpus")
    own = "|".join([*NEVER_READ, rf"(?<![a-z]){re.escape(story.path.stem)}(?![a-z])"])
    texts = []
    for path in paths:
        text = read_text(path, "walkthrough", CORPUS_LIMIT)
        if "\0" in text:
            raise UserError(f"the walkthrough {path} is not plain text; save it as UTF-8")
        if re.search(own, f"{path.relative_to(folder)} {text.lstrip()[:200]}", re.IGNORECASE):
            say(f"Leaving out {path}: it may give this story away.")
        else:
            texts.append(text)
    return texts


def form_of(words: Sequence[str]) -> str:
    """A command with each run of nouns blanked, as in ``put _ in _``."""
    form = [words[0]]
    for word in words[1:]:
        if word in PREPOSITIONS:
            form.append(word)
        elif form[-1] != "_":
            form.append("_")
    return " ".join(form)


@dataclass
class WordVectors:
    """Words, commonest first, with their unit vectors."""

    words: list[str]
    vectors: np.ndarray
    forms: dict[str, int]

    @classmethod
    def learn(cls, commands: list[list[str]], settings: WordSettings) -> "WordVectors":
        """Train skip-gram Word2Vec with each command as a sentence. The result never varies."""
        from gensim.models import Word2Vec

        model = Word2Vec(
            commands,
            vector_size=settings.size,
            epochs=settings.epochs,
            sg=1,
            window=4,
            min_count=1,
            max_final_vocab=MOST_WORDS,
            sample=0,
            workers=1,
            seed=1,
        )
        # Input vectors alone liken verbs to verbs. Adding each word's output vector also likens
        # words that occur together, which is what matches a verb to its nouns.
        vectors = sum(_unit(half - half.mean(0)) for half in (model.wv.vectors, model.syn1neg))
        forms = dict(Counter(map(form_of, commands)).most_common(MOST_WORDS))
        return cls([*model.wv.index_to_key], _unit(np.asarray(vectors)).astype(np.float16), forms)

    @classmethod
    def of_run(cls, run: Run) -> "WordVectors":
        """Those that a run's model holds."""
        with run.reading():
            tree = run.load_model()["words"]
            words = msgspec.convert(tree["words"], list[str])
            shape = len(words), np.shape(tree["vectors"])[1]
            (vectors,) = check_weights([tree["vectors"]], [shape])
            return cls(words, vectors, msgspec.convert(tree["forms"], dict[str, int]))

    def tree(self) -> Tree:
        """Arrays and JSON values, for a model file."""
        return {"words": self.words, "vectors": self.vectors, "forms": self.forms}

    @cached_property
    def rows(self) -> dict[str, int]:
        """Each word's row in ``vectors``."""
        return {word: row for row, word in enumerate(self.words)}

    def vector(self, phrase: str) -> np.ndarray:
        """The mean vector of a phrase's known words; zero if there is none."""
        rows = [self.rows[word] for word in phrase.split() if word in self.rows]
        return self.vectors[rows].sum(0, dtype=np.float32) / np.float32(max(len(rows), 1))

    def similarity(self, first: str, second: str) -> float:
        """The mean cosine between the words of two phrases."""
        return float(self.vector(first) @ self.vector(second))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
