"""Plays real games as the policy would, from the text, but in the compiled Z-machine."""

import copy
from collections import Counter
from collections.abc import Iterable, Sequence

from zork.agents.explorer.describer import LONGEST_LIFE
from zork.agents.explorer.model import ROOM, Fact, Operator, Plan
from zork.agents.explorer.operators import OperatorLearner
from zork.agents.explorer.planner import MOST_REPEATS, Planner
from zork.agents.explorer.reader import Percept, Reader, opening_of
from zork.agents.explorer.survey import NULL

TURN_COST, BURN_COST, WIN_POINTS = 0.02, 0.03, 50
MOST_REROLLS, FEW_REROLLS, MISHAP_TRIALS = 24, 5, 12
CACHED_LOOKS = 100_000
EXPOSURE_COST, LONGEST_EXPOSURE = 0.02, 100
"""Where there are thefts: what a draft pays for each turn of the player's, and for each that a
thing lies between being seen and being taken, up to that many."""
QUIET_TURNS = 20
"""After so many with no random number drawn, turns stop counting as exposure."""
FEWEST_THEFTS = 4
LONGEST_APPROACH = 4
"""A fight's risk includes the wounds since a risky move that came so few commands before it."""
WOUND = 0.08
"""The share of a death that a wound on the way counts for."""
RISK_TRIALS, SCORE_BAND = 96, 10
"""A risk is measured anew for each so many points, since strength may grow with them."""


class Game:
    """A planner in a real game, which can be copied between steps."""

    def __init__(self, planner: Planner, state: bytes) -> None:
        self.planner, self.state = planner, state
        self.commands: list[str] = []
        self.score, self.ending = 0, ""
        self.repeats = 0
        """The commands that went on steps which need luck. Their count is noise."""
        self.survival, self.banked = 1.0, 0.0
        """The chance of having come this far, and the expected points of having not."""
        self.peril = 0, b""
        """The turn and the state before the last command that had a risk."""
        self.exposure = 0.0
        """What has been paid for leaving things about, and for using up a light."""
        self.chancy_turns = self.drew_at = 0
        self.lying: dict[int, int] = {}
        """For each thing that was seen and left, the ``chancy_turns`` at that time."""

    def fork(self, rest: Plan) -> "Game":
        twin = copy.copy(self)
        twin.planner = self.planner.copy(rest)
        twin.commands, twin.lying = list(self.commands), dict(self.lying)
        return twin

    def expose(self, drew: bool, cost: float) -> None:
        """Count a turn, and pay for the things that it has picked up."""
        beliefs, turn = self.planner.beliefs, len(self.commands)
        self.drew_at = turn if drew else self.drew_at
        if turn - self.drew_at < QUIET_TURNS:
            self.chancy_turns += 1
            self.exposure += cost
        if any(
            each.life < LONGEST_LIFE and beliefs.shines(each) for each in self.planner.good_lights()
        ):
            self.exposure += BURN_COST
        for thing in beliefs.visible:
            self.lying.setdefault(thing, self.chancy_turns)
        for thing in self.lying.keys() & beliefs.held:
            self.exposure += cost * min(self.chancy_turns - self.lying.pop(thing), LONGEST_EXPOSURE)

    def wager(self, risk: float) -> None:
        """Count a chance that the game would have ended here."""
        self.banked += risk * self.survival * self.score
        self.survival *= 1 - risk

    @property
    def points(self) -> float:
        return self.score + WIN_POINTS * (self.ending == "won")

    @property
    def merit(self) -> float:
        turns = len(self.commands) - self.repeats
        return self.banked + self.survival * self.points - TURN_COST * turns - self.exposure


