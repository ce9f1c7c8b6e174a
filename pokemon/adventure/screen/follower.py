"""Following a model's plan on what it believes has happened, since no picture shows a flag.

An event is believed done once its place or its person has brought text or a battle. If the plan
runs out short of the goal, some belief was wrong, and it is gone through again.
"""

import math
from collections import Counter, deque
from collections.abc import Callable

from pokemon.adventure.agents.memory import Memory
from pokemon.adventure.agents.search import Graph, Move, Navigator, Route, Verb
from pokemon.adventure.agents.story import Event, Story
from pokemon.adventure.screen.player import ScreenPlayer
from pokemon.adventure.skills.party import wear
from pokemon.adventure.skills.player import Happening
from pokemon.backends.gameboy.overworld import Cell, distance

MOST_TRIES = 3
TRIGGER_WIDTH, TRAINER_SIGHT = 2, 5
"""Text, or a trainer, that comes within so many cells of an event is taken to be that event."""
BUMP_COST, MOST_BUMPS = 6, 10
"""Each failed step after the first makes a cell dearer, and in the end it is taken to be shut."""
FIT, SPENT = 0.3, 0.65
IN_PASSING, NEAR, BEFORE_A_BATTLE, FAR = 25, 45, 110, 300
"""The steps that a healer is worth, from scratched to spent; and a trainer, for its experience."""
PER_WEAKER_LEVEL = 12


