"""The room's training loop."""

from collections import Counter

import numpy as np

from pokemon.room.agent import Agent
from pokemon.room.env import RoomEnv
from pokemon.room.layout import LAYOUTS
from pokemon.room.picture import save_policy
from pokemon.room.policies import load_values
from pokemon.room.settings import RoomSettings
from pokemon.room.values import shortest_share
from pokemon.room.worlds import SimulatedRoom
from shared.errors import Arguments, say
from shared.training import Diverged, Training, training_seed

JUDGE_EVERY = 500
POLICY_PICTURE = "policy.png"


def train(settings: RoomSettings, argv: Arguments) -> None:
    """Train in the simulator. The model with the most shortest paths is the one that is kept."""
    layout, anywhere = LAYOUTS[settings.layout], settings.start == "anywhere"
    env = RoomEnv(SimulatedRoom(layout), settings.rewards, settings.max_steps, anywhere)
    agent = Agent(settings)

    with Training("pokemon", settings, agent, argv=argv) as training:

        def judge() -> None:
            if not all(np.isfinite(weight).all() for weight in agent.network.get_weights()):
                raise Diverged(f"the weights are not finite at step {training.step:,}")
            if not np.isfinite(values := agent.values()).all():
                raise Diverged(f"the Q-values are not finite at step {training.step:,}")
            shortest = shortest_share(values, layout)
            training.log({"shortest": shortest})
            training.keep_best(shortest)

        with training.untimed():
            agent.compile()
        tile, earned = _take_up_episode(env, agent)
        while training.proceed():
            action = agent.act(tile)
            next_tile, reward, ended, cut_short, info = env.step(action)
            agent.replay.add(tile, action, reward, next_tile, ended)
            agent.unfinished["actions"].append(action)
            earned.update(info["rewards"])
            tile = next_tile
            training.step += 1

            if training.step >= settings.warm_up and training.step % settings.update_every == 0:
                loss = agent.learn(agent.replay.sample(settings.batch, agent.generator))
                training.log({"loss": loss})
            if training.step % JUDGE_EVERY == 0:
                judge()
            if ended or cut_short:
                training.log({"return": earned.total(), "epsilon": agent.epsilon})
                training.log({f"reward/{name}": value for name, value in earned.items()})
                agent.end_episode()
                tile, earned = _take_up_episode(env, agent)
        training.judge_last(judge)

    table, _ = load_values(training.run)
    save_policy(table, layout, training.run.file(POLICY_PICTURE))
    tiles = len(layout.floor)
    say(
        f"It takes a shortest path from {round(shortest_share(table, layout) * tiles)} of {tiles} "
        f"tiles; see {training.run.file(POLICY_PICTURE)}"
    )


def _take_up_episode(env: RoomEnv, agent: Agent) -> tuple[np.ndarray, Counter[str]]:
    """Start an episode, or replay the one that a checkpoint was written in."""
    if not agent.unfinished:
        agent.unfinished = {"seed": training_seed(agent.generator), "actions": []}
    tile, _ = env.reset(seed=agent.unfinished["seed"])
    earned: Counter[str] = Counter()
    for action in agent.unfinished["actions"]:
        tile, _, _, _, info = env.step(action)
        earned.update(info["rewards"])
    return tile, earned
