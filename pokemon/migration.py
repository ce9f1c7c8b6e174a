"""Pokémon's runs of format 1, in format 2. Here the room's changes join the battles'."""

from pokemon.battle.migration import BattleMigration
from shared.checkpoints import Tree, Weights
from shared.migration import Renames, Settings

ROOM_RENAMES = {
    "discount": "gamma",
    "memory": "buffer_size",
    "warm_up": "learning_starts",
    "batch": "batch_size",
    "update_every": "train_frequency",
    "target_every": "target_update_episodes",
    "least_epsilon": "epsilon_end",
}
BUFFER_COLUMNS = ("observations", "actions", "rewards", "next_observations", "terminated")


class PokemonMigration(BattleMigration):
    """Settings that name no task, as a sweep's may, are the room's."""

    def renames(self, old: Settings) -> Renames:
        return super().renames(old) if _is_battle(old) else ROOM_RENAMES

    def model(self, model: Tree, settings: Settings) -> Tree:
        if _is_battle(settings):
            return super().model(model, settings)
        return {"weights": _named(model["weights"])}

    def learner(self, state: Tree, settings: Settings) -> Tree:
        if _is_battle(settings):
            return super().learner(state, settings)
        weights = _named(state["weights"])
        flat = [path.replace("/", "_") for path in weights]
        moments = [f"{name}_{moment}" for name in flat for moment in ("momentum", "velocity")]
        adam = [f"adam/{name}" for name in ("iteration", "learning_rate", *moments)]
        return {
            "weights": weights,
            "target": _named(state["target"]),
            "optimizer": dict(zip(adam, state["optimizer"], strict=True)),
            "buffer": dict(zip(BUFFER_COLUMNS, state["replay"]["moves"], strict=True)),
            "added": state["replay"]["added"],
            "episodes": state["episodes"],
            "unfinished": state["unfinished"],
            "rng": state["generator"],
        }


def _is_battle(settings: Settings) -> bool:
    return settings.get("task") == "battle"


def _named(weights: object) -> Weights:
    arrays = enumerate(weights if isinstance(weights, list) else [])
    return {f"q/dense_{at // 2}/{('kernel', 'bias')[at % 2]}": array for at, array in arrays}


MIGRATION = PokemonMigration()
