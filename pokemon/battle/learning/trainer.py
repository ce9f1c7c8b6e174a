"""The training loop for battles."""

import numpy as np

from pokemon.battle.arena import Format, play_series
from pokemon.battle.learning.agent import Agent
from pokemon.battle.learning.dqn import DQN
from pokemon.battle.learning.network import tf
from pokemon.battle.learning.ppo import PPO
from pokemon.battle.policies import Policy, load_policy
from pokemon.battle.settings import BattleSettings, check_rules, check_used
from pokemon.battle.sim.features import CLASSIC_WIDTH, WIDTH
from pokemon.battle.sim.state import Outcome
from shared.errors import Arguments
from shared.frameworks import configure_tensorflow
from shared.settings import check_memory
from shared.training import Training


def train(settings: BattleSettings, argv: Arguments = None) -> None:
    """Train until a limit is reached. A step is one decision of the learner's."""
    check_rules(
        settings.rules, settings.team_size, settings.network, settings.opponent, settings.in_game
    )
    if not settings.resume:
        check_used(settings)
    check_memory(memory_needed(settings), "training with these sizes")
    configure_tensorflow(tf, settings.device, settings.workers)
    agent = PPO(settings) if settings.agent == "ppo" else DQN(settings)
    with Training("pokemon", settings, agent, argv=argv) as training:

        def judge() -> None:
            merit = check(agent)
            training.log({"check": merit})
            training.keep_best(merit)

        with training.untimed():
            agent.compile(check_opponent(settings))
        while training.proceed():
            if settings.opponent == "self":
                if not agent.pool:
                    agent.remember_self()
                agent.draw_opponent()

            before = training.step
            decisions, figures = agent.update(before)
            training.step += decisions
            training.log(agent.practice.figures() | figures)

            if settings.opponent == "self" and _crossed(before, training.step, settings.pool_every):
                agent.remember_self()
            if settings.check_every and _crossed(before, training.step, settings.check_every):
                judge()
        if settings.check_every:
            training.judge_last(judge)


def memory_needed(settings: BattleSettings) -> int:
    """Roughly the bytes of the stored decisions, their one copy, and a batch's activations."""
    is_ppo, classic = settings.agent == "ppo", settings.network == "classic"
    decisions = settings.battles * settings.ppo.rollout if is_ppo else settings.dqn.memory
    batch = min(settings.batch, decisions) if is_ppo else settings.batch
    return 4 * (2 * decisions * (CLASSIC_WIDTH if classic else WIDTH) + 16 * batch * settings.width)


def _crossed(before: int, after: int, every: int) -> bool:
    return before // every != after // every


def check_opponent(settings: BattleSettings) -> Policy:
    """Whom the checks are against."""
    return load_policy("random" if settings.rules == "classic" else "greedy")


def check(agent: Agent) -> float:
    """The agent's points in the same battles each time: 1 for a win and a half for a draw."""
    settings = agent.settings
    kind = Format(settings.rules, settings.team_size, in_game=settings.in_game)
    seeds, opponent = np.arange(settings.check_battles), check_opponent(settings)
    outcomes, _ = play_series(kind, seeds, agent.policy, opponent)
    return float(np.mean(outcomes == Outcome.WIN) + np.mean(outcomes == Outcome.DRAW) / 2)
