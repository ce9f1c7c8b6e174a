"""Pokémon's runs of format 1, whose settings had other names and whose weights had none."""

from shared.checkpoints import Tree
from shared.migration import Migration, Renames, Settings, keras_adam, named

ROOM_RENAMES = {
    "discount": "gamma",
    "memory": "buffer_size",
    "warm_up": "learning_starts",
    "batch": "batch_size",
    "update_every": "train_frequency",
    "target_every": "target_update_episodes",
    "least_epsilon": "epsilon_end",
}
BATTLE_RENAMES = {
    "battles": "num_envs",
    "batch": "batch_size",
    "half_life": "learning_rate_half_life",
    "discount": "gamma",
    "check_every": "evaluate_every",
    "check_battles": "eval_episodes",
    "ppo.rollout": "rollout_steps",
    "ppo.epochs": "n_epochs",
    "ppo.trace": "gae_lambda",
    "ppo.clip": "clip_range",
    "ppo.entropy": "ent_coef",
    "ppo.value": "vf_coef",
    "dqn.memory": "buffer_size",
    "dqn.warm_up": "learning_starts",
    "dqn.updates": "gradient_steps",
    "dqn.lookahead": "n_step",
    "dqn.double": "double_q",
    "dqn.target_every": "target_update_interval",
    "dqn.explore": "epsilon_start",
    "dqn.explore_floor": "epsilon_end",
    "dqn.explore_steps": "epsilon_steps",
    "dqn.explore_decay": "epsilon_decay",
}
SHARED_LAYERS = (
    *("move_encoder", "member_encoder", "hidden", "context", "member_query", "move_query"),
    *("member_linear", "move_linear", "switch", "pass", "value"),
)
CLASSIC_LAYERS = {
    "ppo": ("first", "second", "value", "scores"),
    "dqn": ("first", "second", "scores"),
}
"""In the order that format 1 lists their weights."""


class PokemonMigration(Migration):
    """Settings that name no task, as a sweep's may, are the room's."""

    def renames(self, old: Settings) -> Renames:
        """A format 1 battle run stored both agents' settings, and format 2 its own agent's."""
        if old.get("task") != "battle":
            return ROOM_RENAMES
        unused = {"ppo": "dqn.", "dqn": "ppo."}.get(old.get("agent", ""), ())
        return BATTLE_RENAMES | {name: None for name in BATTLE_RENAMES if name.startswith(unused)}

    def scales(self, renamed: Settings) -> dict[str, float]:
        """Format 1 counts the steps in which epsilon's line would reach 0, not ``epsilon_end``."""
        start, end = renamed.get("epsilon_start", 0.5), renamed.get("epsilon_end", 0.04)
        return {"epsilon_steps": 1 - end / start} if start else {}

    def model(self, model: Tree, settings: Settings) -> Tree:
        if settings.get("task") != "battle":
            return {"weights": _room_weights(model["weights"])}
        classic = settings["network"] == "classic"
        layers = CLASSIC_LAYERS[settings["agent"]] if classic else SHARED_LAYERS
        names = [f"{layer}/{part}" for layer in layers for part in ("kernel", "bias")]
        return {"weights": named(names, model["weights"])}

    def learner(self, state: Tree, settings: Settings) -> Tree:
        if settings.get("task") != "battle":
            return _room_learner(state)
        network, env = self.model(state["network"], settings), state["practice"]
        env["next_luck"], env["battles"]["rng_state"] = env["next_dice"], env["battles"]["dice"]
        del env["next_dice"], env["battles"]["dice"]
        learner = {
            "network": network,
            "optimizer": keras_adam(network["weights"], state["optimizer"]),
            "rng": state["generator"],
            "env": env,
            "pool": [self.model(model, settings) for model in state["pool"]],
        }
        if settings["agent"] == "dqn":
            fields, replay = ("observations", "actions", "rewards", "terminated"), state["replay"]
            learner["buffer"] = named(fields, replay["arrays"]) | {"added": replay["moments"]}
            learner["target_network"] = self.model(state["target"], settings)
            learner["gradient_steps"] = state["updates"]
        return learner

    def metrics(self, settings: Settings) -> Renames:
        return {"exploration": "epsilon", "check": "eval_score"}


def _room_weights(weights: object) -> Tree:
    arrays = enumerate(weights if isinstance(weights, list) else [])
    return {f"q/dense_{at // 2}/{('kernel', 'bias')[at % 2]}": array for at, array in arrays}


def _room_learner(state: Tree) -> Tree:
    weights = _room_weights(state["weights"])
    columns = ("observations", "actions", "rewards", "next_observations", "terminated")
    return {
        "weights": weights,
        "target": _room_weights(state["target"]),
        "optimizer": keras_adam(weights, state["optimizer"]),
        "buffer": named(columns, state["replay"]["moves"]),
        "added": state["replay"]["added"],
        "episodes": state["episodes"],
        "unfinished": state["unfinished"],
        "rng": state["generator"],
    }


MIGRATION = PokemonMigration()
