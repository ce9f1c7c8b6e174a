"""Choosing the aim: look after the party, follow the story as far as it is known, then explore."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Collection, Iterator

from pokemon.adventure.agents import boulders
from pokemon.adventure.agents.care import FIT, MOST_FAILURES, SPENT, Care
from pokemon.adventure.agents.frontier import BORDER, DOOR, PUZZLE, Frontier
from pokemon.adventure.agents.gates import Opener
from pokemon.adventure.agents.memory import Memory
from pokemon.adventure.agents.search import Move, Navigator, Route, Verb
from pokemon.adventure.agents.story import Story
from pokemon.adventure.agents.walker import MOST_MISSES, Outcome, Walker
from pokemon.adventure.agents.world import MODE, World
from pokemon.adventure.skills import party
from pokemon.adventure.skills.fighting import Stance
from pokemon.adventure.skills.player import Player
from pokemon.backends.gameboy import items, overworld
from pokemon.backends.gameboy.overworld import Cell, distance

NEAR_A_BATTLE, NEAR_A_TRAINER, BEFORE_A_BATTLE = 110, 30, 90
"""In steps: from a planned battle, to begin preparing; and to a trainer or a healer, for that."""
TRAINING_PENALTY = 120
WORTHY_FOE, NO_FOE = 0.6, 101
"""Exploring, it fights wild Pokémon from this share of its level. Following a plan, it runs."""
LOOK_AHEAD = 8
EXPLORING = {
    Verb.STEP: "Explore: try a new way",
    Verb.TALK: "Explore: talk",
    Verb.USE: "Explore: try a field move",
    Verb.LOOK: "Explore: see more of the map",
}


class Explorer:
    """Plays one game, a move at a time. It learns as it goes, whether or not that is kept."""

    def __init__(
        self,
        player: Player,
        world: World,
        story: Story,
        memory: Memory,
        until: int,
        rehearsing: bool = False,
    ) -> None:
        """``until`` is the milestone to reach. A rehearsal leaves the suspects out of its plan."""
        self.player, self.world, self.story, self.memory = player, world, story, memory
        self.until, self.rehearsing = until, rehearsing
        self.walker = Walker(player, world, story, memory)
        self.route = Route("Begin", deque())
        self.on_move: Callable[[], None] = lambda: None
        """Called as each move is about to be made."""
        self._unsolved: object = None
        self._visits = 0
        self._last_level = 0
        """The level that the plan's last battle calls for. From there on, it shuns trainers."""
        self._no_way: dict[int, tuple[int, ...]] = {}
        """When each event was last out of reach."""
        self._opener = Opener(self.walker, lambda gates: self._navigator(False, True, gates))
        self._frontier = Frontier(story)
        self._sweep: tuple[object, float] = None, 0
        """How much was known when only poor things were left to try, and how poor.

        The next that is no poorer is taken without searching the whole world for a better.
        """
        self._calm = False
        """Whether the last move was a plain step, which changes nothing but what is known."""
        self._care, self._clock = Care(self.walker), player.console.frames

    @property
    def milestone(self) -> int:
        """The badges, or 9 for the Hall of Fame."""
        return overworld.milestone(self.player.console.memory())

    @property
    def whereabouts(self) -> str:
        """Where it is and what it is after, in words."""
        number, x, y = self.walker.scene.place
        return f"on map {number % MODE} at ({x}, {y}), with the aim: {self.route.aim}"

    def stalled(self, patience: int) -> bool:
        """Whether so many frames have brought no new cell, fact or level."""
        return self.memory.frames - self.memory.progress_at > patience

    def step(self) -> None:
        """Make one move toward the milestone."""
        if not self._route_holds():
            if not self._calm:
                self._care.do_chores()
            while not (route := self._opener.clear(self._choose())):
                self._calm = False
            self.route = route
        self._move()

    def look_round(self) -> bool:
        """Make one move toward something untried in this town, if there is any."""
        if not self._route_holds():
            route = self._explore(BORDER)
            self.route = (route and self._opener.clear(route)) or Route("Done", deque())
        if going := bool(self.route.moves):
            self._move()
        return going

    def _move(self) -> None:
        memory, route, reached = self.memory, self.route, self.milestone
        if route.moves:
            self.on_move()
            move, fit = route.moves.popleft(), self._care.wear <= FIT
            self.walker.news = False
            self.player.willing = route.event is not None and not route.moves
            self._review(move, self.walker.make(move), fit)
            self._frontier.forget(move.cell[0])
        now = self.player.console.frames
        memory.frames, self._clock = memory.frames + max(now - self._clock, 1), now
        memory.milestones += [memory.frames] * (self.milestone - reached)

    def _route_holds(self) -> bool:
        moves, scene = self.route.moves, self.walker.scene
        if not moves or moves[0].cell != scene.place or (self.walker.news and self.route.explores):
            return False
        if (thing := moves[-1].thing) and thing[1]:
            gone = thing in self.memory.missing and moves[-1].to in scene.terrain
            if gone or self.world.things[thing] != moves[-1].to:
                return False
        steps = itertools.takewhile(lambda move: move.verb == Verb.STEP, moves)
        cells = [move.target for move in itertools.islice(steps, LOOK_AHEAD)]
        crowded = cells and any(each.cell == cells[0] for each in scene.people)
        if moves[-1].verb == Verb.PUSH:  # The boulder will have left some of those cells.
            cells = cells[:1]
        return not crowded and all(self.memory.toll(cell) < math.inf for cell in cells)

    def _review(self, move: Move, outcome: Outcome, fit: bool) -> None:
        route, memory, events = self.route, self.memory, self.story.events
        happening, moved = outcome.happening, self.walker.scene.place[0] != move.cell[0]
        if happening.lost and distance(self.walker.scene.place, move.cell) > 1:
            self._recover(move, fit)
        elif route.event is not None and not route.moves:
            missed = move.thing and 0 < memory.misses.get(move.thing, 0) < MOST_MISSES
            interrupted = missed or happening.fights or happening.timed_out or outcome.event
            if not (interrupted or events[route.event].holds(self.walker.facts)):
                self._give_up(route.event)
        astray = move.verb == Verb.STEP and self.walker.scene.place not in (move.to, move.cell)
        if route.explores and (astray or not route.moves) and not happening.fights:
            last = route.moves[-1] if route.moves else move
            spot = last.cell, last.direction
            memory.attempts[spot] = memory.attempts.get(spot, 0) + (1 if happening.words else 5)
        if memory.stuck_on is not None:
            if outcome.event is not None and route.explores:
                events[outcome.event].suspect = not events[outcome.event].routine
            self._assign_credit(memory.stuck_on, outcome.event)
        self._care.review(happening.fights)
        self._visits += moved
        self._calm = not (happening.words or happening.fights or moved)
        ran = all(fight.fled for fight in happening.fights)
        # What is worth exploring depends on the room, so choosing anew in each could go to and fro.
        if happening.words or not ran or (moved and not route.explores):
            route.moves.clear()

    def _assign_credit(self, target: int, event: int | None) -> None:
        """The last detour before the way is found open is what the target needs."""
        memory, events = self.memory, self.story.events
        if events[target].done(memory.facts) or self.walker.scene.place in memory.shut:
            if memory.uncredited:
                self.story.add_need(target, memory.detours[-1])
            memory.stuck_on, memory.uncredited = None, False
        elif event is not None and not events[event].routine:
            memory.detours.append(event)
            memory.uncredited = True

    def _recover(self, move: Move, fit: bool) -> None:
        """After a blackout: a battle that was lost from good health calls for a higher level."""
        memory, level, target = self.memory, self.walker.level, self.route.event
        memory.blackouts += 1
        if fit and self.world.habitats:
            memory.wanted_level = wanted = max(memory.wanted_level, level + 1 + level // 12)
            memory.daunting[move.target] = wanted
            if target is not None and not self.route.moves:
                event = self.story.events[target]
                event.level = event.level and max(event.level, wanted)

    def _give_up(self, number: int) -> None:
        self.memory.tried[number] = self.memory.epoch
        self.memory.failures[number] = self.memory.failures.get(number, 0) + 1

    def _choose(self) -> Route:
        memory = self.memory
        looking = self._calm and self.route.aim in EXPLORING.values() and memory.stuck_on is None
        if looking and (route := self._explore(DOOR)):
            return route
        navigator, care = self._navigator(), self._care
        if self.walker.level >= memory.wanted_level:
            memory.habitat = None
        learners = party.missing_learners(self.player.console, self.walker.party)
        self.player.stance = Stance(NO_FOE, learners)
        route = care.heal(navigator) or care.stock_up(navigator) or care.catch(navigator, learners)
        if route := route or self._push(navigator) or self._follow() or self._explore():
            return route
        memory.next_epoch()
        memory.daunting.clear()
        self.player.console.wait(60)
        return Route("Nothing is left: try it all again", deque())

    def _navigator(
        self,
        wary: bool = True,
        opening_gates: bool = False,
        shut: Collection[Cell] = (),
        bound_for: int = 0,
    ) -> Navigator:
        """A wary one keeps away from where a battle was lost at this level."""
        walker = self.walker
        walker.graph.update(sorted(party.usable_moves(self.player.console, walker.party)))
        daunting = self.memory.daunting.items() if wary else ()
        avoided = {cell for cell, wanted in daunting if walker.level < wanted}
        return Navigator(
            walker.graph, self.memory, walker.scene, {*avoided, *shut}, opening_gates, bound_for
        )

    def _push(self, navigator: Navigator) -> Route | None:
        """Put a boulder on a known plate or, once all near is explored, on what may be one."""
        world, number = self.world, navigator.start[0]
        things = sorted(each for each in world.boulders - self.memory.missing if each[0] == number)
        if not things or party.FieldMove.STRENGTH not in navigator.graph.abilities:
            return None
        stones = [world.things[each] for each in things]
        plates = boulders.unpressed_plates(world, number, self.walker.facts)
        if not plates and not self._explore(DOOR):
            plates = boulders.possible_plates(world, number)
        puzzle = stones, plates, len(world.terrain), self.memory.epoch, self._visits
        if not plates or puzzle == self._unsolved:
            return None
        boulders.assume_mats(navigator.graph, number)
        free = [stone for stone in stones if world.plates.get(stone) is None]
        routes = (boulders.pushing_route(navigator, stone, plates) for stone in free)
        route = min(filter(None, routes), key=lambda each: len(each.moves), default=None)
        route = route or boulders.way_to_reset(navigator)
        self._unsolved = None if route else puzzle
        return route

    def _follow(self) -> Route | None:
        """Head for the first event of the plan that may yet work."""
        story, memory, count = self.story, self.memory, self.until - self.milestone
        essential = story.essential(count, memory.facts)
        plan = essential if self.rehearsing else story.plan(count, memory.facts)
        levels = [story.events[each].level for each in plan if story.events[each].milestone]
        weak, self._last_level = any(self.walker.level < e for e in levels[:1]), max([0, *levels])
        for number in plan:
            if number in essential:
                return self._bring_about(number, weak) or self._get_unstuck(number)
            if memory.failures.get(number, 0) < MOST_FAILURES and (
                route := self._bring_about(number, weak)
            ):
                return route
        return None

    def _get_unstuck(self, number: int) -> Route | None:
        """Search a leader's own room for the way, and then try what came before the first time."""
        memory, event = self.memory, self.story.events[number]
        if memory.stuck_on is None:
            memory.stuck_on, memory.shut = number, set(memory.obstacles)
        in_its_room = event.milestone and event.cell[0] == self.walker.scene.place[0]
        if in_its_room and (route := self._explore(BORDER)):
            return route
        detours = map(self._bring_about, self.story.detours(number, memory.facts))
        return next(filter(None, detours), None)

    def _bring_about(self, number: int, weak: bool = False) -> Route | None:
        """The way to an event, or to what its battle calls for. If ``weak``, to a trainer near."""
        memory, event, level = self.memory, self.story.events[number], self.walker.level
        if memory.tried.get(number) == memory.epoch or self._no_way.get(number) == self._ways:
            return None
        if level < memory.wanted_level and (route := self._train(number)):
            return route
        navigator = self._navigator(wary=False, opening_gates=True, bound_for=number)
        if level >= self._last_level:
            navigator.shun_trainers(self.story, self.walker.facts)
        if not (route := navigator.route_to_event(f"Go to {event}", self.story, {number: 0})):
            self._no_way[number] = self._ways
            return self._care.way_back(navigator, self._untried(navigator))
        if event.level and len(route.moves) < NEAR_A_BATTLE:
            memory.wanted_level = max(memory.wanted_level, event.level)
            training = self._train(number) if level < event.level else None
            return training or self._care.heal(self._navigator(False), BEFORE_A_BATTLE) or route
        return (self._challenge(number, NEAR_A_TRAINER) if weak else None) or route

    def _challenge(self, before: int, limit: float) -> Route | None:
        """To a trainer who was first beaten before an event, and suits the present level."""
        memory, walker = self.memory, self.walker
        trainers: dict[int, float] = {
            number: 0
            for number, event in enumerate(self.story.events[:before])
            if event.routine and 0 < event.level <= walker.level
            if not event.holds(walker.facts) and number not in memory.failures
        }
        if self._care.wear > FIT:
            return None
        return self._navigator().route_to_event("Beat a trainer", self.story, trainers, limit)

    def _train(self, before: int) -> Route | None:
        self.player.stance.fight_from_level = 0
        if route := self._challenge(before, 2 * NEAR_A_BATTLE):
            return route
        navigator = self._navigator()
        route = navigator.route("", self._care.hunting(navigator))
        return self._care.settle_in(route) if route else None

    @property
    def _ways(self) -> tuple[int, ...]:
        """This changes whenever a place that was out of reach may no longer be."""
        world, memory = self.world, self.memory
        doors = len(world.warps) + len(world.exits) + len(world.borders)
        return memory.epoch, doors, self._visits

    def _untried(self, navigator: Navigator) -> Frontier:
        flute = items.FLUTE in overworld.bag(self.player.console.memory())
        return self._frontier.seen_by(navigator, flute)

    def _explore(self, limit: float = math.inf) -> Route | None:
        """To the nearest thing untried. After a loss, training comes first unless that is near."""
        level, navigator = self.walker.level, self._navigator(opening_gates=True)
        navigator.local = limit <= DOOR
        frontier = self._untried(navigator)
        training = level < self.memory.wanted_level
        self.player.stance.fight_from_level = 0 if training else round(WORTHY_FOE * level)
        if training and (route := self._challenge(len(self.story.events), NEAR_A_BATTLE)):
            return route
        hunting = self._care.hunting(navigator, TRAINING_PENALTY) if training else frontier

        def either(cell: Cell, budget: float) -> Iterator[tuple[float, Move]]:
            yield from frontier(cell, budget)
            yield from hunting(cell, budget)

        stranded = limit == math.inf and self._care.wear >= SPENT
        if stranded and (route := self._care.way_back(navigator, frontier)):
            return route
        goal = either if training else frontier
        known = self.memory.epoch, len(self.world.terrain), len(self.memory.facts)
        sweeping = known == self._sweep[0] and limit == math.inf and goal is frontier
        route = navigator.route("", goal, least_penalty=self._sweep[1]) if sweeping else None
        if not route or route.penalty > self._sweep[1]:
            route = navigator.route("", goal, limit)
        if not route:
            return None
        if route.penalty >= PUZZLE:
            self._sweep = known, route.penalty
        last, route.explores = route.moves[-1], True
        route.aim = EXPLORING[last.verb]
        return self._care.settle_in(route) if last.verb == Verb.STEP and last.to else route
