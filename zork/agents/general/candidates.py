"""The commands that can be made for one target, as the network reads and rates them."""

from typing import NamedTuple

import numpy as np

from zork.agents.general.atlas import Room, Target
from zork.agents.general.features import Bag, bucket, form_bag, text_bag, words_in
from zork.agents.general.notes import Choice, Notes
from zork.agents.general.rater import utility
from zork.story.status import POSTURE

FORM_BAGS, TARGET_BAGS, TOOL_BAGS = 4, 6, 3
MOST_TOOLS = 12
FLOOR = 0.002
"""Added to every utility, so that a likely form has its turn whatever the network says."""
HINT = 8
"""The prior of lighting things in the dark, and of unlocking what is locked, or with a key."""
HALF_RANK, OWN_RANK = 4, 20
"""A common form at this place in the list has half the prior, and a story's own has that place."""
EXIT, DARK_EXIT, RETRY = 0.06, 0.006, 0.4
"""The priors of a new way, which may kill; of one in the dark; and of a command given before."""


class Ratings(NamedTuple):
    """One for each form without a tool, and then for each tool in turn the forms with one."""

    utilities: np.ndarray
    best: float
    tools: list[Target]
    stamp: tuple[object, ...]
    """How the episode stood. They are rated again once it stands otherwise."""
    record: Bag
    """How the best one's form had fared. Another use of that form makes them out of date."""


