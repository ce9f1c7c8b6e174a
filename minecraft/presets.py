"""The recipe for each task, and the settings of its plain environment."""

from dataclasses import replace

from minecraft.settings import (
    MALMO_PORT,
    Agent,
    BackendName,
    Controls,
    MinecraftSettings,
    Preprocessing,
    Randomization,
    Rewards,
    Task,
)
from shared.errors import UserError

OWN_SETTINGS = {
    "dqn": ("rewards", "network", "gamma", "learning_starts", "epsilon_end", "epsilon_steps"),
    "dagger": ("teacher_steps",),
}
"""The settings that only one learner reads."""


def colour_view() -> Preprocessing:
    """One frame, sharp wherever the point below may be, bobbing or not, and coarse around."""
    return Preprocessing(320, 320, crop=40, above=32, border=12, colour=True, stack=1)


def task_settings(task: Task = "drop") -> MinecraftSettings:
    """A task's plain environment, as it is registered and as the baselines play it."""
    settings = MinecraftSettings(task=task, vary=Randomization())
    if task == "needle":
        settings.observation = Preprocessing(width=512, height=512)
    if task in ("course", "mixed"):
        settings.observation = replace(colour_view(), stack=4)
    if task not in ("drop", "dropper"):
        settings.controls = Controls(ticks=2)
    if task not in ("drop", "needle"):
        settings.rewards = Rewards(landing=2.0, crash=-2.0)
    return settings


def recipe(
    task: Task = "drop",
    preset: str = "default",
    backend: BackendName = "sim",
    agent: Agent | None = None,
) -> MinecraftSettings:
    """The settings that training starts from, for these choices."""
    settings = replace(task_settings(task), backend=backend)
    teachable = task in ("course", "mixed") and (preset, backend) == ("default", "sim")
    if agent == "dagger" or (teachable and not agent):
        if preset == "classic":
            raise UserError("the classic preset is a DQN; drop it or use --agent dqn")
        return _dagger_recipe(settings)
    settings = _classic_recipe(settings) if preset == "classic" else _dqn_recipe(settings)
    if backend != "sim":
        # A live game gives some five steps a second, which leaves time to learn more from each.
        settings = replace(settings, minutes=60.0, vary=Randomization(), num_envs=1)
        settings = replace(settings, learning_starts=100, epsilon_steps=3_000)
        settings.learning_rate_steps = 30_000
        settings.gradient_steps = 1 if preset == "classic" else 4
    return settings


def _dqn_recipe(settings: MinecraftSettings) -> MinecraftSettings:
    if settings.task == "drop":
        return replace(
            settings,
            minutes=1.0,
            observation=Preprocessing(crop=24, above=32, border=4, shrink=4),
            vary=Randomization(1.0, 1.0, 1.0, (0, 6), 1.0, 0.65, 1.0, malmo=0.3, luanti=0.2),
            num_envs=128,
            gradient_steps=2,
            gamma=0.3,
            learning_starts=256,
            learning_rate=3e-3,
            learning_rate_steps=60_000,
            learning_rate_end=2e-4,
            epsilon_steps=3_000,
            epsilon_end=0.4,
            tau=0.04,
            max_grad_norm=0.0,
        )
    settings.vary = Randomization(0.5, 0.5, 0.5)
    if settings.task == "needle":
        return replace(settings, minutes=3.0, learning_rate_steps=1_200_000)
    return replace(settings, minutes=6.0, learning_rate_steps=1_500_000, gamma=0.93)


def _classic_recipe(settings: MinecraftSettings) -> MinecraftSettings:
    return replace(
        settings,
        preset="classic",
        minutes=2.0,
        observation=Preprocessing(crop=0, shrink=1, stack=1),
        controls=Controls(moves="teleports"),
        rewards=Rewards(landing=0, crash=0, floor=0, aim=0, distance=-1, overhead=100, key=0),
        network="classic",
        hidden_size=512,
        num_envs=4,
        batch_size=32,
        buffer_size=4_000,
        learning_starts=128,
        gamma=0.99,
        learning_rate=1e-4,
        epsilon_steps=2_000,
        tau=0.005,
        augment=False,
        eval_episodes=0,
    )


def _dagger_recipe(settings: MinecraftSettings) -> MinecraftSettings:
    steps = 2_000_000 if settings.task in ("course", "mixed") else 700_000
    return replace(
        settings,
        agent="dagger",
        steps=steps,
        observation=colour_view(),
        controls=Controls(ticks=2),
        vary=Randomization(1.0, 0.5, 0.5, (0, 3), 1.0, 0.6, 1.0, malmo=0.35, luanti=0.3),
        hidden_size=160,
        num_envs=128,
        gradient_steps=24,
        batch_size=768,
        buffer_size=64_000,
        learning_rate=3.5e-3,
        learning_rate_steps=steps,
        tau=0.005,
        max_grad_norm=1.0,
        evaluate_every=steps // 10,
        eval_episodes=512,
    )


def check_choices(settings: MinecraftSettings) -> None:
    """Refuse a new run's settings where one would have no effect."""
    usual = recipe(settings.task, settings.preset, settings.backend, settings.agent)
    if settings.port != MALMO_PORT and settings.backend != "malmo":
        raise UserError("port goes with the malmo back end; choose that or drop the port")
    for agent, names in OWN_SETTINGS.items():
        changed = [name for name in names if getattr(settings, name) != getattr(usual, name)]
        if changed and agent != settings.agent:
            raise UserError(f"only {agent} reads {changed[0]}; drop it or add --agent {agent}")
    if settings.agent == "dagger" and (settings.backend, settings.controls.moves) != (
        "sim",
        "keys",
    ):
        raise UserError("dagger's teacher steers by keys in the simulator; use --agent dqn")
    other_period = settings.evaluate_every != usual.evaluate_every
    if other_period and not settings.eval_episodes:
        raise UserError("evaluate_every needs episodes; drop it or raise eval_episodes")
    other_count = settings.eval_episodes not in (0, usual.eval_episodes)
    if settings.backend != "sim" and (other_period or other_count):
        raise UserError("only the simulator evaluates; drop evaluate_every and eval_episodes")
    if settings.buffer_size < (least := settings.num_envs * (settings.observation.stack + 1)):
        raise UserError(f"buffer_size must hold a stack of each fall; raise it to {least:,}")