class Follower:
    """Plays one game, a move at a time. It explores nothing, so it keeps to the learned map."""

    def __init__(self, player: ScreenPlayer, story: Story, memory: Memory, until: int) -> None:
        self.walker, self.world, self.story, self.memory = player, player.world, story, memory
        self.until = until
        self.route = Route("Begin", deque())
        self.on_move: Callable[[], None] = lambda: None
        self.believed: dict[int, int] = {}
        """The events that it takes to be done, and the frame of each."""
        self._graph, self._clock = Graph(self.world), player.console.frames
        self._tries: Counter[int] = Counter()
        self._bumps: Counter[Cell] = Counter()
        self._visited: set[Cell] = set()

    @property
    def milestone(self) -> int:
        """The badges that it believes it has."""
        return sum(number in self.believed for number in self.story.milestones())

    @property
    def whereabouts(self) -> str:
        """Where it is and what it is after, in words."""
        number, x, y = self.walker.scene.place
        return f"on map {number} at ({x}, {y}), with the aim: {self.route.aim}"

    def stalled(self, patience: int) -> bool:
        """Whether the model knows no further, or so many frames have brought no cell or level."""
        idle = self.memory.frames - self.memory.progress_at
        return idle > patience or self.milestone == len(self.story.milestones())

    def continue_with(self, badges: int) -> None:
        """In a saved game, believe all but the next leader done, until that proves wrong."""
        milestones = self.story.milestones()
        end = milestones[badges] if badges < len(milestones) else len(self.story.events)
        done = (each for each in range(end) if not self.story.events[each].routine)
        self.believed = dict.fromkeys(done, 0)

    def step(self) -> None:
        """Make one move toward the milestone."""
        player, memory, reached = self.walker, self.memory, self.milestone
        moves, crowded = self.route.moves, [each.cell for each in player.scene.people]
        blocked = moves and moves[0].verb == Verb.STEP and moves[0].target in crowded
        if not moves or moves[0].cell != player.scene.place or blocked:
            self.route = self._choose()
        if self.route.moves:
            self.on_move()
            move, level, fit = self.route.moves.popleft(), player.level, self._wear <= FIT
            self._review(move, self._make(move), fit)
            if player.level > level or player.scene.place not in self._visited:
                memory.progress_at = memory.frames
            self._visited.add(player.scene.place)
        now = player.console.frames
        memory.frames, self._clock = memory.frames + max(now - self._clock, 1), now
        memory.milestones += [memory.frames] * (self.milestone - reached)

    @property
    def _wear(self) -> float:
        return wear(self.walker.party[0]) if self.walker.party else 0

    def _make(self, move: Move) -> Happening:
        player, last = self.walker, not self.route.moves
        if move.verb == Verb.STEP:
            player.expected, player.patient = move.to, last and self.route.event is not None
            return player.step(move.direction)
        turning = player.step(move.direction)
        if turning != Happening() or player.scene.place != move.cell:
            return turning
        player.patient = True
        return player.talk()

    def _review(self, move: Move, happening: Happening, fit: bool) -> None:
        player, memory, route = self.walker, self.memory, self.route
        place = player.scene.place
        if happening.lost or (happening.words and move.thing in self.world.healers):
            player.restore_party()
            memory.last_healer = memory.last_healer if happening.lost else move.thing
        if happening.lost and place[0] != move.cell[0]:
            memory.blackouts += 1
            if fit:
                memory.wanted_level = max(memory.wanted_level, player.level + 1)
        elif route.event is not None and _answers(self.story.events[route.event], move, happening):
            self.believed[route.event] = memory.frames
            memory.next_epoch()
        elif route.event is not None and not route.moves and not happening.fights:
            self._tries[route.event] += 1
        elif move.verb == Verb.STEP and place != move.to and not happening.fights:
            turned_back = happening.words and distance(place, move.cell) <= TRIGGER_WIDTH
            self._bumps[move.target] += MOST_BUMPS // 2 if turned_back else place == move.cell
            if self._bumps[move.target] >= MOST_BUMPS:
                memory.block(move.target, visible=False)
        if happening.eventful or happening.fights:
            route.moves.clear()
        if place[0] != move.cell[0]:
            self._bumps.clear()

    def _choose(self) -> Route:
        story, navigator = self.story, self._navigator()
        worn = self._wear
        reach = FAR if worn >= SPENT else NEAR if worn > FIT else 0
        if route := self._heal(navigator, FAR if self.memory.healing else reach):
            return route
        facts = {fact for number in self.believed for fact in story.events[number].facts}
        for number in story.plan(self.until - self.milestone, facts):
            if route := self._go_to(navigator, number):
                return self._prepare(navigator, route, story.events[number]) or route
        return self._begin_again()

    def _navigator(self) -> Navigator:
        navigator = Navigator(self._graph, self.memory, self.walker.scene, ())
        for cell, count in self._bumps.items():
            navigator.tolls[cell] = navigator.tolls.get(cell, 0) + BUMP_COST * max(count - 1, 0)
        return navigator

    def _go_to(self, navigator: Navigator, number: int, limit: float = math.inf) -> Route | None:
        event = self.story.events[number]
        if self._tries[number] >= MOST_TRIES:
            return None
        if event.thing in self.world.things:
            assert event.thing
            self.world.things[event.thing] = event.cell  # It may have been seen elsewhere since.
            goal = navigator.talking_to([event.thing])
        else:
            goal = navigator.stepping_on(lambda cell: 0 if cell == event.cell else None)
        if route := navigator.route(f"Go to {event}", goal, limit):
            route.event = number
        return route

    def _prepare(self, navigator: Navigator, route: Route, event: Event) -> Route | None:
        """What comes before an event's battle: a trainer or wild Pokémon if weak, then a healer."""
        player, near = self.walker, len(route.moves) < BEFORE_A_BATTLE
        wanted = max(event.level, self.memory.wanted_level)
        weak = event.milestone and player.level < wanted
        player.fights_wild = weak and near and self._wear < SPENT
        if weak and (trainer := self._challenge(navigator, BEFORE_A_BATTLE if near else NEAR)):
            return trainer
        if weak and near and (hunt := self._hunt(navigator, wanted)):
            return hunt
        if event.level and near:
            return self._heal(navigator, BEFORE_A_BATTLE)
        healers = self.world.healers - {self.memory.last_healer}
        return self._heal(navigator, IN_PASSING) if healers else None

    def _challenge(self, navigator: Navigator, limit: float) -> Route | None:
        """To the nearest known trainer that suits the level."""
        routes = (
            self._go_to(navigator, number, limit)
            for number, event in enumerate(self.story.events)
            if event.routine and 0 < event.level <= self.walker.level
            if number not in self.believed and self._wear <= FIT
        )
        return min(filter(None, routes), key=lambda each: len(each.moves), default=None)

    def _hunt(self, navigator: Navigator, wanted: int) -> Route | None:
        """To where the strongest wild Pokémon are that are near, and no stronger than the party."""
        levels = {habitat: max(met.values()) for habitat, met in self.world.habitats.items()}
        own, terrain = self.walker.level or wanted, self.world.terrain

        def penalty(cell: Cell) -> float | None:
            level = levels.get((cell[0], terrain.get(cell, -1)), math.inf)
            return PER_WEAKER_LEVEL * (own - level) if level <= own else None

        aim = f"Fight wild Pokémon until level {wanted}"
        return navigator.route(aim, navigator.stepping_on(penalty))

    def _heal(self, navigator: Navigator, reach: float) -> Route | None:
        goal = navigator.talking_to(sorted(self.world.healers))
        route = navigator.route("Heal", goal, reach) if self._wear > 0 else None
        self.memory.healing = route is not None
        return route

    def _begin_again(self) -> Route:
        """Doubt everything since the last badge, and try every way again."""
        won = [each for each in self.story.milestones() if each in self.believed]
        self.believed = {
            number: frame
            for number, frame in self.believed.items()
            if number <= max(won, default=-1) or self.story.events[number].routine
        }
        self._tries.clear()
        self._bumps.clear()
        self.memory.next_epoch()
        self.walker.patient = True
        self.walker.settle()
        return Route("The plan has failed: go through it again", deque())


def _answers(event: Event, move: Move, happening: Happening) -> bool:
    """Whether what came of a move looks like an event."""
    fought = any(not each.wild for each in happening.fights)
    if event.milestone:
        return fought and move.thing == event.thing and not happening.lost
    if event.level:
        return fought and distance(move.target, event.cell) <= TRAINER_SIGHT
    if event.thing:
        return bool(happening.words) and move.thing == event.thing
    return bool(happening.words) and distance(move.target, event.cell) <= TRIGGER_WIDTH
