"""The search for operators, in a relaxed game: any fact that has been brought about may be had.

This part chooses the commands. Each noun is tried with every template. Of two objects, one is at
first a plain one, and only a noun that then draws an unusual reply is paired with all the others.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from zork.agents.explorer.discovery import Discovery
from zork.agents.explorer.model import MOST_TRIES, MOST_WAITS, ROOM, Fact, Operator
from zork.agents.explorer.prober import Context, Prober, Trial, Urgency
from zork.agents.explorer.reader import FUNCTION_WORDS, words
from zork.agents.explorer.survey import NULL
from zork.language.templates import DIRECTIONS, Template
from zork.story.interpreter import is_allowed

COMMON_TEMPLATES = 24
STOCK_REPLIES = 5
"""A reply that one noun draws this often is not unusual."""


class Noun(NamedTuple):
    phrase: str
    named: tuple[int, ...]
    """Its object. A word of a description may have none."""
    context: Context
    facts: tuple[Fact, ...] = ()
    """What puts it in the player's hands, as it is here. Scenery has none."""


class Slot(NamedTuple):
    """A noun in one gap of a template, and the unusual reply that it drew there."""

    template: Template
    gap: int
    noun: Noun
    reply: int
    promising: bool
    """Whether it took a new branch, or the template is common or has been fruitful."""