class Player:
    def __init__(self, learner: OperatorLearner, turns: int) -> None:
        self.learner, self.model, self.turns = learner, learner.model, turns
        self.world, self.machine = learner.world, learner.machine
        self.learned = False
        """Whether an operator has gained a precondition since this was cleared."""
        self._suspects, self._judged = set[Operator](), set[Operator]()
        """The moves that have done harm. It may have been the time's doing and not the move's, so
        their risk is measured in the state in which they were found."""
        self._risks: dict[tuple[Operator, int, frozenset[Fact]], float] = {}
        self._thefts, self._exposure_cost = 0, 0.0
        self.refresh()

    def count_risks(self) -> None:
        """Bring the risks up to date. Drafts from before and after cannot be compared."""
        self._exposure_cost = EXPOSURE_COST * (self._thefts >= FEWEST_THEFTS)
        world, index = self.world, self.model.index
        for each in self.model.operators.values():
            rivals = index.rivals(each)
            if each.witness and each not in self._judged and (each in self._suspects or rivals):
                self._judged.add(each)
                witness = min([each, *rivals], key=lambda rival: rival.key).witness or each.witness
                world.load(world.unpack(witness), each.needs if rivals else ())
                each.risk = round(self._roll(each, self.machine.save()), 3)

    def refresh(self) -> None:
        """Call when the model has gained places or things."""
        self.reader, self._percepts = Reader(self.model), dict[int, Percept]()

    def perceive(self) -> Percept:
        """The text is read anew only if something in the room differs from every earlier time."""
        world = self.world
        key = self.machine.digest(world.place & ROOM)
        if (percept := self._percepts.get(key)) is None:
            percept = self.reader.read(world.ask("look"), world.ask("inventory"))
            if len(self._percepts) > CACHED_LOOKS:
                self._percepts.clear()
            if percept.places or percept.dark:
                self._percepts[key] = percept
        return percept

    def begin(self, opening: bytes, plan: Plan) -> Game:
        self.world.load(opening)
        game = Game(Planner(self.model, plan), opening)
        game.planner.beliefs.observe("", "", self.perceive())
        game.score = self.world.score
        return game

    def run(self, game: Game, commands: Iterable[str], *, lucky: bool, turns: int = 0) -> None:
        """Give a planner's commands until they or the game end."""
        world, planner = self.world, game.planner
        if game.ending:
            return
        world.load(game.state)
        for command in commands:
            if operator := planner.doing:
                again = game.commands[-1:] == [command]
                game.repeats += bool(operator.spent)
                if lucky and (not again if operator.spent else operator.risk):
                    game.score = world.score
                    game.wager(self._risk(operator, game))
                    game.peril = len(game.commands), self.machine.save()
            if lucky:
                self._send_with_luck(command, planner)
            else:
                world.send(command)
            game.commands += [command, *[""] * self.machine.keys]
            game.ending = world.ending or "long" * (len(game.commands) >= (turns or self.turns))
            if game.ending or (self.learned and planner.careful):
                break
            drew = self.machine.draws > 0
            planner.beliefs.observe(command, self.machine.text, self.perceive())
            if lucky and not (operator and operator.spent):
                game.expose(drew, self._exposure_cost)
        game.state, game.score = self.machine.save(), world.score

    def _risk(self, operator: Operator, game: Game) -> float:
        """The chance that an operator ends the game, from here or somewhere alike."""
        world, before = self.world, self.machine.save()
        beaten = frozenset(each for each in self.model.index.victories if world.holds([each]))
        key = operator, game.score // SCORE_BAND, beaten
        if key not in self._risks:
            turn, state = game.peril
            if operator.spent and state and len(game.commands) - turn <= LONGEST_APPROACH:
                self._risks[key] = self._roll(operator, state, game.commands[turn:])
            else:
                self._risks[key] = self._roll(operator, before)
            world.load(before)
        return self._risks[key]

    def _roll(self, operator: Operator, state: bytes, approach: Sequence[str] = ()) -> float:
        """An operator's mean harm in a state, over the same seeds every time."""
        self.world.load(state, seed=1)
        self.world.send(NULL)
        total, healing = 0.0, self.world.changes(state)
        for trial in range(1, RISK_TRIALS + 1):
            self.world.load(state, seed=trial * 104_729)
            for command in approach:
                if not self.world.ending:
                    self.world.send(command)
            if not self.world.ending:
                self._persist(operator)
            total += self._harm(
                operator, [f for f in self.world.changes(state) if f not in healing]
            )
        return total / (RISK_TRIALS + 1)

    def _harm(self, operator: Operator, changes: list[Fact]) -> float:
        """1 for a death, and less for a wound that a move has brought."""
        if self.world.ending:
            return self.world.ending != "won"
        return WOUND * (bool(operator.to) and self._hurt(changes))

    def _hurt(self, changes: list[Fact]) -> bool:
        return any(self.world.concerns(variable) == self.world.player for variable, _ in changes)

    def _persist(self, operator: Operator) -> None:
        """Give its command as often as the planner would, picking up what is knocked away."""
        world, things = self.world, self.model.things
        tools = [-v for v, value in operator.needs if -v in things and value == world.player]
        for _ in range(MOST_REPEATS if operator.spent else 1):
            fallen = [each for each in tools if world.value(-each) != world.player]
            world.send(f"take {things[fallen[0]].noun}" if fallen else operator.command)
            if world.ending or opening_of(self.machine.text) == operator.spent:
                return

    def _send_with_luck(self, command: str, planner: Planner) -> None:
        """Roll again if the player is robbed or hurt, and undo other thefts. Explain a failure."""
        world, machine, operator = self.world, self.machine, planner.doing
        before, place, held = machine.save(), world.place, planner.beliefs.held
        fighting, tried = operator and operator.spent, planner.beliefs.place == place
        move = operator if operator and operator.to and tried else None
        for roll in range(MOST_REROLLS):
            if roll:
                world.load(before, seed=self.learner.seed())
            world.send(command)
            if not machine.draws or world.ending == "won":
                break
            if world.ending and operator and operator.in_dark and planner.beliefs.dark:
                operator.in_dark, self.learned = False, True
                return
            changes = world.changes(before)
            if move and self._harm(move, changes):
                self._suspects.add(move)
            hurt = self._hurt(changes)
            gone = [-v for v, _ in changes if -v in held]
            if fighting:
                unlucky = world.ending or gone or hurt
            else:
                unlucky = world.ending or hurt or self._unnamed(gone, command)
                unlucky = unlucky and roll < (MOST_REROLLS if move and move.risk else FEW_REROLLS)
            if not unlucky:
                self._undo_thefts(before, changes, command, operator)
                if move:
                    self._suffer_mishaps(move, before, changes, held)
                break
        if not operator or not tried or operator.spent or operator.waits or operator.tries > 1:
            return
        if operator in planner.beliefs.crossed and world.place == operator.to:
            operator.once |= not world.holds(fact for fact in operator.effects if fact[0] > 0)
        wanted = [fact for fact in planner.goals[-1:] if fact in operator.effects]
        if wanted and not operator.to and world.holds(wanted):
            return
        if (operator.to or planner.careful) and not self.learner.reached(operator):
            after, ending = machine.save(), world.ending
            if self.learner.explain(operator, before):
                self.learned = True
            world.load(after)
            world.ending = ending

    def _suffer_mishaps(
        self, move: Operator, before: bytes, changes: list[Fact], held: frozenset[int]
    ) -> None:
        """What a move does by chance to a thing in hand is noted, and always happens in a draft."""
        world = self.world
        held = frozenset(each for each in held if world.value(-each) == world.player)
        if odd := [f for f in changes if f[0] > 0 and world.owner(f[0]) in held]:
            after, counts = self.machine.save(), Counter[Fact]()
            for trial in range(1, MISHAP_TRIALS + 1):
                world.load(before, seed=trial * 104_729)
                world.send(move.command)
                counts.update(fact for fact in odd if world.holds([fact]))
            world.load(after)
            for fact in odd:
                if 1 < counts[fact] < MISHAP_TRIALS and fact not in dict(move.mishaps):
                    move.mishaps += ((fact, world.owner(fact[0])),)
        for fact, thing in move.mishaps:
            if thing in held:
                world.assign(*fact)

    def _unnamed(self, things: list[int], command: str) -> list[int]:
        return [each for each in things if self.model.things[each].noun not in command]

    def _undo_thefts(
        self, before: bytes, changes: list[Fact], command: str, operator: Operator | None
    ) -> None:
        """Put back each thing that has gone from a floor into something else, unasked."""
        world, rooms = self.world, self.model.index.rooms
        taken = [
            -variable
            for variable, holder in changes
            if -variable in self.model.things and holder not in (0, world.player)
            if holder not in rooms and world.value_in(before, variable) in rooms
            if not (operator and (variable, holder) in operator.effects)
        ]
        stolen = self._unnamed(taken, command)
        self._thefts += len(stolen)
        for variable, _ in changes if stolen else ():
            if world.concerns(variable) in stolen:
                world.assign(variable, world.value_in(before, variable))

    def play(self, opening: bytes, plan: Plan) -> Game:
        """A whole game with its own luck, which replays in Jericho."""
        game = self.begin(opening, plan)
        self.run(game, game.planner.play(), lucky=False)
        return game
