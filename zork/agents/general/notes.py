"""Scripted: what the agent remembers of an episode. It is gathered from the text alone."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from zork.agents.general.atlas import Atlas, Room, Target, Try
from zork.agents.general.features import Bag, bucket, context_bag, form_bag, name_bag, text_bag
from zork.agents.general.lexicon import TOKEN, Form, Lexicon, Mention
from zork.agents.general.rater import Outcome, Rater

GO = Form("OBJ", "go OBJ")
WHICH = re.compile(r"\b(which|who)\b.* do you mean", re.IGNORECASE)
MOST_THINGS, MOST_HELD = 40, 24
STOCK_LENGTH = 60
"""A reply that is longer than this is seldom the library's."""


class Choice(NamedTuple):
    target: Target
    form: int
    tool: Target | None


def reply_bags(reply: str) -> tuple[Bag, ...]:
    """A reply as the target of its own command, from which the network reads what happened."""
    return ("reply",), text_bag("said", reply, 12)


class Notes:
    """The map, the things, and the replies that each form of command has had."""

    def __init__(self, lexicon: Lexicon, rater: Rater) -> None:
        self.lexicon, self.rater, self.atlas = lexicon, rater, Atlas()
        self.forms = [GO, *lexicon.forms]
        self.held: list[Target] = []
        self._left: dict[Target, Room] = {}
        """Where things have left the player's hands."""
        self.inventory, self.score = "", 0
        self.progress = 0
        """How many commands have changed something, anywhere."""
        self.heard: set[str] = set()
        """The story's words so far."""
        self.records: list[Bag] = [("unused",)] * len(self.forms)
        """How each form has fared in this episode."""
        self.unmentioned: Counter[bool] = Counter()
        """How exits that no description named have fared."""
        self._tallies: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self.gists: defaultdict[tuple[str, ...], set[int]] = defaultdict(set)

    def observe(
        self, command: str, choice: Choice | None, response: str, look: str, held: str, score: int
    ) -> None:
        """Take in a turn. ``choice`` is the command, if it was one of the candidates."""
        before, paid = self.atlas.here, score > self.score
        moved = self.atlas.update(command, response, look)
        room, self.score = self.atlas.here, score
        took = held != self.inventory
        worked = took or paid or (not moved and look != room.text)
        missed = False
        if choice and choice.target.kind != "exit" and not (worked or moved):
            read = self._read(self.forms[choice.form], response)
            worked, missed = bool(read[Outcome.WORKS] > 0.5), bool(read[Outcome.MISSES] > 0.5)
        if worked and not moved:
            self.atlas.changed()
        self.progress += worked
        if took or look != room.text:
            self._see(room, look, held)
        if not moved:
            self._hear(room, response, choice)
        if choice:
            self._note(choice, before, response, worked=worked or moved, paid=paid, moved=moved)
            if missed and not (choice.tool or choice.target in self.held or WHICH.search(response)):
                self._miss(before, choice.target)
        self.heard.update(re.findall("[a-z]+", response.lower()))

    def _read(self, form: Form, response: str) -> np.ndarray:
        """What the network makes of a reply."""
        rater = self.rater
        forms, target = rater.embed(form_bag(form))[None], rater.total(reply_bags(response))
        return rater(forms, target, np.zeros_like(forms))[0]

    def _see(self, room: Room, look: str, inventory: str) -> None:
        """Bring the things up to date with the surroundings and the inventory."""
        room.text, self.inventory, dropped = look, inventory, self.held
        self.held = []
        for mention in self.lexicon.mentions(inventory)[:MOST_HELD]:
            if mention.words[mention.at + 1 :][:1] == (":",):
                continue
            thing = _find(mention, [*self.held, *dropped, *room.things])
            thing = thing or _find(mention, list(self._left)) or _thing(mention)
            if thing not in self.held:
                self.held.append(thing)
                _mentioned(thing, mention, "held")
        for thing in self.held:
            if (place := self._left.pop(thing, room)) is not room:
                place.things.remove(thing)
        self._left |= {each: room for each in dropped if each not in self.held}
        room.things = [each for each in dropped + room.things if each not in self.held]
        seen: list[Target] = []
        heading, _, body = look.strip().partition("\n")
        # Things are listed after the description, and the last mention tells most.
        for mention in reversed(
            self.lexicon.mentions(body if len(heading) < 50 and body else look)
        ):
            if (found := self._thing_here(room, mention)) and found not in (*seen, *self.held):
                seen.append(found)
                _mentioned(found, mention, "seen")
        for thing in room.things:
            if thing not in seen and thing.where != "heard":
                thing.where, thing.ratings = "gone", None
        nouns = Counter(thing.noun for thing in room.things + self.held)
        for thing in room.things + self.held:
            thing.ambiguous |= nouns[thing.noun] > 1
        self._see_exits(room, body or look)

    def _see_exits(self, room: Room, text: str) -> None:
        words = tuple(TOKEN.findall(re.sub(r"(?i)(north|south)[- ](east|west)", r"\1\2", text)))
        stems = [re.sub("(wards?|ern|erly|stairs|side)$", "", word.lower()) for word in words]
        for direction in self.lexicon.directions:
            way = room.exits.setdefault(direction, Target("exit", direction))
            at = stems.index(direction) if direction in stems else None
            context = () if at is None else context_bag(words, at)[:-3]
            if not way.name or context != way.context:
                way.name, way.context, way.ratings = (f"direction:{direction}",), context, None
        room.itself.ratings = None

    def _thing_here(self, room: Room, mention: Mention) -> Target | None:
        thing = _find(mention, room.things + self.held)
        if not thing and len(room.things) < MOST_THINGS:
            room.things.append(thing := _thing(mention))
        return thing

    def _hear(self, room: Room, response: str, choice: Choice | None) -> None:
        """A reply may name more things, as may the list that ``take all`` prints."""
        if self.lexicon.gist(response) in self.gists and len(response) < STOCK_LENGTH:
            return
        for mention in self.lexicon.mentions(response):
            thing = self._thing_here(room, mention)
            if not thing:
                continue
            if thing.missing and not (choice and choice.target is thing):
                _mentioned(thing, mention, thing.where)
            after = mention.words[mention.at + 1 :]
            if after[:1] == (":",) and choice and choice.target.kind == "room":
                reply = " ".join(after[1:]).replace(" ' ", "'")
                thing.taking, thing.ratings = text_bag("take", reply, 8), None
            if WHICH.search(response):
                thing.ambiguous, thing.ratings = True, None

    def _note(
        self, choice: Choice, room: Room, response: str, *, worked: bool, paid: bool, moved: bool
    ) -> None:
        target, form = choice.target, self.forms[choice.form]
        gist, last = self.lexicon.gist(response), target.tries.get(choice[1:])
        target.ratings = None
        if WHICH.search(response) and target.noun in response and target.reply != ("asked",):
            target.reply = ("asked",)  # It has a longer name now, and is tried again.
            return
        is_news = gist not in self.gists
        self.gists[gist].add(choice.form)
        times = last.times + 1 if last else 1
        target.tries[choice[1:]] = Try(times, worked, room.number, room.changes, self.progress)
        if target.kind == "exit" and not last and not target.context:
            self.unmentioned[moved] += 1
        if moved:
            target.reply = ("moved",)
        else:
            stock = f"stock {bucket(len(self.gists[gist]) - 1)} {is_news} {worked}"
            target.reply = (f"after:{form.canonical}", stock, *text_bag("then", response, 10))
            target.news += is_news
            target.text += f"\n{response}" * is_news
            if form.canonical == "examine OBJ":
                target.description = text_bag("is", response, 24)
                twins = [e for e in room.things + self.held if e.description == target.description]
                target.missing = len(twins) > 1 and len(response) > STOCK_LENGTH  # A synonym.
            elif form.canonical == "take OBJ":
                target.taking = text_bag("take", response, 8)
            elif target.kind == "exit":
                self._refused(room, response, is_news=is_news)
        tally = self._tallies[choice.form]
        tally.update(tried=1, worked=worked, news=is_news, paid=paid)
        self.records[choice.form] = (
            f"worked {bucket(tally['worked'])} of {bucket(tally['tried'])}",
            f"news {bucket(tally['news'])} of {bucket(tally['tried'])}",
            f"paid {bucket(tally['paid'])}",
        )

    def _refused(self, room: Room, response: str, *, is_news: bool) -> None:
        if response not in room.refusals:
            room.refusals += f"\n{response}"
            if is_news or not room.itself.description:
                room.itself.description = text_bag("refusal", response, 10)
            for target in (room.itself, *room.exits.values(), *room.things):
                target.ratings = None

    def _miss(self, room: Room, thing: Target) -> None:
        """A noun that the story does not know here may have been a verb after the real one."""
        thing.missing = thing.kind == "thing"
        for mention in self.lexicon.mentions(room.text):
            if mention.noun == thing.noun and self.lexicon.mentions(mention.adjective):
                earlier = Mention(mention.adjective, "", mention.words, mention.at - 1)
                self._thing_here(room, earlier)


def _thing(mention: Mention) -> Target:
    thing = Target("thing", mention.noun, mention.adjective, name_bag(mention))
    _mentioned(thing, mention, "heard")
    return thing


def _mentioned(thing: Target, mention: Mention, where: str) -> None:
    context = context_bag(mention.words, mention.at)
    if (context, where) != (thing.context, thing.where):
        thing.context, thing.where, thing.ratings = context, where, None
        thing.adjective, thing.missing = thing.adjective or mention.adjective, False
        thing.text += " " + " ".join(mention.words[max(mention.at - 8, 0) : mention.at + 8])


def _find(mention: Mention, things: list[Target]) -> Target | None:
    """The thing of that name. A missing adjective fits any."""
    named = [thing for thing in things if thing.noun == mention.noun]
    exact = [thing for thing in named if thing.adjective == mention.adjective]
    loose = [thing for thing in named if not (thing.adjective and mention.adjective)]
    return next(iter(exact + loose), None)