class Search(Prober):
    def __init__(self, discovery: Discovery, templates: list[Template], share: slice) -> None:
        """With several workers, each has a share of the templates."""
        super().__init__(discovery)
        basic, single, double = ([t for t in templates if len(t.held) == n] for n in range(3))
        self.moves = [each.text for each in basic if each.text in DIRECTIONS]
        basic = [each for each in basic if not each.text.startswith("inventory")]
        self.basic = [each.text for each in basic if each.text not in (*DIRECTIONS, NULL)][share]
        self.single, self.double = single[share], double[share]
        self.common = len(range(COMMON_TEMPLATES)[share])
        self.contexts: dict[int, Context] = {}
        """The first state in each place."""
        self.things: dict[int, Noun] = {}
        self.scenery: list[Noun] = []
        self.slots: list[Slot] = []
        self.fixed: list[Operator] = []
        """Those that change something, and are tied to a place."""
        self.fruitful: set[str] = set()
        """The verbs that have done something with two objects."""
        self.unusual: defaultdict[str, dict[str, Trial]] = defaultdict(dict)
        """For each noun, the commands that drew an unusual reply."""
        self.roaming: list[tuple[Trial, int]] = []
        """Those with a carried thing, and their replies. They are tried in every place."""
        self.promising: list[tuple[Trial, int]] = []
        """Those of them that took a new branch, and are tried sooner."""
        self.world.load(self.world.opening)
        self.model.start = self.world.place
        if self.model.start not in self.model.places:
            self.describer.add_place(self.world.opening)
        self.later(Urgency.MOVES, self.visit, self.world.opening)

    def adopt(self, operators: Sequence[Operator]) -> None:
        """Go on from operators that another worker or an earlier search found."""
        for operator in operators:
            self.discovery.note(operator)
            self.later(Urgency.MOVES, self._replay, operator)

    def _replay(self, operator: Operator) -> None:
        if self.discovery.learner.works(operator, self.world.unpack(operator.witness)):
            self.discovery.found.append((operator, self.machine.save()))

    def follow(self, state: bytes, commands: Sequence[str]) -> None:
        """Learn from the first command of a game, and soon from the others."""
        world, survey = self.world, self.survey
        world.load(state)
        if commands and world.place in self.model.places:
            stems = {survey.dictionary.stem(word) for word in commands[0].split()[1:]}
            near = [each for each in world.contents(world.place & ROOM) if each in survey.nouns]
            named = tuple(each for each in near if stems & survey.stems[each])
            self.attempt(Trial(self.context(state, ()), (), commands[0], commands[0], named))
        if commands[1:]:
            world.load(state)
            world.send(commands[0])
            self.later(Urgency.TAKING, self.follow, self.machine.save(), commands[1:])

    def follow_up(self, operator: Operator, after: bytes) -> None:
        super().follow_up(operator, after)
        if self.describer.test_light(operator):
            for place, context in list(self.contexts.items()):
                if not self.model.places[place].heading:
                    del self.contexts[place]
                    self.later(Urgency.MOVES, self.visit, self.describer.add_place(context.state))
        if operator.needs and not operator.to and operator.command.count(" ") > 2:
            self.fruitful.add(operator.command.split()[0])
        for place, context in self.contexts.items():  # It may do more from inside a vehicle.
            if place > ROOM and place & ROOM == operator.place and not operator.to:
                trial = Trial(context, operator.needs, "OBJ", operator.command)
                self.later(Urgency.RETRIES, self.attempt, trial)
        if operator.place and operator.goal and not (operator.takes or operator.into):
            self.later(Urgency.RETRIES, self.try_elsewhere, [operator], list(self.scenery))
            self.fixed.append(operator)
        if operator.to:
            self.later(Urgency.MOVES, self.visit, after)
        elif operator.takes:
            self.later(Urgency.TAKING, self.look_around, self.context(after, operator.goal))
        elif not operator.wins and (not operator.into or operator.points or operator.effects[2:]):
            self.later(Urgency.COMMON, self.revisit, after, operator.goal)
            if not operator.place:  # Where it was found may be too lively to look around in.
                self.world.load(self.world.opening, operator.needs + operator.effects)
                self.later(Urgency.COMMON, self.look_around, self.context(self.machine.save(), ()))
            if not operator.waits and not operator.spent:
                self.later(Urgency.NOUNS, self.discovery.consider_waiting, operator, after)

    def learn_from(self, state: bytes) -> None:
        """Go on from the end of a real game, which may hold facts that no search has seen."""
        self.world.load(state)
        if self.world.score > self.best_score:
            self.best_score = self.world.score
            for trial in self.endings:
                self.later(Urgency.RETRIES, self.end_again, trial)
        for fact in self.world.changes(self.world.opening):
            known = -fact[0] in self.model.things or self.model.index.achievers.get(fact)
            if not known and self.first("real", fact):
                self.later(Urgency.RETRIES, self.retry, Operator("", 0, effects=(fact,)), [fact])
        if self.world.place in self.model.places:
            self.later(Urgency.COMMON, self.revisit, state, ())

    def visit(self, state: bytes) -> None:
        """Begin on a place, if it is new."""
        self.world.load(state)
        if self.world.place in self.contexts or self.world.place not in self.model.places:
            return
        if self.model.places[self.world.place].dark and not self.describer.darkness:
            self.describer.add_place(state)  # Another search found it.
            self.world.load(state)
        world, lights = self.world, [each.thing for each in self.model.lights]
        carried = [each for each in world.children(world.player) if each not in lights]
        wounds = [v for v, _ in world.changes(world.opening) if world.concerns(v) == world.player]
        undone = [*wounds, *(-each for each in carried)]
        world.load(state, [(each, world.value_in(world.opening, each)) for each in undone])
        context = self.context(self.machine.save(), ())
        self.contexts[context.place] = context
        self.try_moves(context)
        self.later(Urgency.TAKING, self.look_around, context)
        self.later(Urgency.COMMON, self.drift, context)
        self.later(Urgency.NOUNS, self.try_basic, context)
        self.later(Urgency.ROAMING, self.roam, [context], list(self.promising))
        self.later(Urgency.REST, self.roam, [context], self.roaming)

    def revisit(self, state: bytes, origin: tuple[Fact, ...]) -> None:
        context = self.context(state, origin)
        self.attempt(Trial(context, (), NULL, NULL))
        if stirred := self.stirred:
            self.later(Urgency.NOUNS, self.try_basic, context)
        self.try_moves(context)
        self.look_around(context)
        for variable, holder in origin:  # Something has come to be inside a closed thing.
            if variable < 0 and holder and holder not in self.model.index.rooms:
                for attribute in self.world.attributes(holder):
                    if self.model.index.achievers.get((attribute, 1)):
                        self.world.load(context.state, [(attribute, 1)])
                        self.look_around(self.context(self.machine.save(), origin))
        self.later(Urgency.PAIRS if stirred else Urgency.REST, self.roam, [context], self.roaming)

    def try_moves(self, context: Context) -> None:
        world = self.world
        world.load(context.state)
        empty_handed = tuple((-thing, 0) for thing in world.children(world.player))
        for command in self.moves:
            self.attempt(trial := Trial(context, (), "", command))
            blocked = world.place == context.place or world.ending
            if empty_handed and blocked and self.first(context.place, self.machine.signature):
                self.attempt(trial._replace(facts=empty_handed))

    def drift(self, context: Context) -> None:
        """See whether waiting carries the player off, opens a way, or brings anything about."""
        world = self.world
        world.load(context.state)
        for turn in range(MOST_TRIES - 1):
            state = self.machine.save()
            world.send("wait")
            if world.place != context.place and turn < MOST_WAITS:
                self.attempt(Trial(context._replace(state=state), (), "wait", "wait"))
                return
            if world.place != context.place or world.ending:
                self.discovery.consider_persisting(context.state, context.place, "wait")
                return
        for command in self.moves:
            world.load(state)
            world.send(command)
            if world.place not in self.model.places:
                self.discovery.consider_persisting(context.state, context.place, command)
        idle = Operator(NULL, context.place, witness=world.pack(context.state))
        self.discovery.consider_waiting(idle, context.state)

    def try_basic(self, context: Context) -> None:
        replies: Counter[int] = Counter()
        for command in (NULL, *self.basic):
            stock = [reply for reply, count in replies.items() if count >= STOCK_REPLIES]
            usual = [*stock, self.usual.get(command, -1)]
            reply = self.attempt(Trial(context, (), command, command), usual)
            replies[reply] += 1
            if command != NULL:
                self.usual.setdefault(command, reply)

    def look_around(self, context: Context) -> None:
        """Find the nouns that are within reach, and try those that are new or have changed."""
        world, survey, room = self.world, self.survey, context.place & ROOM
        world.load(context.state)
        numbers = [each for each in world.contents(room) if each in survey.nouns]
        nouns = [Noun(survey.nouns[each], (each,), context) for each in numbers]
        stems = {stem for each in numbers for stem in survey.stems[each]}
        for word in dict.fromkeys(words(world.ask(NULL)).split()):
            stem = survey.dictionary.stem(word)
            if stem in survey.all_stems and stem not in stems and self.is_understood(word):
                nouns.append(Noun(word, (), context))
                stems.add(stem)
        for noun in nouns:
            world.load(context.state)
            looks = [world.looks(each) for each in noun.named]
            carried = [world.value(-each) == world.player for each in noun.named]
            world.send(f"examine {noun.phrase}")
            if self.machine.signature in survey.absent or self.is_passing(noun):
                continue
            identity = noun.named or noun.phrase
            own = [n for n in noun.named if world.value_in(world.opening, -n) == world.player]
            if noun.named and (own or not any(carried)) and noun.named[0] not in self.model.things:
                lying = tuple((-each, room) for each in own)
                self.attempt(Trial(context, lying, "take OBJ", f"take {noun.phrase}", noun.named))
                if self.model.index.takers.get(noun.named[0]):
                    continue  # It is tried once it is in hand.
            portable = noun.named and noun.named[0] in self.model.things
            if self.first(identity, *looks, 0 if portable else room):
                self.add_noun(noun, new=self.first(identity, room if noun.named else 0))
            elif not any(carried) or context.origin:
                self.later(Urgency.NOUNS, self.try_again, noun)

    def is_passing(self, noun: Noun) -> bool:
        """Whether it is a wanderer that is not to be found here by coming in."""
        world, place = self.world, noun.context.place
        if not noun.named or (variable := -noun.named[0]) not in self.model.ignored:
            return False
        way = next((each for each in self.model.operators.values() if each.to == place), None)
        if not way or not way.witness:
            return False
        home = [(variable, world.value_in(world.opening, variable))]
        self.discovery.learner.persist(world.unpack(way.witness), home, 1, way.place, way.command)
        return world.place == place and world.value(variable) != place & ROOM

    def is_understood(self, word: str) -> bool:
        """A word that the parser turns away draws the same reply with any verb."""
        if FUNCTION_WORDS.fullmatch(word) or not is_allowed(word):
            return False
        return self.world.ask(f"examine {word}") != self.world.ask(f"push {word}")

    def add_noun(self, noun: Noun, *, new: bool) -> None:
        world = self.world
        if noun.named and (number := noun.named[0]) in self.model.things:
            world.load(noun.context.state)
            own = [f for f in world.changes(world.opening) if f[0] > 0]
            own = [fact for fact in own if world.concerns(fact[0]) == number]
            taken = self.model.index.takers[number].effects
            own += [fact for fact in taken if fact[0] > 0 and world.concerns(fact[0]) == number]
            noun = noun._replace(facts=((-number, world.player), *dict(own[::-1]).items()))
            if new := number not in self.things:
                self.things[number] = noun
                self.pair_later(self.slots, [noun], Urgency.PARTNERS)
                self.drop_everywhere(noun)
        elif new:
            self.scenery.append(noun)
            self.later(Urgency.RETRIES, self.try_elsewhere, list(self.fixed), [noun])
            carried = [slot for slot in self.slots if self.is_carried(slot.noun)]
            self.pair_later(carried, [noun], Urgency.ROAMING)
        count, few = self.common, self.common // 3
        if not new:
            self.later(Urgency.COMMON, self.try_again, noun)
        for templates, urgent, patient in (
            (self.single[:count], Urgency.COMMON, Urgency.NOUNS),
            (self.double[:few], Urgency.NOUNS, Urgency.PAIRS),
            (self.single[count:], Urgency.NOUNS, Urgency.REST),
            (self.double[few:], Urgency.PAIRS, Urgency.REST),
        ):
            self.later(urgent if new else patient, self.probe, noun, templates)

    def drop_everywhere(self, noun: Noun) -> None:
        """A story may pay for what is left in one place, and say nothing unusual elsewhere."""
        trial = Trial(noun.context, noun.facts, "drop OBJ", f"drop {noun.phrase}", noun.named)
        self.promising.append(entry := (trial, self.attempt(trial)))
        self.later(Urgency.ROAMING, self.roam, [*self.contexts.values()], [entry])

    def try_elsewhere(self, operators: Sequence[Operator], nouns: Sequence[Noun]) -> None:
        """A door has two sides, and a rope two ends."""
        for operator, noun in itertools.product(operators, nouns):
            named = noun.named and f" {noun.phrase} " in f"{operator.command} "
            if named and not operator.spent and noun.context.place != operator.place:
                self.discovery.consider_moving(operator, noun.context.state, noun.context.place)

    def try_again(self, noun: Noun) -> None:
        """Give the commands that have drawn an unusual reply about a noun, in a new context."""
        for trial in list(self.unusual[noun.phrase].values()):
            self.attempt(trial._replace(context=noun.context, facts=noun.facts))

    def probe(self, noun: Noun, templates: Sequence[Template]) -> None:
        """Try a noun in each gap. What is unusual for a carried thing is tried with it put down."""
        replies: Counter[int] = Counter()
        plain = self.survey.plain
        partner = Noun(self.survey.nouns.get(plain, "me"), (plain,), noun.context)
        partner = partner._replace(facts=((-plain, self.world.player),) if plain else ())
        lying = noun._replace(facts=tuple((-n, noun.context.place & ROOM) for n in noun.named))
        where = noun.phrase, 0 if noun.facts or not noun.named else noun.context.place
        for template in templates:
            for gap in range(len(template.held)):
                for variant in (noun, lying)[: 1 + bool(noun.facts)]:
                    stock = [each for each, count in replies.items() if count >= STOCK_REPLIES]
                    trial = _trial(template, gap, variant, partner, noun.context)
                    reply = self.attempt(trial, stock, learn=len(template.held) == 1)
                    replies[reply] += variant is noun
                    verb = (*noun.named, template.text.split()[0])
                    related = len(template.held) == 2 and (self.stirred or verb in self.stirring)
                    if not (self.missed or related) or not self.first(template, gap, where, reply):
                        break
                    if len(template.held) == 2:
                        promising = related or template in self.double[: self.common // 3]
                        promising |= not noun.facts and verb[-1] in self.fruitful
                        self.add_slot(Slot(template, gap, variant, reply, promising))
                        continue
                    self.unusual[noun.phrase][trial.command] = trial
                    if noun.facts and variant is noun:
                        self.roaming.append((trial, reply))
                        self.promising += [(trial, reply)] * self.stirred
                        urgency = Urgency.ROAMING if self.stirred else Urgency.REST
                        self.later(urgency, self.roam, [*self.contexts.values()], [(trial, reply)])

    def add_slot(self, slot: Slot) -> None:
        self.pair_later([slot], list(self.things.values()), Urgency.PARTNERS)
        if self.is_carried(slot.noun):
            self.pair_later([slot], list(self.scenery), Urgency.ROAMING)
        self.slots.append(slot)

    def is_carried(self, noun: Noun) -> bool:
        return bool(noun.facts) and noun.facts[0][1] == self.world.player

    def pair_later(self, slots: Sequence[Slot], partners: Sequence[Noun], urgency: Urgency) -> None:
        self.later(urgency, self.pair, [each for each in slots if each.promising], partners)
        patient = Urgency.LONG_SHOTS if urgency == Urgency.PARTNERS else Urgency.REST
        self.later(patient, self.pair, [each for each in slots if not each.promising], partners)

    def pair(self, slots: Sequence[Slot], partners: Sequence[Noun]) -> None:
        for template, gap, noun, usual, promising in slots:
            replies = Counter({usual: STOCK_REPLIES})
            for partner in partners:
                if partner.phrase != noun.phrase:
                    context = noun.context if partner.facts else partner.context
                    stock = [each for each, count in replies.items() if count >= 2]
                    trial = _trial(template, gap, noun, partner, context)
                    replies[reply := self.attempt(trial, stock, keep=False)] += 1
                    odd = promising and self.missed and not self.stirred
                    if odd and self.first("pair", template, gap, noun.phrase, reply):
                        self.attempt(trial, stock, luck=False)

    def roam(self, contexts: Sequence[Context], trials: Sequence[tuple[Trial, int]]) -> None:
        for context in contexts:
            replies: Counter[int] = Counter()
            for trial, usual in list(trials):
                stock = [each for each, count in replies.items() if count >= 2]
                moved = trial._replace(context=context)
                replies[self.attempt(moved, [usual, *stock], keep=False)] += 1


def _trial(template: Template, gap: int, noun: Noun, partner: Noun, context: Context) -> Trial:
    nouns = [noun] if len(template.held) == 1 else [partner, noun] if gap else [noun, partner]
    facts = tuple(fact for each in nouns for fact in each.facts)
    command = template.fill(*(each.phrase for each in nouns))
    return Trial(context, facts, template.text, command, sum((each.named for each in nouns), ()))
