"""What is known of a story: its places, things and lights, and STRIPS operators over its memory.

The operators are as in Fikes and Nilsson, "STRIPS" (1971): a command, the facts that it needs, and
the facts that it brings about.
"""

import functools
import zlib
from collections import defaultdict
from collections.abc import Iterable

import msgspec

Fact = tuple[int, int]
"""A variable and its value. Variable -n is the parent of object n. Any other is eight times an
address in the story's memory, plus the bit if it is an attribute."""
Plan = list[int]
"""The keys of operators, in the order in which to perform them."""
NOT_HELD = -1
"""As a thing's parent in a precondition: anything but the player."""
ROOM = 0xFFFF
"""The bits of a place that are its room. The higher ones are the vehicle, if there is one."""
FAR = 99
MOST_WAITS = 5
"""For a move that is made by waiting."""
MOST_TRIES = 12
"""For one that works only at times."""
ERRATIC_LENGTH = 6


class Operator(msgspec.Struct, eq=False, omit_defaults=True):
    command: str
    place: int
    """Where it works. 0 is anywhere."""
    goal: tuple[Fact, ...] = ()
    """The effects by which it is seen to have worked."""
    effects: tuple[Fact, ...] = ()
    needs: tuple[Fact, ...] = ()
    """The preconditions."""
    to: int = 0
    """The place that it leads to, if it is a move."""
    takes: int = 0
    """The thing that it puts in the player's hands."""
    into: int = 0
    """The container that it puts a thing into. It is given wherever that is."""
    points: int = 0
    wins: bool = False
    in_dark: bool = False
    """Whether it works in the dark."""
    mishaps: tuple[tuple[Fact, int], ...] = ()
    """For a move: what it may do to a thing in hand, and which. A plan must allow for that."""
    once: bool = False
    """For a move: whether it has its effects only the first time."""
    erratic: bool = False
    """For a move: whether it works only at times, or may lead elsewhere."""
    risk: float = 0.0
    """For a move or a fight: the chance that it kills. A move's wound counts for a share."""
    waits: int = 0
    """How long its effects take to come."""
    spent: str = ""
    """For one that needs luck: how the reply begins once there is no more point in repeating it."""
    origin: tuple[Fact, ...] = ()
    """The goal of the operator after which it was found."""
    witness: bytes = b""
    """A state in which it works, packed. A stored policy has none."""

    @property
    def key(self) -> int:
        return zlib.crc32(repr((self.command, self.place, self.goal, self.to, self.waits)).encode())

    @property
    def tries(self) -> int:
        """For a move: how often its command is given before it has failed."""
        return MOST_TRIES if self.erratic else MOST_WAITS if self.command == "wait" else 1


class Place(msgspec.Struct):
    name: str
    heading: str
    """The first line that ``look`` prints there."""
    scenery: tuple[str, ...]
    """The sentences that it prints whatever lies about."""
    dark: bool


class Thing(msgspec.Struct):
    """An object that can be carried."""

    noun: str
    """What to call it."""
    label: str
    """What the inventory calls it."""


class Light(msgspec.Struct):
    thing: int
    facts: tuple[Fact, ...]
    """What has to hold for it to shine."""
    life: int
    """For how many turns it was seen to."""


class WorldModel(msgspec.Struct, dict=True):
    player: int = 0
    start: int = 0
    opening: dict[int, int] = {}
    """The first value of each variable that matters."""
    places: dict[int, Place] = {}
    things: dict[int, Thing] = {}
    lights: list[Light] = []
    operators: dict[int, Operator] = {}
    overloads: list[str] = []
    """How the replies begin that say that the player's hands are full."""
    ignored: set[int] = set()
    """Variables that change all the time, such as the parser's."""

    @functools.cached_property
    def index(self) -> "Index":
        return Index(self)

    def changed(self) -> None:
        """Call after any change but ``add``."""
        vars(self).pop("index", None)

    def add(self, operator: Operator) -> None:
        index, self.operators[operator.key] = self.index, operator
        index.add(operator)

    def merge(self, other: "WorldModel") -> list[Operator]:
        """Take in what another search has learned. Returns the operators that were new."""
        self.player, self.start = self.player or other.player, self.start or other.start
        self.opening, self.places = other.opening | self.opening, other.places | self.places
        self.overloads = sorted({*self.overloads, *other.overloads})
        self.things = other.things | self.things
        lit = {light.thing for light in self.lights}
        self.lights = self.lights + [light for light in other.lights if light.thing not in lit]
        new = [operator for key, operator in other.operators.items() if key not in self.operators]
        for key, theirs in other.operators.items():
            ours = self.operators.setdefault(key, theirs)
            ours.risk = max(ours.risk, theirs.risk)
            ours.in_dark &= theirs.in_dark
            ours.once |= theirs.once
            ours.erratic |= theirs.erratic
            ours.mishaps = tuple(dict(theirs.mishaps + ours.mishaps).items())
            ours.needs = tuple((dict(theirs.needs) | dict(ours.needs)).items())
        self.ignore(other.ignored)
        return new

    def ignore(self, variables: Iterable[int]) -> None:
        """Forget some variables. A goal stays, since it is part of its operator's key."""
        self.ignored = ignored = self.ignored | set(variables)
        for each in self.operators.values():
            each.needs = tuple(fact for fact in each.needs if fact[0] not in ignored)
            each.effects = tuple(fact for fact in each.effects if fact[0] not in ignored)
        self.changed()

    def for_play(self, plan: Plan) -> "WorldModel":
        """A copy without the witnesses, and without the operators that no plan could call for."""
        planned, index = set(plan), self.index
        wanted = [each for key, each in self.operators.items() if key in planned]
        wanted += [rival for each in wanted for rival in index.rivals(each)]
        wanted += [each for each in self.operators.values() if each.to or each.takes]
        wanted += [each for light in self.lights for each in index.switches(light)]
        kept: dict[int, Operator] = {}
        while wanted:
            if (key := (operator := wanted.pop()).key) not in kept:
                kept[key] = msgspec.structs.replace(operator, witness=b"")
                wanted += [each for fact in operator.needs for each in index.achievers[fact]]
        operators = {key: kept[key] for key in self.operators if key in kept}
        return msgspec.structs.replace(self, operators=operators, ignored=set())


