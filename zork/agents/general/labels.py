"""Training only: a story in our own Z-machine, where any command can be tried and taken back.

What a command did is read from the score, the object table, and a ``look`` and an ``inventory``.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from zork.agents.explorer.world import World
from zork.agents.general.agent import GeneralAgent
from zork.agents.general.atlas import identity, is_dark
from zork.agents.general.features import Bag
from zork.agents.general.lexicon import UNDOING, Form, Lexicon
from zork.agents.general.notes import GO
from zork.agents.general.rater import Outcome
from zork.story.files import Story

DEAD = re.compile(r"\b[Yy]ou('re| are) dead|reincarnat|another game\?")
"""A death in a story that prints no banner for it."""
PLAYER = re.compile(r"^\(?(self ?obj|yourself|you$|player|adventurer|me$)", re.IGNORECASE)
SHORTEST_DESCRIPTION = 30
MISS_FORMS = 4
WAY_OUT = re.compile(r"north|south|east|west|exit|stair|door|\bYou are (in|on|at|standing)\b")
"""Tells a room's description from that of a thing that is offstage."""


class Probe(NamedTuple):
    outcomes: int
    """A bit for each ``Outcome`` that came about."""
    reply: str
    gist: Bag


class Sandbox:
    """Gives the observations of ``ZorkEnv``, and labels commands without playing them."""

    def __init__(self, story: Story, opening: bytes, lexicon: Lexicon) -> None:
        self.world, self.lexicon = World(story, opening), lexicon
        self.machine, table = self.world.machine, self.world.objects
        records = self.machine.memory[table.start :][: table.count * table.record_size]
        own = table.flag_bytes + (1 if table.small else 2)
        self._records = records.reshape(-1, table.record_size)[:, :own]
        self._parent, self._watched = table.flag_bytes, np.full(own, 255, np.uint8)
        for command in ("look", "inventory", "take all"):  # These set the parser's scratch flags.
            self.world.load(self.world.opening)
            before = self._records.copy()
            self.world.send(command)
            flipped = np.unpackbits((before ^ self._records)[:, : table.flag_bytes], axis=1).sum(0)
            least = 4 if command == "take all" else 1
            self._watched[: table.flag_bytes] &= ~np.packbits(flipped >= least)
        self.world.load(self.world.opening)
        self.steps = 0
        self._unvisited = {n for n in self.world.numbers if not self.world.value(-n)}
        """Inform's rooms are among the objects that nothing holds."""
        self._forms: defaultdict[Bag, set[str]] = defaultdict(set)
        self._misses: dict[str, Probe] = {}
        self._probes: dict[str, Probe] = {}
        self._facts: set[tuple[Any, bytes]] = set()
        self._nouns: set[str] = set()
        self._before, self._exits = self._records.copy(), dict[bytes, set[str]]()
        self.observation = self._observe("", "")

    def step(self, command: str) -> bool:
        """Play a command, unless it ends the story. Says whether it was played."""
        self._send(self._state, command)
        if self.world.ending or DEAD.search(self._text):
            return False
        self.observation = self._observe(command, self._text)
        return True

    def probe(self, command: str, form: Form, agent: GeneralAgent, noun: str = "") -> Probe:
        """What a command would do now, that waiting would not. ``noun`` is its only one, if any."""
        if command not in self._probes:
            if not (probe := self._misses.get(noun)):
                probe = self._label(command, form, agent)
                self._forms[probe.gist].add(form.canonical or form.text)
            if noun and form is not GO and self.is_miss(probe.gist):
                self._misses[noun] = probe
            if command != "wait":
                probe = probe._replace(outcomes=probe.outcomes & ~self._by_itself(agent))
            self._probes[command] = probe
        return self._probes[command]

    def is_miss(self, gist: Bag) -> bool:
        """Whether a reply is the same whatever the verb, as that for a noun that is not here."""
        forms = self._forms[gist]
        return (
            len(forms) >= MISS_FORMS and forms >= {"take OBJ", "examine OBJ"} and "mean" not in gist
        )

    def teleport(self, rng: np.random.Generator) -> bool:
        """Put the player in a room that it has not been in, by editing memory, if one is found."""
        world, variables = self.world, self.world.global_variables
        world.load(self._state)
        here, start = world.value(variables[0]), self._state
        self._unvisited.discard(here)
        values = {variable: world.value(variable) for variable in variables}
        inside = [n for n in set(values.values()) if n in world.numbers and n != here]
        players = [n for n in inside if PLAYER.search(world.objects.name(n))]
        if not players:
            return False
        room = world.ancestors(players[0])[-1]
        pointers = [variable for variable, value in values.items() if value in (here, room)]
        while self._unvisited:
            self._unvisited.remove(other := int(rng.choice(sorted(self._unvisited))))
            world.load(start, [(-players[0], other), *((each, other) for each in pointers)])
            state, self.steps = self.machine.save(), self.steps + 1
            look = world.ask("look").strip()
            described = len(identity(look)[1]) > SHORTEST_DESCRIPTION
            if described and WAY_OUT.search(look):
                self._send(state, "wait")
                if not world.ending:
                    self.observation = self._observe("", "")
                    return True
        return False

    def is_known(self, command: str) -> bool:
        return command in self._probes

    def _by_itself(self, agent: GeneralAgent) -> int:
        outcomes = self.probe("wait", Form("wait", "wait"), agent).outcomes
        return outcomes & ~(1 << Outcome.TELLS)

    @property
    def _text(self) -> str:
        return self.machine.text.rstrip().removesuffix(">").strip()

    def _send(self, state: bytes, command: str) -> None:
        self.world.load(state)
        self.world.send(command)
        self.steps += 1

    def _peek(self) -> tuple[str, str]:
        self.steps += 2
        return self.world.ask("look").strip(), self.world.ask("inventory").strip()

    def _nouns_in(self, text: str) -> set[str]:
        return {mention.noun for mention in self.lexicon.mentions(text)}

    def _observe(self, command: str, response: str) -> dict[str, str]:
        self._state, self._score = self.machine.save(), self.world.score
        changed = np.flatnonzero(((self._before ^ self._records) & self._watched).any(1))
        for records in (self._before, self._records):
            self._facts |= {(row, (records[row] & self._watched).tobytes()) for row in changed}
        self._before = self._records.copy()
        look, inventory = self._peek()
        self._nouns |= self._nouns_in(look) | self._nouns_in(inventory)
        if len(changed) or (command and look != self.observation["surroundings"]):
            self._probes, self._exits, self._misses = {}, {}, {}
        self._probes.pop("wait", None)
        self._probes.pop(command, None)
        self._send(self._state, "wait")
        self._quiet = self._watched & ~(self._before ^ self._records)
        texts = {"surroundings": look, "inventory": inventory, "response": response}
        return texts | {"command": command, "status": f" | Score: {self._score}"}

    def _open_ways(self, state: bytes) -> set[str]:
        """The directions that move something, which is taken for the player."""
        parents = {}
        for command in ("wait", *self.lexicon.directions):
            self._send(state, command)
            parents[command] = self._records[:, self._parent :].tobytes()
        return {way for way, after in parents.items() if after != parents["wait"]}

    def _label(self, command: str, form: Form, agent: GeneralAgent) -> Probe:
        self._send(self._state, command)
        world, reply = self.world, self._text
        gist = self.lexicon.gist(reply)
        holds = {
            Outcome.PAYS: world.score > self._score or world.ending == "won",
            Outcome.LOSES: world.score < self._score,
            Outcome.KILLS: world.ending not in ("", "won") or bool(DEAD.search(reply)),
            Outcome.TELLS: bool(self._nouns_in(reply) - agent.notes.heard - self._nouns),
        }
        quiet = self._watched if command == "wait" else self._quiet
        rows = np.flatnonzero(((self._before ^ self._records) & quiet).any(1))
        if len(rows) and not world.ending:
            facts = {(row, (self._records[row] & self._watched).tobytes()) for row in rows}
            for outcome in self._effects(form, agent, novel=not facts <= self._facts):
                holds[outcome] = True
        outcomes = sum(bool(held) << outcome for outcome, held in holds.items())
        return Probe(outcomes, reply, gist)

    def _effects(self, form: Form, agent: GeneralAgent, *, novel: bool) -> Iterator[Outcome]:
        """What a command did, which has just changed some objects."""
        state, paid = self.machine.save(), self.world.score > self._score
        look, inventory = self._peek()
        before, after = identity(self.observation["surroundings"]), identity(look)
        yield Outcome.WORKS
        if before != after if form is GO else before[0] != after[0]:
            if agent.atlas.known.get(after) not in agent.atlas.routes() and not is_dark(look):
                yield Outcome.MOVES
            return
        held, had = self._nouns_in(inventory), self._nouns_in(self.observation["inventory"])
        undoes = form.canonical in UNDOING
        finds = bool(held - had or self._nouns_in(look) - self._nouns)
        loses = bool(had - held) and not (finds or paid)
        if held == had and not finds and not undoes:
            key = (self._records & self._watched).tobytes()
            for each, start in ((key, state), (b"", self._state)):
                if each not in self._exits:
                    self._exits[each] = self._open_ways(start)
            finds = bool(self._exits[key] - self._exits[b""])
            loses = self._exits[key] < self._exits[b""]
        if finds:
            yield Outcome.FINDS
        if loses:
            yield Outcome.LOSES
        elif novel and not undoes:
            yield Outcome.ADVANCES
