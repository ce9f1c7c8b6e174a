"""The learned story: what changed the game, and what must come before what.

Every event is first *suspected* of being needed. A rehearsal leaves the suspects out, and turns to
them only when it is stuck. The one after which the way is open becomes a *need* of the event that
it was bound for, and those that it never turned to are cleared.
"""

from collections.abc import Collection, Iterator, Set

from msgspec import Struct

from pokemon.adventure.agents.world import MODE, Thing
from pokemon.backends.gameboy.overworld import Cell, Facts


class Event(Struct):
    """Something that was done once, and changed the game for good."""

    facts: list[int]
    """It has happened once any of these has held."""
    cell: Cell
    """Where the thing was, or else the cell that was stepped on."""
    thing: Thing | None
    level: int
    """The level at which to take on its battle, or 0 if it has none."""
    routine: bool
    """A plain trainer, or an ordinary item."""
    suspect: bool
    choice: int = 0
    """The option that was taken from the thing's menu, from 1."""
    needs: list[int] = []
    """Events that must come first, by their numbers."""
    useful: bool = False
    """Whether it gave a move that the first member took."""

    @property
    def milestone(self) -> bool:
        """Whether it gives a badge, or is the Hall of Fame."""
        return self.facts[0] in Facts.MILESTONES

    def done(self, known: Set[int]) -> bool:
        """Whether it has happened in a game in which these facts have held."""
        return not known.isdisjoint(self.facts)

    def holds(self, facts: int) -> bool:
        """Whether it has happened, and the game has not taken it back."""
        return any(facts >> fact & 1 for fact in self.facts)

    def __str__(self) -> str:
        where = f"map {self.cell[0] % MODE} ({self.cell[1]}, {self.cell[2]})"
        if self.milestone:
            return f"the leader on {where}"
        who = "the person on " if self.thing and self.thing[1] else "the thing on "
        return (who if self.thing else "") + where


class Story(Struct):
    """An event's number is its place in ``events``, which is the order of discovery."""

    events: list[Event] = []

    def record(self, event: Event) -> int:
        """The number of the event with any of its facts, which is added if there is none."""
        if milestones := [fact for fact in event.facts if fact in Facts.MILESTONES]:
            event.facts = milestones  # A leader's defeat also sets the flags of the gym's trainers.
        facts = set(event.facts)
        for number, known in enumerate(self.events):
            if known.done(facts):
                return number
        if event.suspect and not event.milestone:
            # What has just been done in the same room may have led up to it.
            for earlier in (each for each in reversed(self.events) if not each.routine):
                if earlier.cell[0] != event.cell[0]:
                    break
                earlier.suspect = True
        self.events.append(event)
        return len(self.events) - 1

    def milestones(self) -> list[int]:
        """In the order in which they were first reached."""
        return [at for at, event in enumerate(self.events) if event.facts[0] in Facts.MILESTONES]

    def precious_items(self) -> set[int]:
        """Those that an event of the story gave."""
        facts = (fact for event in self.events if not event.routine for fact in event.facts)
        return {fact - Facts.ITEMS.start for fact in facts if fact in Facts.ITEMS}

    def stage(self, known: Set[int] | None = None) -> int:
        """The number after that of the last event of note that is done, or of the last at all."""
        latest = (
            number
            for number, event in reversed(list(enumerate(self.events)))
            if not event.routine and (known is None or event.done(known))
        )
        return next(latest, -1) + 1

    def leavers(self) -> set[Thing]:
        """Those who have gone away on being talked to, such as a ball in a corridor."""
        hiding = (e for e in self.events if any(fact in Facts.HIDDEN for fact in e.facts))
        return {event.thing for event in hiding if event.thing and event.thing[1]}

    def essential(self, count: int, known: Set[int]) -> list[int]:
        """The next so many milestones, each after what it is known to need."""
        coming = [number for number in self.milestones() if not self.events[number].done(known)]
        return self._in_order(coming[:count], known)

    def plan(self, count: int, known: Set[int]) -> list[int]:
        """``essential`` with what is suspect or useful on the way to those milestones."""
        milestones = self.milestones()
        reached = [each for each in milestones if self.events[each].done(known)]
        coming = [each for each in milestones if each not in reached][:count]
        end = coming[-1] if len(coming) == count > 0 else len(self.events)
        on_the_way = list(enumerate(self.events))[max(reached, default=0) : end]
        suspects = [number for number, event in on_the_way if event.suspect or event.useful]
        return self._in_order([*coming, *suspects], known)

    def detours(self, target: int, known: Set[int]) -> list[int]:
        """What was done before an event at first and has not been this time.

        The suspects come first, and otherwise the earliest.
        """
        earlier = enumerate(self.events[:target])
        undone = [number for number, event in earlier if not (event.routine or event.done(known))]
        return sorted(undone, key=lambda number: not self.events[number].suspect)

    def add_need(self, target: int, need: int) -> None:
        """Note that one event opened the way to another, unless the reverse is already known."""
        if need not in self.events[target].needs and target not in self._in_order([need], set()):
            self.events[target].needs.append(need)

    def acquit(self, count: int, taken: Collection[int]) -> None:
        """A rehearsal has reached so many milestones, and turned to no suspects but these."""
        needed = self.essential(count, set())
        for number in range(max(needed, default=-1) + 1):
            self.events[number].suspect = number in taken and number not in needed

    def _in_order(self, targets: list[int], known: Set[int]) -> list[int]:
        """The targets and all that they need, less what is done, each after its needs."""
        seen: set[int] = set()

        def visit(numbers: Collection[int]) -> Iterator[int]:
            for number in sorted(numbers):
                if number not in seen and not self.events[number].done(known):
                    seen.add(number)
                    yield from visit(self.events[number].needs)
                    yield number

        wanted = list(visit(targets))
        seen.clear()
        return list(visit(wanted))
