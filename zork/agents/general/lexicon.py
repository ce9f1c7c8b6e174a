"""What can be typed in a story: its forms of command, and the nouns in a text.

Both come from the story file's dictionary and grammar table. No walkthrough is read.
"""

import functools
import re
from contextlib import suppress
from typing import NamedTuple

from shared.errors import UserError
from zork.language.templates import DIRECTIONS, META
from zork.story.files import Story
from zork.story.grammar import Dictionary, Line, Slot, read_grammar
from zork.story.interpreter import is_allowed

GAPS = ("OBJ", "DCT")
COMMON = [
    wordings.split("|")
    for wordings in re.split(
        r",\s+",
        """take OBJ|get OBJ, take all|get all, examine OBJ|x OBJ|look at OBJ, open OBJ, search OBJ,
        read OBJ, unlock OBJ with DCT, enter OBJ|go in OBJ, turn on OBJ|switch on OBJ, wear OBJ,
        push OBJ|press OBJ, pull OBJ, move OBJ, look under OBJ, climb OBJ, talk to OBJ, light OBJ,
        stand|stand up|get up, exit|get out, wait, turn OBJ, give OBJ to DCT, put OBJ in DCT,
        attack OBJ|kill OBJ|hit OBJ, attack OBJ with DCT|kill OBJ with DCT|hit OBJ with DCT,
        look behind OBJ, look in OBJ, show OBJ to DCT, put OBJ on DCT, eat OBJ, drink OBJ,
        break OBJ, cut OBJ with DCT, cut OBJ, unlock OBJ, touch OBJ, rub OBJ|clean OBJ, dig OBJ,
        dig, dig OBJ with DCT, throw OBJ at DCT, tie OBJ to DCT,
        burn OBJ with DCT|light OBJ with DCT,
        burn OBJ, fill OBJ, empty OBJ, wave OBJ, blow OBJ, play OBJ, use OBJ, shake OBJ, kick OBJ,
        knock on OBJ, lift OBJ|raise OBJ, untie OBJ, wake OBJ, kiss OBJ, ask OBJ about DCT,
        sit on OBJ, stand on OBJ, get off OBJ, jump over OBJ, listen, listen to OBJ, smell,
        smell OBJ, taste OBJ, squeeze OBJ, swing OBJ, buy OBJ, jump, swim, sleep, wake up, pray,
        sing, think, drop OBJ, throw OBJ, close OBJ, turn off OBJ|switch off OBJ,
        take off OBJ|remove OBJ, lock OBJ with DCT""",
    )
]
"""The usual commands of interactive fiction, each with its synonyms, in a player's rough order."""
UNDOING = frozenset(wordings[0] for wordings in COMMON[-6:])
CANONICAL = {wording: wordings[0] for wordings in COMMON for wording in wordings}
NEVER = (
    *META,
    *("look", "inventory", "go", "again", "oops", "help", "hint", "hints", "about", "menu", "info"),
    *("credits", "walkthrough", "walkthru", "solution", "instructions", "amusing", "pronouns"),
)
"""Verbs that tell nothing new, or that ask the author for the answer."""
FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """the and but are was were has have had not you your yours yourself myself self its his her
        him she they them their this that these those there here some any all both each every other
        another one two three four five six seven eight nine ten with without from into onto over
        under for off through about above below behind inside outside then than too very can what
        which who how where when thing things nothing something anything everything such see now yes
        except again more been being will would could just only also way""",
    )
) | frozenset(DIRECTIONS)
ADJECTIVES = frozenset(
    re.findall(
        r"\w+",
        """small large big little huge tiny great long short tall high low deep wide narrow thick
        thin old new young ancient modern red green blue yellow white black brown grey gray pink
        purple dark bright pale dim wooden golden woollen broken open shut empty full heavy round
        flat smooth rough soft hard sharp cold hot warm wet dry damp clean dirty dusty rusty shiny
        strange odd plain simple main single double first second last left right upper lower inner
        outer far near nearby northern southern eastern western good bad fine nice own dead steep
        solid massive giant ornate burnt worn torn hidden electric electronic magical ordinary
        sturdy""",
    )
)
"""Inform's parser takes these for nouns, so each would seem to be one more thing."""
ADJECTIVAL = re.compile(r"\w{2,}[^e]ed|\w{3,}(ous|ful|less|ish|able|ible|[^bfl]ly|fully|ally)")
CONTENTS = re.compile(r"\([^)]*\b(an?|some) ")
"""Brackets that list things. Others only describe one, as *providing light* does."""
TOKEN = re.compile(r"[A-Za-z]+(?:'t\b)?|[^A-Za-z\s]")
MOST_FORMS, CACHED_TEXTS = 240, 4096


class Form(NamedTuple):
    """A command with up to two gaps."""

    text: str
    canonical: str
    """The first of its synonyms in ``COMMON``. It is empty for a form of the story's own."""

    @property
    def gaps(self) -> int:
        return sum(gap in self.text for gap in GAPS)

    def fill(self, target: str, tool: str = "") -> str:
        """The tool, which is in hand, comes first unless it follows *with* or *about*."""
        second = not tool or self.text.endswith(("with DCT", "about DCT"))
        first, other = (target, tool) if second else (tool, target)
        return self.text.replace("OBJ", first).replace("DCT", other)


class Mention(NamedTuple):
    """A noun in a text."""

    noun: str
    adjective: str
    """The word before it, if the parser knows that as part of some name."""
    words: tuple[str, ...]
    """The line's words and marks, as printed."""
    at: int


