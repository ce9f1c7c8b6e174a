"""What is measured before the search: the player, the nouns, and what usually happens.

Sample objects are put beside the player and tried with every template. Nothing that they do is
kept but which replies are common, and which variables almost any command changes.
"""

import random
from collections import Counter, defaultdict

from shared.errors import UserError
from zork.agents.explorer.reader import FUNCTION_WORDS
from zork.agents.explorer.world import World
from zork.language.templates import DIRECTIONS, Template
from zork.story.grammar import Dictionary
from zork.story.interpreter import is_allowed

SAMPLES = 32
COMMON_SHARE = 0.14
FEWEST_CAUSES = 4
IDLE_TURNS = 20
INFORM_TEMPORARIES = 7
"""The compiler keeps the last globals for itself."""
NULL = "look"
"""A command that takes a turn and does nothing."""


class Survey:
    def __init__(self, world: World, dictionary: Dictionary, templates: list[Template]) -> None:
        self.world, self.dictionary, self.rng = world, dictionary, random.Random(0)
        self.stems: dict[int, set[str]] = {}
        """The words of each object's name."""
        self.nouns = self._name_objects()
        world.player, world.outside = self._find_player()
        self.nouns.pop(world.player, None)
        world.load(world.opening)
        self.room = world.value(-world.player)
        self.common: set[tuple[str, int]] = set()
        """Templates, and the signatures of their usual replies."""
        self.volatile = {8 * world.score_address}
        self.absent: set[int] = set()
        """The signatures of replies about something that is not here."""
        self.plain = 0
        """An object about which the story has little to say."""
        self._sample(templates)
        self._find_scratch()

    def _name_objects(self) -> dict[int, str]:
        """For each object, the least ambiguous words by which the parser knows it."""
        objects, dictionary = self.world.objects, self.dictionary
        stems = {
            entry.address: stem
            for stem, entry in dictionary.entries.items()
            if entry.noun and stem.isalnum() and stem not in DIRECTIONS and is_allowed(stem)
            if not (dictionary.inform and FUNCTION_WORDS.fullmatch(stem))
        }
        self.all_stems = set(stems.values())
        for number in self.world.numbers:
            self.stems[number] = {stems[at] for at in objects.property_words(number) & stems.keys()}
            if dictionary.inform and not self.stems[number]:  # Its own code may read its name.
                shown = map(dictionary.stem, objects.name(number).lower().split())
                self.stems[number] = self.all_stems.intersection(shown)
        shared = Counter(stem for each in self.stems.values() for stem in each)
        nouns = {}
        for number, own in self.stems.items():
            name = objects.name(number).lower().split()
            printed = [word for word in name if dictionary.stem(word) in own]
            if not (choices := printed[::-1] or sorted(own)):
                continue
            noun = min(choices, key=lambda word: shared[dictionary.stem(word)] > 1)
            if shared[dictionary.stem(noun)] > 1:
                before = name[: name.index(noun)] if noun in name else []
                known = [dictionary.entries.get(dictionary.stem(word)) for word in before]
                qualities = [
                    word
                    for word, entry in zip(before, known, strict=True)
                    if entry and entry.adjective and (entry.stem in own or not dictionary.inform)
                ]
                unique = sorted(stem for stem in own if shared[stem] == 1)
                if qualities or dictionary.inform:
                    noun = " ".join([*(qualities[-2:] or unique[:1]), noun])
                else:
                    noun = [*unique, noun][0]
            if is_allowed(noun):
                nouns[number] = noun
        return nouns

    def _find_player(self) -> tuple[int, int]:
        """The object whose contents the inventory lists, and the one that holds the rooms."""
        world = self.world
        world.load(world.opening)
        values = [world.value(variable) for variable in world.global_variables]
        usual, candidates = len(world.ask("inventory")), []
        samples = self.rng.sample(sorted(self.nouns), min(len(self.nouns), 12))
        for number in sorted({each for each in values if each in world.numbers}):
            world.load(world.opening)
            if depth := len(world.ancestors(number)) - 1:
                world.load(world.opening, [(-each, number) for each in samples if each != number])
                candidates.append((len(world.ask("inventory")) - usual, -depth, number))
        most = max(candidates, default=[0])[0]
        if most <= 0:
            raise UserError("the explorer cannot find this story's player; try --agent ddqn")
        _, player = max(each[1:] for each in candidates if 2 * each[0] >= most)
        world.load(world.opening)
        in_room = values[0] in world.ancestors(player)[1:]
        return player, world.value(-values[0]) if in_room else 0

    def _sample(self, templates: list[Template]) -> None:
        world, machine, nouns = self.world, self.world.machine, self.nouns
        causes: defaultdict[int, set[object]] = defaultdict(set)

        def signature(command: str, facts: list[tuple[int, int]], cause: object) -> int:
            world.load(world.opening, facts)
            before = machine.save()
            world.send(command)
            for variable, _ in [] if world.ending else world.changes(before):
                if world.owner(variable) in (0, world.player):
                    causes[variable].add(cause)
            return machine.signature

        world.load(world.opening)
        around = world.ancestors(world.player)
        shuffled = self.rng.sample(sorted(nouns), len(nouns))
        shuffled = [each for each in shuffled if each not in around]
        shuffled.sort(key=lambda each: world.value(-each) in (0, world.outside))  # Rooms go last.
        away = Counter(signature(f"examine {nouns[each]}", [], each) for each in shuffled[:SAMPLES])
        self.absent = {each for each, _ in away.most_common(1)}
        samples = []
        for number in shuffled:
            here = [(-number, self.room)]
            if signature(f"examine {nouns[number]}", here, number) not in self.absent:
                samples.append(number)
            if len(samples) == SAMPLES:
                break

        ordinary: Counter[int] = Counter()
        for template in templates:
            if not template.held:
                signature(template.text, [], template.text)
                continue
            replies = []
            for index, number in enumerate(samples):
                other, parent = samples[index - 1], world.player if index % 2 else self.room
                facts = [(-other, world.player), (-number, parent)]
                command = template.fill(nouns[number], nouns[other])
                replies.append(signature(command, facts, number))
            least = max(COMMON_SHARE * len(samples), 3)
            common = {reply for reply, count in Counter(replies).items() if count >= least}
            self.common |= {(template.text, reply) for reply in common}
            ordinary.update(n for n, reply in zip(samples, replies, strict=True) if reply in common)
        for number in samples:
            signature(f"take {nouns[number]}", [(-number, self.room)], number)
            ordinary[number] += len(templates) * (world.value(-number) == world.player)
        self.plain = max(ordinary, key=ordinary.__getitem__, default=0)

        self.volatile |= {variable for variable, by in causes.items() if len(by) >= FEWEST_CAUSES}
        world.load(world.opening)
        variables, used = world.global_variables, machine.boards["globals_used"][0]
        self.volatile |= {each for each in variables if world.value(each) == self.room}
        # Infocom's tables begin where its last global ends, and a global points to the first.
        tables = [8 * world.value(each) for each in variables]
        end = min(
            (each for each in tables if each >= variables.start + 16 * used), default=variables.stop
        )
        self.volatile |= {each for each in variables if each >= end}
        self.volatile |= set(variables[-INFORM_TEMPORARIES:] if self.dictionary.inform else ())
        restless: Counter[int] = Counter()
        for _ in range(IDLE_TURNS):
            before = machine.save()
            world.send(NULL)
            restless.update(variable for variable, _ in world.changes(before))
        self.volatile |= {variable for variable, count in restless.items() if count >= 5}

    def _find_scratch(self) -> None:
        """A variable holds nothing if a plain command leaves it the same, whatever it held."""
        world, plain = self.world, self.plain
        here = [(-plain, self.room)] if plain else []
        noun = self.nouns.get(plain, "me")
        used = world.global_variables[: world.machine.boards["globals_used"][0]]
        commands = NULL, "inventory", f"examine the {noun}", f"put {noun} in me", "take all"
        for command in commands:
            world.load(world.opening, here)
            world.send(command)
            after = world.machine.save()
            attributes = world.attributes(plain) if plain and command == NULL else range(0)
            for variable in {*used, *attributes} - self.volatile:
                world.load(world.opening, here)
                world.assign(variable, world.value(variable) ^ 1)
                world.send(command)
                if world.ending or world.value(variable) != world.value_in(after, variable):
                    continue
                if variable in attributes:
                    bit = variable - attributes.start
                    self.volatile |= {world.attributes(each)[bit] for each in world.numbers}
                self.volatile.add(variable)