class Index:
    """The operators of a model, by what they are looked up for."""

    def __init__(self, model: WorldModel) -> None:
        self.player = model.player
        self.rooms = {place & ROOM for place in model.places}
        self.exits: defaultdict[int, list[Operator]] = defaultdict(list)
        self.achievers: defaultdict[Fact, list[Operator]] = defaultdict(list)
        self.commands: defaultdict[tuple[int, str], list[Operator]] = defaultdict(list)
        self.takers: dict[int, Operator] = {}
        self.deposits: dict[int, Operator] = {}
        """For each thing, the operator that pays for putting it somewhere."""
        self.containers: set[int] = set()
        self.move_tools: set[int] = set()
        """The things that some move needs in hand."""
        self.currents: set[int] = set()
        """The places from and to which the player is carried by waiting."""
        self.victories: set[Fact] = set()
        """For each fight, a fact that says that it is won."""
        self._entrances: defaultdict[int, list[Operator]] = defaultdict(list)
        self._distances: dict[int, dict[int, int]] = {}
        for operator in model.operators.values():
            self.add(operator)

    def add(self, operator: Operator) -> None:
        self.commands[operator.place, operator.command].append(operator)
        for fact in operator.effects:
            self.achievers[fact].append(operator)
        if operator.takes:
            self.takers.setdefault(operator.takes, operator)
        self.victories.update(operator.goal[-1:] if operator.spent else ())
        self.containers.update([operator.into] * bool(operator.into))
        if operator.into and operator.points:
            self.deposits[-operator.goal[0][0]] = operator
        if operator.to:
            self.rooms.add(operator.to & ROOM)
            self.currents.update((operator.place, operator.to) * (operator.command == "wait"))
            self.move_tools.update(
                -v for v, value in operator.needs if v < 0 and value == self.player
            )
            self.exits[operator.place].append(operator)
            self._entrances[operator.to & ROOM].append(operator)
            self._distances = {}

    def length(self, move: Operator) -> int:
        """An erratic move counts for several, and for more with each place that it may lead to."""
        return ERRATIC_LENGTH * len(self.commands[move.place, move.command]) if move.erratic else 1

    def distances(self, room: int) -> dict[int, int]:
        """The fewest moves to a room from each other, if every way were open."""
        if room not in self._distances:
            found, queue = {room: 0}, [room]
            for near in queue:
                for move in self._entrances[near]:
                    other, length = move.place & ROOM, found[near] + self.length(move)
                    if length < found.get(other, length + 1):
                        found[other] = length
                        queue.append(other)
            self._distances[room] = found
        return self._distances[room]

    def ferries(self) -> list[tuple[Operator, int, int]]:
        """The operators that move a fixed container, with that container and where it arrives."""
        return [
            (operator, container, room)
            for container in self.containers - self.takers.keys()
            for room in self.rooms
            for operator in self.achievers.get((-container, room), ())
            if not operator.to and not operator.spent
        ]

    def rivals(self, operator: Operator) -> list[Operator]:
        """For one that needs luck, those that do the same with another tool."""
        others = self.achievers.get(operator.goal[-1], ()) if operator.spent else ()
        return [each for each in others if each.spent and each is not operator]

    def switches(self, light: Light) -> list[Operator]:
        """The operators that turn a light on or off."""
        facts = [(variable, state) for variable, _ in light.facts for state in (0, 1)]
        return [operator for fact in facts for operator in self.achievers[fact]]
