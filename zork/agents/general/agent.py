"""The general agent in play: frontier exploration over commands that a network rates.

It gives the best-rated command here, or walks to the room whose commands promise most for each
turn, as in Yamauchi's frontier-based exploration (1997). The walking, the map and the answers to
questions are scripted. It reads only the observation, and never restores.
"""

import itertools
import re
from collections import Counter
from collections.abc import Mapping

import numpy as np

from zork.agents.explorer.policy import SHORT_FORMS
from zork.agents.general.atlas import OPPOSITE, Room, Target
from zork.agents.general.candidates import Candidates
from zork.agents.general.lexicon import Lexicon
from zork.agents.general.notes import WHICH, Choice, Notes
from zork.agents.general.rater import Rater
from zork.env import STOP

STAYING = 2.0
"""Another room must promise this many times as much, since leaving work behind costs a return."""
PROMISES = 6
"""How many of a room's best commands make it worth the walk."""
JITTER = 0.1
RATE_EVERY = 6
"""Turns between fresh ratings of a room that the player is not in."""
LONGEST_PROMPT, MOST_ANSWERS = 60, 3
SEATED = re.compile(r"(have|need) to (get (off|out|up|down)|stand|leave)\b.* first|while (sit|ly)")
SCORE = re.compile(r"\| Score: (-?\d+)")
OPTION = re.compile(r"^\W{0,4}(\d)[\]).:]\s", re.MULTILINE)
YES_OR_NO = re.compile(
    r"\byes\b.{1,6}\bno\b|\by(/| or )n\b"
    r"|(^|[.!\n\"] *)(do|would|are|will|shall) (you|i)\b[^.?]*\?\W*$"
)
UNWANTED = re.compile(r"hint|help|instruction|quit|restart|restore|undo|again|another game")
"""An offer of the answer, or of a fresh start, is always declined."""