class Lexicon:
    """A story without a grammar table that we can read gets the common forms alone."""

    def __init__(self, story: Story) -> None:
        self.dictionary, lines = Dictionary(story), []
        with suppress(UserError):
            lines = read_grammar(story, self.dictionary)
        self._has_words = any(word in self.dictionary for word in ("take", "get", "look"))
        self._has_grammar = bool(lines)
        self._verbs = {wording.split()[0] for wording in CANONICAL} - {"light", "stand"}
        self.directions = [word for word in DIRECTIONS if self._knows(word)] or list(DIRECTIONS)
        self.forms = (self._forms_in(lines) or self._common_forms())[:MOST_FORMS]
        self.mentions = functools.lru_cache(CACHED_TEXTS)(self._mentions)
        self.gist = functools.lru_cache(CACHED_TEXTS)(self._gist)
        self._kind = functools.lru_cache(4 * CACHED_TEXTS)(self._word_kind)

    def _knows(self, word: str) -> bool:
        return word in self.dictionary or not self._has_words

    def _common_forms(self) -> list[Form]:
        known = ([w for w in each if self._knows(w.split()[0])] for each in COMMON)
        return [Form(each[0], CANONICAL[each[0]]) for each in known if each]

    def _forms_in(self, lines: list[Line]) -> list[Form]:
        """One form for each of the grammar's actions: a common one, where it accepts any."""
        stem, entries = self.dictionary.stem, self.dictionary.entries
        by_verb: dict[str, list[Line]] = {}
        for line in lines:
            for verb in line.verbs:
                by_verb.setdefault(verb, []).append(line)
        forms, covered = [], set[tuple[int, int]]()
        for wordings in COMMON:
            for wording in wordings:
                verb, *rest = wording.replace(" all", " OBJ").split()
                form = Form(wording, wordings[0])
                fitting = [each for each in by_verb.get(stem(verb), ()) if self._fits(rest, each)]
                if actions := {(line.action, form.gaps) for line in fitting}:
                    forms += [] if actions <= covered else [form]
                    covered |= actions
                    break
        never = {stem(verb) for verb in NEVER} | {word for word in entries if entries[word].meta}
        for line in lines:
            slots = [part for part in line.parts if isinstance(part, Slot)]
            verbs = [verb for verb in line.verbs if verb.isalpha()]
            if (line.action, len(slots)) in covered or len(slots) > 2 or Slot.OTHER in slots:
                continue
            if verbs and never.isdisjoint(line.verbs) and all(line.parts):
                gaps = iter(GAPS)
                verb = min(verbs, key=lambda each: abs(len(each) - 4.4))
                rest = [next(gaps) if isinstance(part, Slot) else part[0] for part in line.parts]
                text = " ".join([verb, *rest])
                if "OBJ DCT" not in text and is_allowed(text) and never.isdisjoint(rest):
                    covered.add((line.action, len(slots)))
                    forms.append(Form(text, CANONICAL.get(text, "")))
        return list(dict.fromkeys(forms))

    def _fits(self, words: list[str], line: Line) -> bool:
        return len(words) == len(line.parts) and all(
            word in GAPS if isinstance(part, Slot) else self.dictionary.stem(word) in part
            for word, part in zip(words, line.parts, strict=True)
        )

    def _word_kind(self, word: str) -> tuple[bool, bool]:
        """Whether a word can be a noun, and whether it can be any part of a name."""
        is_name = len(word) > 2 and word.isalpha() and word not in FUNCTION_WORDS
        if not (is_name and self._knows(word) and is_allowed(word)):
            return False, False
        can_head = word not in ADJECTIVES and not ADJECTIVAL.fullmatch(word)
        if not self._has_grammar:
            return can_head and word not in self._verbs, word not in self._verbs
        if not (entry := self.dictionary.entries.get(self.dictionary.stem(word))):
            return False, False
        return entry.noun and (can_head or not entry.adjective), entry.noun or entry.adjective

    def _mentions(self, text: str) -> tuple[Mention, ...]:
        """The last noun of each run of words that can be part of a name."""
        found = []
        for line in re.sub(r"(?<=[a-z,])\n(?=[a-z])", " ", text).splitlines():
            words, depth, last = tuple(TOKEN.findall(line)), 0, None
            lower = [*(word.lower() for word in words), ".", ".", "."]
            kinds, lists = [self._kind(word) for word in lower], CONTENTS.search(line)
            for index, word in enumerate(lower[:-2]):
                depth += ((word == "(") - (word == ")")) * (not lists)
                joins = (
                    word == "-"
                    and lower[index + 1].isalpha()
                    and f"{lower[index - 1]}-" in line.lower()
                )
                describes = word in ADJECTIVES or word.endswith(("ed", "ing"))
                if kinds[index][0] and depth <= 0:
                    last = index
                elif kinds[index][1] or joins or (describes and kinds[index + 1][0]):
                    continue
                elif last is not None:
                    before = lower[last - 1] if kinds[last - 1][1] else ""
                    found.append(Mention(lower[last], before, words, last))
                    last = None
        return tuple(found)

    def _gist(self, reply: str) -> tuple[str, ...]:
        """How a reply begins, less the names in it, so that a stock reply is always the same."""
        sentence = re.split(r"[.!?\n]", re.sub(r"^(\(.*\)\s*)+", "", reply), maxsplit=1)[0]
        words = re.findall("[a-z']+", sentence.lower())
        return tuple(word for word in words[:14] if not self._kind(word)[1])[:7] or (*words[:2],)