class Candidates:
    """Makes and rates the commands of an episode."""

    def __init__(self, notes: Notes) -> None:
        self.notes, self.rater, forms = notes, notes.rater, notes.forms
        bare, single, self._paired = (
            [number for number, form in enumerate(forms) if number and form.gaps == gaps]
            for gaps in range(3)
        )
        self._plain = {"exit": [0], "room": bare, "thing": single}
        self._places = {n: at for each in (bare, single, self._paired) for at, n in enumerate(each)}
        self._by_verb: dict[str, list[int]] = {}
        for number, form in enumerate(forms):
            self._by_verb.setdefault(form.text.split()[0], []).append(number)
        ranks = [n if form.canonical else OWN_RANK for n, form in enumerate(forms)]
        self._priors = 1 / (1 + np.array(ranks, np.float32) / HALF_RANK)
        self._lighting, self._unlocking = (
            [self._places[n] for n, form in enumerate(forms) if form.canonical in names]
            for names in (("turn on OBJ", "light OBJ"), ("unlock OBJ with DCT",))
        )
        self._verbs = frozenset(self._by_verb)
        self._vectors = np.zeros((len(forms), len(self.rater.zero)), np.float32)
        self._records: list[Bag] = [()] * len(forms)

    def targets(self, room: Room) -> list[Target]:
        """All that can be acted on in a room. A way that is known is for travel."""
        exits = [way for word, way in room.exits.items() if word not in room.ways]
        carried = self.notes.held if room is self.notes.atlas.here or room.dark else []
        return [*exits, room.itself, *(each for each in room.things + carried if not each.missing)]

    def choice(self, target: Target, index: int) -> Choice:
        """The command that has this place among a target's ratings."""
        plain = self._plain[target.kind]
        if index < len(plain):
            return Choice(target, plain[index], None)
        tool, at = divmod(index - len(plain), len(self._paired))
        return Choice(target, self._paired[at], target.ratings.tools[tool])

    def command(self, choice: Choice) -> str:
        tool = choice.tool.phrase if choice.tool else ""
        return self.notes.forms[choice.form].fill(choice.target.phrase, tool)

    def ratings(self, target: Target, room: Room, *, fresh: bool = False) -> Ratings:
        """Kept from an earlier turn, unless something has happened or ``fresh`` ones are needed."""
        notes, old = self.notes, target.ratings
        stamp: tuple[object, ...] = (room.dark,)
        if target.tries:  # Until then a thing is rated without tools, since it may not be here.
            since = notes.progress if target.kind == "exit" else len(notes.held)
            stamp += since, target.where == "held" or room.changes
        if not old or old.stamp != stamp or fresh:
            has_tools = target.kind == "thing" and target.tries
            held = (
                [each for each in notes.held if not each.missing][-MOST_TOOLS:] if has_tools else []
            )
            tools = [each for each in held if each is not target]
            utilities = self._utilities(target, room, tools) + FLOOR
            utilities *= self.prior(target, room, tools)
            target.ratings = Ratings(utilities, float(utilities.max(initial=0)), tools, stamp, ())
            target.ratings = target.ratings._replace(record=self.record(target))
        return target.ratings

    def prior(self, target: Target, room: Room, tools: list[Target]) -> np.ndarray:
        """Scripted: what the network's utilities are multiplied by, against its rare wild ones."""
        prior = self._priors[[*self._plain[target.kind], *self._paired * len(tools)]]
        if target.kind == "exit":
            prior *= DARK_EXIT if room.dark else EXIT
        if target.where == "held" and room.dark:
            prior[self._lighting] *= HINT
        tried = self._tried(target, tools)
        forms, plain = self.notes.forms, len(self._plain[target.kind])
        worked = {forms[form].canonical for (form, _), last in target.tries.items() if last.worked}
        if self._unlocking and worked.isdisjoint(("unlock OBJ with DCT", "open OBJ")):
            for at, tool in enumerate(tools):
                has_key = "key" in tool.noun and target.where != "held"
                hints = ("lock" in words_in(target.text)) + has_key
                prior[plain + at * len(self._paired) + self._unlocking[0]] *= HINT**hints
        for index, choice in tried:
            last = target.tries[choice[1:]]
            prior[index] *= (1 if target.kind == "exit" else RETRY) / last.times**2
        return prior

    def record(self, target: Target) -> Bag:
        """How the form of a target's best command has fared. The exits all share one."""
        if target.kind == "exit" or not len(utilities := target.ratings.utilities):
            return ()
        return self.notes.records[self.choice(target, int(utilities.argmax())).form]

    def bags(self, choice: Choice, room: Room) -> tuple[Bag, ...]:
        """All that the network reads of a command: its form's bags, its target's, its tool's."""
        target, form, tool = choice
        own = form_bag(self.notes.forms[form]), self.notes.records[form]
        cues = self._cues(target, room).get(form, ()), self._history(choice, room)
        tools = self._tool_bags(tool, target) if tool else ((),) * TOOL_BAGS
        return *own, *cues, *self._target_bags(target, room), *tools

    def _utilities(self, target: Target, room: Room, tools: list[Target]) -> np.ndarray:
        """The network's forward pass over ``bags``, for all of a target's commands at once."""
        rater, records = self.rater, self.notes.records
        if self._records != records:
            for number, (old, new) in enumerate(zip(self._records, records, strict=True)):
                if old != new:
                    self._vectors[number] = rater.total((form_bag(self.notes.forms[number]), new))
            self._records = list(records)
        vectors, plain = self._vectors.copy(), self._plain[target.kind]
        for number, cue in self._cues(target, room).items():
            vectors[number] += rater.embed(cue)
        forms = np.concatenate([vectors[plain], *[vectors[self._paired]] * len(tools)])
        for index, choice in self._tried(target, tools):
            forms[index] += rater.embed(self._history(choice, room))
        held = [rater.zero, *(rater.total(self._tool_bags(tool, target)) for tool in tools)]
        each_tool = np.repeat(held, [len(plain), *[len(self._paired)] * len(tools)], axis=0)
        return utility(rater(forms, rater.total(self._target_bags(target, room)), each_tool))

    def _tried(self, target: Target, tools: list[Target]) -> list[tuple[int, Choice]]:
        first, size = len(self._plain[target.kind]), len(self._paired)
        starts = {None: 0} | {tool: first + size * at for at, tool in enumerate(tools)}
        return [
            (starts[tool] + self._places.get(form, 0), Choice(target, form, tool))
            for form, tool in target.tries
            if tool in starts
        ]

    def _cues(self, target: Target, room: Room) -> dict[int, Bag]:
        """The forms whose verbs the story itself has used: of this target, here, or anywhere."""
        cues: dict[int, Bag] = {}
        if target.kind != "exit":
            for place, words in (
                ("anywhere", self.notes.heard if target.kind == "room" else frozenset[str]()),
                ("here", words_in(room.text)),
                ("here", words_in(room.refusals)),
                ("of it", words_in(target.text)),
            ):
                for verb in self._verbs.intersection(words):
                    cues |= dict.fromkeys(self._by_verb[verb], (f"verb used {place}",))
        return cues

    def _history(self, choice: Choice, room: Room) -> Bag:
        if not (last := choice.target.tries.get(choice[1:])):
            return ()
        changed = "elsewhere" if last.room != room.number else last.changes != room.changes
        return (
            f"tried {choice.target.kind} {last.worked} {changed}",
            f"tried {bucket(last.times)} times",
            f"progress since {bucket(self.notes.progress - last.progress)}",
        )

    def _target_bags(self, target: Target, room: Room) -> tuple[Bag, ...]:
        kind, notes, named = target.kind, self.notes, target.noun in words_in(room.refusals)
        flags = [
            f"{kind} {target.where} dark {room.dark}",
            f"{kind} news {bucket(target.news)} of {bucket(len(target.tries))}",
            f"{kind} in a refusal {named}",
        ]
        if kind == "thing":
            texts = target.name, target.context, target.description, target.taking
            flags.append(
                f"seated {bool(POSTURE.search(room.text[:70]))} {target.noun in room.text[:50]}"
            )
        elif kind == "room":
            texts = (), text_bag("room", room.text, 30), target.description, ()
            flags.append(f"room seated {bool(POSTURE.search(room.text[:70]))}")
            flags.append(f"things {bucket(sum(each.where == 'seen' for each in room.things))}")
            flags.append(f"untaken {bucket(sum(not each.taking for each in room.things))}")
        else:
            texts = target.name, target.context, text_bag("from", room.text, 8), ()
            said, listed = bool(target.context), words_in(room.refusals) & room.exits.keys()
            others = sum(bool(each.context) for each in room.exits.values())
            luck = bucket(notes.unmentioned[True]), bucket(notes.unmentioned[False] // 4)
            flags += [
                f"named {said} of {bucket(others)}",
                f"named {said} ways {bucket(len(room.ways))}",
                f"named {said} luck {luck}",
                f"listed {named} of {bucket(len(listed))}",
                f"blocked {target.noun in room.blocked}",
            ]
        return *texts, target.reply, tuple(flags)

    def _tool_bags(self, tool: Target, target: Target) -> tuple[Bag, ...]:
        links = (
            f"tool named {tool.noun in words_in(target.text)}",
            f"tool names {target.noun in words_in(tool.text)}",
            f"tool alike {bool(tool.adjective) and tool.adjective == target.adjective}",
        )
        return tool.name, tool.description, links


class ListedCandidates(Candidates):
    """A baseline with no network: the named exits, and then the forms in their listed order."""

    def _utilities(self, target: Target, room: Room, tools: list[Target]) -> np.ndarray:
        ranks = np.array([*self._plain[target.kind], *self._paired * len(tools)], np.float32)
        utilities = 1 / (1 + ranks) if target.kind != "exit" or target.context else ranks + 0.22
        utilities[len(self._plain[target.kind]) :] /= max(len(tools), 1)
        for index, choice in self._tried(target, tools):
            changed = target.tries[choice[1:]].changes != room.changes
            utilities[index] *= 0.2 if changed and target.kind == "exit" else 0.001
        return utilities