class GeneralAgent:
    """One episode. Call ``act`` once a turn."""

    def __init__(
        self,
        lexicon: Lexicon,
        rater: Rater,
        seed: int | None = None,
        candidates: type[Candidates] = Candidates,
    ) -> None:
        self.notes, self.rng = Notes(lexicon, rater), np.random.default_rng(seed)
        self.atlas, self.candidates = self.notes.atlas, candidates(self.notes)
        self.turn, self.advice = 0, ""
        self.choice: Choice | None = None
        """The advice, if it is a candidate and no step of a walk or answer to a question."""
        self._promise = 0.0
        self._pending: tuple[str, Choice | None, str] | None = None
        """The command that led to a question, and its reply."""
        self._asked: Counter[str] = Counter()
        self._prompts = 0
        self._lit_with: dict[Room, list[str]] = {}

    def act(self, observation: Mapping[str, str]) -> str:
        """The next command. The last one may have been a person's."""
        look, held, response = (
            observation[key] for key in ("surroundings", "inventory", "response")
        )
        command, choice = observation["command"], self.choice
        is_own, command = command == self.advice, command.lower().removeprefix("go ")
        if not is_own:
            command = SHORT_FORMS.get(command, command) if not self._prompts else command
            choice = self._find(command)
        self.turn, self.choice, self._promise = self.turn + 1, None, 1.0
        if look == held:  # No parser is listening.
            self._pending = self._pending or (command, choice, response)
            self._prompts += 1
            self.advice = self._answer(response) or self._any_answer(
                f"{self._pending[2]}\n{response}"
            )
            return self.advice
        reply = response
        if self._pending:
            command, choice, reply = self._pending
            reply = f"{reply}\n{response}"
        self._pending, self._prompts = None, 0
        score = SCORE.search(observation["status"])
        self.notes.observe(command, choice, reply, look, held, int(score[1]) if score else 0)
        answer = self._answer(response) if self._asked[response] < MOST_ANSWERS else ""
        self.advice = answer or self._get_up(command, response) or self._decide()
        if self.advice in OPPOSITE and WHICH.search(response):  # Or it would be read as the answer.
            self.advice = f"go {self.advice}"
        return self.advice

    def ratings(self, count: int = 9) -> dict[str, float]:
        """The utilities of the advice, and of the best commands here."""
        here = self.candidates.targets(self.atlas.here) if not self._prompts else []
        targets = sorted((each for each in here if each.ratings), key=lambda e: -e.ratings.best)
        rated = [
            (float(each.ratings.utilities[index]), self.candidates.choice(each, index))
            for each in targets[:count]
            for index in np.argsort(-each.ratings.utilities)[:2].tolist()
        ]
        rated.sort(key=lambda pair: -pair[0])
        best = {self.candidates.command(choice): value for value, choice in rated[:count]}
        return best | {self.advice: self._promise}

    def _decide(self) -> str:
        here, routes = self.atlas.here, self.atlas.routes()
        target = self._best_here()
        self._promise = target.ratings.best
        if here.dark:
            self._lit_with.setdefault(here, []).append(self.notes.inventory)
        stale = [room for room in routes if room.rated_at != self.notes.progress]
        if stale and self.turn % RATE_EVERY == 0:
            self._rate(min(stale, key=lambda room: room.rated_at))
        best, step = STAYING * self._promise, ""
        for room, (distance, first) in routes.items():
            promise = [self._curiosity(room), *room.promise] if room.dark else room.promise
            if distance and promise and max(promise[:2]) > best:
                totals = enumerate(itertools.accumulate(promise), start=distance + 1)
                if (rate := max(total / turns for turns, total in totals)) > best:
                    best, step = rate, first
        if step:
            self._promise = best
            return step
        utilities = target.ratings.utilities
        index = int((utilities * self.rng.uniform(1 - JITTER, 1, len(utilities))).argmax())
        self.choice = self.candidates.choice(target, index)
        return self.candidates.command(self.choice)

    def _best_here(self) -> Target:
        """Ratings mostly fall as time goes on, so only the best have to be up to date."""
        here = self.atlas.here
        targets = self._rate(here)
        jitter = self.rng.uniform(1 - JITTER, 1, len(targets))
        while True:
            best = targets[int((jitter * [each.ratings.best for each in targets]).argmax())]
            if best.ratings.record == self.candidates.record(best):
                return best
            self.candidates.ratings(best, here, fresh=True)

    def _rate(self, room: Room) -> list[Target]:
        targets, rate = self.candidates.targets(room), self.candidates.ratings
        rated = [(rate(each, room).best, each) for each in targets]
        own = [best for best, each in rated if room.dark or each.where != "held"]
        room.promise, room.rated_at = sorted(own, reverse=True)[:PROMISES], self.notes.progress
        return targets

    def _curiosity(self, dark: Room) -> float:
        """A dark room is worth another visit with other things in hand, one of which may shine."""
        tried = set(self._lit_with.get(dark, ()))
        return 0 if self.notes.inventory in tried else 1 / (1 + len(tried))

    def _answer(self, response: str) -> str:
        """To a menu or a plain question. One that comes again gets another answer."""
        options, ending = OPTION.findall(response), response[-200:].lower()
        if len(options) > 1:
            answer = str(self.rng.choice(options))
        elif YES_OR_NO.search(ending):
            answer = "no" if UNWANTED.search(ending[-80:]) or self._asked[response] % 2 else "yes"
        else:
            return ""
        self._asked[response] += 1
        return answer if self._prompts <= LONGEST_PROMPT else STOP

    def _get_up(self, command: str, response: str) -> str:
        """If a move has just failed for that, and getting up here has not."""
        here = self.atlas.here
        if command in here.exits and SEATED.search(response[:100]):
            for leave in ("exit", "stand"):
                choice = self._find(leave)
                last = choice and choice.target.tries.get(choice[1:])
                if choice and (not last or (last.worked and last.times < 4 * MOST_ANSWERS)):
                    here.credit[command] += (
                        command in here.blocked
                    )  # That move is still to be made.
                    here.exits[command].forget()
                    self._rate(here)
                    self.choice = choice
                    return leave
        return ""

    def _any_answer(self, question: str) -> str:
        """The usual keys and answers in turn, and every other time a word of the question."""
        answers = ("", "no", "1", " ", "yes", "2", "n", "y", "0", "3")
        nouns = [each.noun for each in self.notes.lexicon.mentions(question)]
        if self._prompts > LONGEST_PROMPT:
            return STOP
        if nouns and self._prompts > 4 and self._prompts % 2:
            return str(self.rng.choice(nouns))
        return answers[(self._prompts - 1) // (1 + (self._prompts > 4)) % len(answers)]

    def _find(self, command: str) -> Choice | None:
        """The candidate that someone else has typed, if it is one."""
        candidates = self.candidates
        for target in candidates.targets(self.atlas.here):
            if target.noun in command:
                for index in range(len(candidates.ratings(target, self.atlas.here).utilities)):
                    if candidates.command(choice := candidates.choice(target, index)) == command:
                        return choice
        return None
