"""Scripted rules for when the party needs looking after. Where to go for that is learned."""

from pokemon.adventure.agents.frontier import BORDER, DOOR
from pokemon.adventure.agents.search import Goal, Move, Navigator, Route, Verb
from pokemon.adventure.agents.walker import Walker
from pokemon.adventure.agents.world import Habitat
from pokemon.adventure.skills import party, shopping, start_menu
from pokemon.adventure.skills.fighting import Fight
from pokemon.backends.gameboy import items, overworld
from pokemon.backends.gameboy.overworld import Cell, beside
from pokemon.battle.dex import Status

FIT, SPENT = 0.3, 0.65
"""Degrees of wear. Up to the first it takes on a trainer, and a loss is blamed on its level."""
IN_PASSING, NEAR, FAR = 25, 45, 500
"""The steps that a healer is worth when scratched, when no longer fit, and when spent."""
MOST_FAILURES = 2
POTION_HEALTH = 0.5
FAIR_SAMPLE = 6
LONGEST_HUNT = 500
"""Moves in a habitat without a battle. Some of its cells may be safe."""
PER_WEAKER_LEVEL = 12
"""The steps that wild Pokémon of one level more are worth."""


class Care:
    """Each method gives a route if there is a need, and somewhere known to meet it."""

    def __init__(self, walker: Walker) -> None:
        self._walker, self._world, self._memory = walker, walker.world, walker.memory
        self._player, self._console = walker.player, walker.player.console
        self._quiet_moves = 0

    @property
    def wear(self) -> float:
        """The first member's."""
        return party.wear(self._walker.party[0]) if self._walker.party else 0

    def do_chores(self) -> None:
        """Teach what is worth teaching, and keep room in the bag."""
        walker, player, memory = self._walker, self._player, self._memory
        lesson = party.next_lesson(self._console, walker.party)
        if lesson and lesson[0] not in memory.fumbled:
            memory.fumbled.add(item := lesson[0])
            start_menu.use_item(player, *lesson)
            walker.refresh()
            if item < items.FIRST_TM:
                memory.next_epoch()
                memory.fumbled.add(item)
            elif item in memory.sources:
                walker.story.events[memory.sources[item]].useful = True
        kept = walker.story.precious_items()
        while (spare := start_menu.spare_item(player, kept)) and spare not in memory.fumbled:
            start_menu.toss(player, spare)
            walker.refresh()
            if spare in overworld.bag(self._console.memory()):
                memory.fumbled.add(spare)

    def heal(self, navigator: Navigator, reach: int = 0) -> Route | None:
        """To a healer near enough for the wear, or within ``reach``. Or take medicine."""
        memory = self._memory
        if self.wear <= 0:
            memory.healing = False
            return None
        healers = [
            each for each in self._world.healers if memory.misses.get(each, 0) < MOST_FAILURES
        ]
        if self.wear <= FIT and not (reach or memory.healing):
            # It is worth it only as a new place to wake up in.
            healers = [each for each in healers if each != memory.last_healer]
        goal = navigator.talking_to(sorted(healers))
        reach = FAR if memory.healing else max(reach, NEAR if self.wear > FIT else IN_PASSING)
        route = navigator.route("Heal", goal, reach)
        if not route and self._take_medicine():
            return self.heal(navigator)
        if not route and self.wear >= SPENT:
            route = navigator.route("Heal", goal, FAR)
        memory.healing = route is not None
        return route

    def way_back(self, navigator: Navigator, frontier: Goal) -> Route | None:
        """With no known way to a healer: to try a door or a border by which it came."""
        entrances = self._memory.entrances
        near = entrances | {beside(cell, side) for cell in entrances for side in range(4)}

        def goal(cell: Cell, _: float) -> list[tuple[float, Move]]:
            if cell not in near:
                return []
            moves = frontier(cell, BORDER + 1)
            ways = (
                move for cost, move in moves if move.verb == Verb.STEP and DOOR <= cost <= BORDER
            )
            return [(0, move) for move in ways]

        if route := navigator.route("Find the way back", goal, FAR):
            route.explores = True
        return route

    def _take_medicine(self) -> bool:
        lead, bag = self._walker.party[0], overworld.bag(self._console.memory())
        cures = {Status.NONE: (), Status.POISON: items.POISON_CURES}.get(
            lead.status, items.CURE_ALLS
        )
        potions = items.POTIONS if party.health(lead) < POTION_HEALTH else ()
        held = [item for item in (*cures, *potions) if item in bag.keys() - self._memory.fumbled]
        if not held or not lead.hp:
            return False
        start_menu.use_item(self._player, held[0], 0)
        self._walker.refresh()
        if self._walker.party[0] == lead:
            self._memory.fumbled.add(held[0])
        return True

    def stock_up(self, navigator: Navigator) -> Route | None:
        """To a shop on the way, if it sells potions that are worth a turn and few are left."""
        lead, memory = self._walker.party[:1], self._memory
        strong = party.battle_potions(lead[0]) if lead else []
        bag = overworld.bag(self._console.memory())
        if not strong or 2 * sum(bag.get(item, 0) for item in strong) >= shopping.POTIONS_WANTED:
            return None
        shops = [
            shop
            for shop, sold in self._world.shops.items()
            if memory.asked.get(shop) != memory.epoch
            if any(shopping.shopping_list(self._console, sold, False).get(p, 0) > 2 for p in strong)
        ]
        return navigator.route("Buy potions", navigator.talking_to(shops), NEAR) if shops else None

    def catch(self, navigator: Navigator, moves: set[party.FieldMove]) -> Route | None:
        """To buy balls, and then to where a species that can learn one of the moves was met.

        If none has been, to where few wild Pokémon have been met.
        """
        cartridge = self._console.cartridge
        homes = {
            habitat: 0.0
            for habitat, levels in self._world.habitats.items()
            if any(
                items.can_learn(cartridge, species, move) for move in moves for species in levels
            )
        }
        if moves and not homes:
            met = self._world.encounters
            homes = {each: 0.0 for each in self._world.habitats if met.get(each, 0) < FAIR_SAMPLE}
        if not homes:
            return None
        if not overworld.bag(self._console.memory()).keys().isdisjoint(items.BALLS):
            return navigator.route("Catch one for a field move", self._roaming(navigator, homes))
        shops = [
            shop
            for shop, sold in self._world.shops.items()
            if not shopping.shopping_list(self._console, sold, True).keys().isdisjoint(items.BALLS)
        ]
        return navigator.route("Buy balls", navigator.talking_to(shops)) if shops else None

    def hunting(self, navigator: Navigator, penalty: float = 0) -> Goal:
        """Where the strongest wild Pokémon are that are near, and no stronger than the party."""
        memory, here = self._memory, self._walker.scene.place
        if memory.habitat == (here[0], self._world.terrain[here]):
            return self._roaming(navigator, {memory.habitat: 0})
        levels = {
            habitat: max(met.values())
            for habitat, met in self._world.habitats.items()
            if habitat[0] in memory.maps and max(met.values()) <= self._walker.level
            if habitat not in memory.barren
        }
        best = max(levels.values(), default=0)
        weakness = {habitat: PER_WEAKER_LEVEL * (best - level) for habitat, level in levels.items()}
        return self._roaming(navigator, {each: penalty + weakness[each] for each in weakness})

    def settle_in(self, route: Route) -> Route:
        """Keep to the habitat that a ``hunting`` route leads to."""
        cell = beside(route.moves[-1].cell, route.moves[-1].direction)
        self._memory.habitat = cell[0], self._world.terrain[cell]
        route.aim = f"Fight wild Pokémon until level {self._memory.wanted_level}"
        return route

    def review(self, fights: list[Fight]) -> None:
        """Give up a habitat in which nothing is met, or nothing can be fought."""
        memory, here = self._memory, self._walker.scene.place
        at_home = memory.habitat == (here[0], self._world.terrain[here])
        self._quiet_moves = 0 if fights else self._quiet_moves + at_home
        barren = self._quiet_moves > LONGEST_HUNT or any(fight.unfightable for fight in fights)
        if memory.habitat and at_home and barren:
            memory.barren.add(memory.habitat)
            memory.habitat, self._quiet_moves = None, 0

    def _roaming(self, navigator: Navigator, penalties: dict[Habitat, float]) -> Goal:
        terrain = self._world.terrain
        return navigator.stepping_on(lambda cell: penalties.get((cell[0], terrain.get(cell, -1))))
