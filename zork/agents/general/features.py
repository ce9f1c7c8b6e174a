"""Text as the network reads it: small bags of tagged words, the same in every story."""

import functools
import re

from zork.agents.general.lexicon import GAPS, Form, Mention

Bag = tuple[str, ...]
WORD = re.compile(r"[a-z']+|\?")
FILLER = frozenset(("a", "an", "the", "of", "and", "is", "to", "it"))
CACHED = 8192


def bucket(count: int) -> int:
    """0, 1, 2, then one number for each doubling, up to 6."""
    return min(count if count < 3 else (count - 1).bit_length() + 1, 6)


@functools.lru_cache(CACHED)
def words_in(text: str) -> frozenset[str]:
    """Its words, and each without a common ending."""
    words = WORD.findall(text.lower())
    return frozenset(words) | {re.sub("(ing|ed|s|wards?|ern)$", "", word) for word in words}


@functools.lru_cache(CACHED)
def text_bag(tag: str, text: str, most: int) -> Bag:
    """The first words of a text, and its length."""
    words = WORD.findall(text.lower())
    kept = list(dict.fromkeys(word for word in words if word not in FILLER))[:most]
    return (f"{tag}#{bucket(len(words) // 3)}", *(f"{tag}:{word}" for word in kept)) if text else ()


@functools.lru_cache(CACHED)
def form_bag(form: Form) -> Bag:
    verb, *rest = (form.canonical or form.text).split()
    shape = f"gaps {form.gaps} {'common' if form.canonical else 'own'}"
    others = (f"preposition:{word}" for word in rest if word not in GAPS)
    return (f"form:{form.canonical or form.text}", f"verb:{verb}", shape, *others)


def name_bag(mention: Mention) -> Bag:
    """Its beginning and its end stand in for a noun that training never met."""
    noun, capital = mention.noun, mention.words[mention.at][0].isupper()
    parts = f"noun:{noun}", f"start:{noun[:4]}", f"end:{noun[-3:]}", f"last:{noun[-1]}"
    return (*parts, f"adjective:{mention.adjective}", f"capital {capital} {mention.at > 0}")


@functools.lru_cache(CACHED)
def context_bag(words: tuple[str, ...], index: int) -> Bag:
    """The words next to a word by their places, others nearby, and the shape of its line."""
    padded = ["^"] * 6 + [word.lower() for word in words] + ["$"] * 6
    at = index + 6
    placed = [f"at {offset}:{padded[at + offset]}" for offset in (-3, -2, -1, 1, 2)]
    near = [f"near:{word}" for word in padded[at - 6 : at + 7] if len(word) > 3]
    line = f"line {bucket(len(words) // 6)}", f"opens:{padded[6]} {padded[7]}"
    return (*placed, *near, *line, f"closes:{padded[-8]}")
