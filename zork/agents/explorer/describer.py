"""Adds places, things and lights to the model, with the text by which the policy will know them."""

from zork.agents.explorer.model import ROOM, Fact, Light, Operator, Place, Thing
from zork.agents.explorer.operators import OperatorLearner
from zork.agents.explorer.reader import describe, is_dark, words
from zork.agents.explorer.survey import NULL, Survey

LONGEST_LIFE = 600
MOST_ALIKE = 3
"""Of things with the same name, such as coins, no more are looked into."""


class Describer:
    def __init__(self, learner: OperatorLearner, survey: Survey) -> None:
        self.learner, self.survey, self.model = learner, survey, learner.model
        self.world, self.machine = learner.world, learner.machine
        self.darkness = b""
        """A state in which nothing can be seen."""

    def add_thing(self, thing: int, after: bytes) -> None:
        world, noun = self.world, self.survey.nouns[thing]
        world.load(after, [(-each, 0) for each in self._carried(after) if each != thing])
        listed, name = f" {words(world.ask('inventory'))} ", words(world.objects.name(thing))
        whole = [word for word in listed.split() if word.startswith(noun.split()[-1])]
        label = name if name and f" {name} " in listed else [*whole, noun][0]
        self.model.things[thing] = Thing(noun, label)
        self.model.opening |= {-n: world.value_in(world.opening, -n) for n in world.numbers}
        alike = {n for n, own in self.survey.stems.items() if own == self.survey.stems[thing]}
        if len(alike & self.model.things.keys()) == MOST_ALIKE:
            rest = alike - self.model.things.keys()
            self.learner.ignore([v for n in rest for v in (-n, *world.attributes(n))])

    def _carried(self, state: bytes) -> list[int]:
        self.world.load(state)
        return self.world.children(self.world.player)

    def add_place(self, state: bytes) -> bytes:
        """Describe the place where the player is. Returns the state, with a light if need be."""
        world, model = self.world, self.model
        carried, place = self._carried(state), world.place
        world.load(state, [(-thing, 0) for thing in carried])
        dark = self._is_dark()
        if dark and not self.darkness:
            self.darkness = self.machine.save()
            for operator in list(model.operators.values()):
                self.test_light(operator)
        state = self.lighten(state)
        world.load(state)
        heading, sentences = describe(world.ask(NULL))
        lying = [each for each in world.contents(place & ROOM) if each not in carried]
        loose = [each for each in lying if each in model.things or self.can_take(state, each)]
        world.load(state, [(-each, 0) for each in loose if each != place >> 16])
        bare = world.ask(NULL)
        scenery = sentences if is_dark(bare) else describe(bare)[1]
        name = world.objects.name(place & ROOM)
        name = heading.title() if name.startswith("(") or not name else name
        world.load(state)
        unseen = dark and is_dark(world.ask(NULL))
        model.places[place] = Place(name, "" if unseen else heading, tuple(scenery), dark)
        return state

    def can_take(self, state: bytes, number: int) -> bool:
        if noun := self.survey.nouns.get(number):
            self.world.load(state)
            self.world.send(f"take {noun}")
        return bool(noun) and self.world.value(-number) == self.world.player

    def _is_dark(self) -> bool:
        """A story may go on believing in a light for one turn after it is gone."""
        self.world.send(NULL)
        return is_dark(self.world.ask(NULL))

    def lighten(self, state: bytes) -> bytes:
        """A state in which the player can see, if there is a way to."""
        world = self.world
        world.load(state)
        if is_dark(world.ask(NULL)):
            for light in sorted(self.model.lights, key=lambda light: -light.life):
                world.load(state, [(-light.thing, world.player), *light.facts])
                if not self._is_dark() and not world.ending:
                    return self.machine.save()
        return state

    def test_light(self, operator: Operator) -> bool:
        """See whether an operator leaves the player with a light that was not known."""
        world, model = self.world, self.model
        owners = {world.owner(variable) for variable, _ in operator.effects} & model.things.keys()
        for thing in sorted(owners - {each.thing for each in model.lights}) * bool(self.darkness):
            hold = (-thing, world.player)
            facts = [f for f in operator.effects if f[0] > 0 and world.owner(f[0]) == thing]
            world.load(self.darkness, [hold, *facts])
            if self._is_dark():
                continue
            for fact in list(facts):
                world.load(self.darkness, [hold, *(each for each in facts if each != fact)])
                if not self._is_dark():
                    facts.remove(fact)
            model.lights.append(Light(thing, tuple(facts), self._life(operator, thing, facts)))
            return True
        return False

    def _life(self, operator: Operator, thing: int, facts: list[Fact]) -> int:
        """For how many turns the thing keeps its attributes."""
        world = self.world
        world.load(world.unpack(operator.witness))
        world.send(operator.command)
        world.send(NULL)
        shining = [(each, 1) for each in world.attributes(thing) if world.value(each)]
        shining = [fact for fact in shining if fact[0] not in self.model.ignored]
        for turn in range(LONGEST_LIFE):
            state = self.machine.save()
            world.send(NULL)
            if world.ending or world.value(-thing) != world.player:
                if world.ending or world.value(-thing):
                    world.load(state, seed=self.learner.seed())
                    continue
                return turn
            if not world.holds(facts or shining):
                return turn
        return LONGEST_LIFE
