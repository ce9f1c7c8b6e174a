"""Format 1 of battle runs, whose settings had other names and whose weights had none."""

from shared.checkpoints import Tree
from shared.migration import Migration, Renames, Settings

RENAMES = {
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


class BattleMigration(Migration):
    """A format 1 run stored both agents' settings, and format 2 stores its own agent's."""

    def renames(self, old: Settings) -> Renames:
        unused = {"ppo": "dqn.", "dqn": "ppo."}.get(old.get("agent", ""), ())
        return {name: None if name.startswith(unused) else new for name, new in RENAMES.items()}

    def settings(self, renamed: Settings) -> Settings:
        """Format 1 counted the steps in which epsilon's line would reach 0, not ``epsilon_end``."""
        if renamed.get("epsilon_steps") and renamed["epsilon_start"]:
            share = 1 - renamed["epsilon_end"] / renamed["epsilon_start"]
            return renamed | {"epsilon_steps": max(round(renamed["epsilon_steps"] * share), 1)}
        return renamed

    def model(self, model: Tree, settings: Settings) -> Tree:
        return {"weights": dict(zip(_weight_names(settings), model["weights"], strict=True))}

    def learner(self, state: Tree, settings: Settings) -> Tree:
        slots = ["iteration", "learning_rate"] + [
            f"{name.replace('/', '_')}_{moment}"
            for name in _weight_names(settings)
            for moment in ("momentum", "velocity")
        ]
        adam = zip(slots, state["optimizer"], strict=True)
        env = state["practice"]
        env["next_luck"], env["battles"]["rng_state"] = env["next_dice"], env["battles"]["dice"]
        del env["next_dice"], env["battles"]["dice"]
        learner = {
            "network": self.model(state["network"], settings),
            "optimizer": {f"adam/{slot}": array for slot, array in adam},
            "rng": state["generator"],
            "env": env,
            "pool": [self.model(model, settings) for model in state["pool"]],
        }
        if settings["agent"] == "dqn":
            fields, replay = ("observations", "actions", "rewards", "terminated"), state["replay"]
            learner["buffer"] = dict(
                zip(fields, replay["arrays"], strict=True), added=replay["moments"]
            )
            learner["target_network"] = self.model(state["target"], settings)
            learner["gradient_steps"] = state["updates"]
        return learner

    def metrics(self, settings: Settings) -> Renames:
        return {"exploration": "epsilon", "check": "eval_score"}


def _weight_names(settings: Settings) -> list[str]:
    layers = (
        CLASSIC_LAYERS[settings["agent"]] if settings["network"] == "classic" else SHARED_LAYERS
    )
    return [f"{layer}/{part}" for layer in layers for part in ("kernel", "bias")]


MIGRATION = BattleMigration()
