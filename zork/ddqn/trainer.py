"""The DDQN's training loop: games side by side, one replay memory, one network."""

from collections.abc import Iterable

import numpy as np

from shared.checkpoints import Tree
from shared.errors import Arguments
from shared.training import Training, training_seed
from zork.ddqn.agent import Agent
from zork.ddqn.games import Game, Outcome, play_turn
from zork.ddqn.habits import Repeats, Tries
from zork.ddqn.replay import Replay, Transition, unpack
from zork.env import ZorkEnv
from zork.language.commands import Phrasebook
from zork.settings import ZorkPlaySettings, ZorkSettings
from zork.story.interpreter import Interpreter
from zork.turns import TURNS, Turn, TurnLog

VALIDATION_GAMES = 4
Figures = dict[str, float]


def train(
    settings: ZorkSettings, interpreter: Interpreter, phrasebook: Phrasebook, argv: Arguments
) -> Training:
    """Train until a limit or a signal."""
    learner = Learner(settings, interpreter, Agent(phrasebook, settings))
    checksum = interpreter.story.checksum
    with Training("zork", settings, learner, argv=argv, checksum=checksum) as training:
        learner.log.path = training.run.file(TURNS)

        def judge() -> None:
            points = learner.validate()
            training.log({"validation_points": points})
            training.keep_best(points)

        while training.proceed():
            for figures in learner.advance():
                training.log(figures)
            training.step = learner.step
            if learner.times_due(settings.ddqn.validate_every):
                judge()
        if 0 < settings.ddqn.validate_every <= learner.step:  # Until then, the latest is kept.
            training.judge_last(judge)
    return training


class Learner:
    """Everything that changes during training."""

    def __init__(self, settings: ZorkSettings, interpreter: Interpreter, agent: Agent) -> None:
        self.settings, self.ddqn = settings, settings.ddqn
        self.interpreter, self.agent = interpreter, agent
        self.generator = np.random.default_rng(settings.seed)
        self.replay = Replay(self.ddqn.replay, self.ddqn.prioritised)
        self.tries, self.log = Tries(), TurnLog()
        self.step = self.started = 0
        self.floors = np.linspace(
            self.ddqn.epsilon_floor, self.ddqn.epsilon_floor_last, self.ddqn.games
        )
        self.games = [self._begin(self._env(settings.turns)) for _ in range(self.ddqn.games)]

    def advance(self) -> list[Figures]:
        """Play one turn of every game, and make the updates that are then due."""
        epsilons = np.maximum(self.floors, self.ddqn.epsilon_decay**self.step)
        explores = self.generator.random(len(self.games)) < epsilons
        greedy = [game for game, random in zip(self.games, explores, strict=True) if not random]
        values = iter(self.agent.values([game.situation for game in greedy]))

        choices = [
            self._explore(game) if random else game.best(next(values))
            for game, random in zip(self.games, explores, strict=True)
        ]

        figures = []
        for slot, outcome in enumerate(play_turn(self.games, choices)):
            game = self.games[slot]
            self._remember(game, outcome, logged=slot < self.ddqn.logged_games)
            if outcome.over:
                figures.append(_summary(game))
                self.games[slot] = self._begin(game.env)

        for _ in range(self.times_due(self.ddqn.learn_every)):
            loss = self.agent.learn(self.replay.sample(self.ddqn.batch, self.generator))
            figures.append({"learning/loss": loss, "exploration/epsilon": epsilons.mean()})
        return figures

    def times_due(self, period: int) -> int:
        """How many multiples of a period the last ``advance`` passed."""
        return period and self.step // period - (self.step - len(self.games)) // period

    def validate(self) -> float:
        """The mean points of a few full-length greedy games, which teach the agent nothing."""
        seeds = np.random.default_rng([self.settings.seed, self.step])
        envs = [self._env(ZorkPlaySettings.turns) for _ in range(VALIDATION_GAMES)]
        for env in envs:
            env.reset(seed=training_seed(seeds))
        games = [Game(env, self.agent, 0) for env in envs]
        while games:
            ratings = self.agent.values([game.situation for game in games])
            outcomes = play_turn(games, list(map(Game.best, games, ratings)))
            games = [
                game for game, outcome in zip(games, outcomes, strict=True) if not outcome.over
            ]
        return float(np.mean([env.score for env in envs]))

    def _explore(self, game: Game) -> int:
        menu = game.situation.menu
        boosts = self.tries.boosts(game.env.room, menu) if self.ddqn.count_tries else 1.0
        return menu.sample(self.generator, boosts)

    def _remember(self, game: Game, outcome: Outcome, logged: bool) -> None:
        self.step += 1
        before, command, reward = outcome.before, outcome.command, sum(outcome.terms.values())
        changed = game.situation.scene != before
        discount = self.ddqn.gamma * (1 if changed else self.ddqn.idle_discount)
        transition = Transition(
            before, command, reward, 0 if outcome.ended else discount, game.situation
        )
        self.replay.ordinary.add(transition)
        for favoured in self._prioritise(game, transition, outcome.points, changed):
            self.replay.prioritised.add(favoured)
        self.tries.add(outcome.room, command, changed)
        if logged:
            env, kinds = game.env, " ".join(outcome.terms)
            texts = (before.surroundings, before.inventory, command, env.moment.reply.text)
            self.log.add(Turn(game.number, env.turn, self.step, *texts, reward, kinds, env.score))

    def _prioritise(
        self, game: Game, transition: Transition, points: int, changed: bool
    ) -> Iterable[Transition]:
        if not self.ddqn.lead_up:
            return [transition] if transition.reward > 0 else []
        if changed:
            game.lead_up.append(transition)
        if points <= 0:
            return [transition] if points else []
        lead_up = list(game.lead_up)
        game.lead_up.clear()
        return lead_up

    def _env(self, turns: int) -> ZorkEnv:
        return ZorkEnv(
            self.interpreter,
            rewards=self.settings.reward_weights,
            turns=turns,
            end_at_death=self.settings.end_at_death,
        )

    def _begin(self, env: ZorkEnv) -> Game:
        env.reset(seed=training_seed(self.generator))
        self.started += 1
        return Game(env, self.agent, self.started)

    def state(self) -> Tree:
        """All that an exact resume needs."""
        return {
            "agent": self.agent.state(),
            "replay": self.replay.state(),
            "tries": self.tries.state(),
            "log": self.log.state(),
            "games": [game.state() for game in self.games],
            "generator": self.generator.bit_generator.state,
            "counters": [self.step, self.started],
        }

    def restore(self, state: Tree) -> None:
        """Go on from a ``state``."""
        self.agent.restore(state["agent"])
        self.replay.restore(state["replay"], self.agent.situation)
        self.tries.restore(state["tries"])
        self.log.restore(state["log"])
        self.generator.bit_generator.state = state["generator"]
        self.step, self.started = state["counters"]
        for slot, stored in enumerate(state["games"]):
            env = self.games[slot].env
            env.restore(stored["env"])
            self.games[slot] = game = Game(env, self.agent, stored["number"])
            game.repeats, game.terms = Repeats(stored["repeats"]), stored["terms"]
            game.lead_up.extend(unpack(stored["lead_up"], self.agent.situation))

    def model(self) -> Tree:
        """What play needs."""
        return self.agent.model()

    def load_model(self, model: Tree) -> None:
        """Start from another run's weights."""
        self.agent.load_model(model)


def _summary(game: Game) -> Figures:
    return {
        "points": game.env.score,
        "return": sum(game.terms.values()),
        "rooms": len(game.env.novelty.rooms),
        **{f"reward/{name}": total for name, total in game.terms.items()},
    }
