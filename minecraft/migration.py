"""Minecraft's runs of format 1, turned into format 2."""

from shared.checkpoints import Tree
from shared.migration import Migration, Renames, Settings

RENAMES = {
    "sight": "observation",
    "dqn.network": "network",
    "dqn.hidden": "hidden_size",
    "dqn.worlds": "num_envs",
    "dqn.updates": "gradient_steps",
    "dqn.batch": "batch_size",
    "dqn.memory": "buffer_size",
    "dqn.warm_up": "learning_starts",
    "dqn.discount": "gamma",
    "dqn.rate": "learning_rate",
    "dqn.final_rate": "learning_rate_end",
    "dqn.rate_steps": "learning_rate_steps",
    "dqn.final_exploration": "epsilon_end",
    "dqn.exploration_steps": "epsilon_steps",
    "dqn.target_rate": "tau",
    "dqn.clip": "max_grad_norm",
    "dqn.mirror": "augment",
    "dqn.trial_steps": "evaluate_every",
    "dqn.trial_drops": "eval_episodes",
}
ENTRIES = {"ages": "elapsed", "ends": "terminated", "rounds": "count", "looks": "appearances"}
SMALL_LAYERS = ("conv1", "conv2", "fc1", "norm", "fc2", "head")
CLASSIC_LAYERS = ("conv1", "conv2", "conv3", "fc1", "head")


class MinecraftMigration(Migration):
    """Format 1 keeps the DQN's settings in a table, and its weights in lists."""

    def renames(self, old: Settings) -> Renames:
        return RENAMES

    def model(self, model: Tree, settings: Settings) -> Tree:
        return {"weights": _named(model["weights"], settings)}

    def learner(self, state: Tree, settings: Settings) -> Tree:
        agent = state["agent"]
        for table in (state["replay"], state["drops"]):
            table.update({new: table.pop(old) for old, new in ENTRIES.items() if old in table})
        return {
            "q_network": _named(agent["network"], settings),
            "target_network": _named(agent["target"], settings),
            "optimizer": _named(agent["adam"], settings) if agent["adam"] else {},
            "buffer": state["replay"],
            "envs": state["drops"],
            "rng": state["generator"],
        }

    def metrics(self, settings: Settings) -> Renames:
        return {"trial": "eval_landed", "exploration": "epsilon"}

    def play_flags(self, flags: list[str]) -> list[str]:
        changes: dict[str, list[str]] = {"--blank": ["--policy", "blind"], "--no-blank": []}
        if "--blank" in flags:
            changes |= {"model": ["blind"], "--policy=model": []}
        return [new for flag in flags for new in changes.get(flag, [flag])]


def _named(parameters: list, settings: Settings) -> Tree:
    layers = CLASSIC_LAYERS if settings.get("network") == "classic" else SMALL_LAYERS
    names = [f"{layer}.{part}" for layer in layers for part in ("weight", "bias")]
    return dict(zip(names, parameters, strict=True))


MIGRATION = MinecraftMigration()
