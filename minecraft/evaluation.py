"""A policy's falls, as ``evaluate`` and ``play.py`` ask for them."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, cast

from minecraft.env import DropEnv
from minecraft.policies import BatchPolicy, load_policy
from minecraft.settings import MALMO_PORT, POLICIES, PlayFlags, check_port
from minecraft.view import DropViewer
from shared.errors import UserError
from shared.evaluator import Evaluator
from shared.policy import choose_policy
from shared.results import Episode
from shared.values import to_table
from shared.window import Window

BATCH_SIZE = 100
"""Simulated falls that nobody watches are played this many at a time."""


class DropEvaluator(Evaluator[PlayFlags]):
    """A fall scores 1 if it ends alive in the water, and 0 if not."""

    game, score_range = "minecraft", (0, 1)

    def open(self, agent: object, resources: ExitStack) -> None:
        flags = self.flags
        _check(flags)
        task_env = load_policy("idle", flags.task, flags.model).make_env
        given = choose_policy(agent, flags.policy, POLICIES, task_env)
        self.policy = given or load_policy(flags.policy, flags.task, flags.model)

        # The simulator comes first: it tells the task, and a live game would not wait for a
        # policy's slow first call.
        with self.policy.make_env() as simulated:
            settings = cast(DropEnv, simulated.unwrapped).settings
            if flags.task not in (None, settings.task) or (given and given.run and flags.model):
                raise UserError(f"the policy is loaded for {settings.task}; drop task and model")
            if flags.backend != "sim":
                self.policy.reset(seed=0)
                self.policy.act(simulated.reset(seed=0)[0])
        self.task, self.backend = settings.task, flags.backend
        window = Window(f"Minecraft: {self.task}", flags, settings.controls.per_second)
        self.watched = resources.enter_context(window).watched

        self.env = resources.enter_context(self.policy.make_env(**self._keywords(resources)))
        self.unwrapped = cast(DropEnv, self.env.unwrapped)
        self.ran_on = self.unwrapped.backend.ran_on
        if self.watched:
            self.viewer = DropViewer(window, self.unwrapped, self.policy)

    def outcome(self, seed: int, steps: int, info: dict[str, Any]) -> Episode:
        self.ran_on = self.unwrapped.backend.ran_on  # Malmo's stand-in says what it is in a fall.
        details = {"pool": info["pool"], "landing": info["landing"]}
        return Episode(seed, int(info["is_success"]), info["is_success"], steps, details)

    def summary(self, episodes: Sequence[Episode]) -> dict[str, Any]:
        return {"vary": to_table(self.flags.vary)}

    def play_all(self, seeds: Iterable[int]) -> Iterator[Episode]:
        seeds = iter(seeds)
        if self.watched or self.backend != "sim" or not isinstance(self.policy, BatchPolicy):
            yield from map(self.play, seeds)
            return
        while batch := list(itertools.islice(seeds, BATCH_SIZE)):
            envs = self.policy.play_batch(batch, self.flags.vary)
            for index, seed in enumerate(batch):
                info = {"is_success": bool(envs.landed[index]), **envs.backend.positions(index)}
                yield self.outcome(seed, int(envs.elapsed[index]), info)

    def _keywords(self, resources: ExitStack) -> dict[str, Any]:
        """Only those that differ from the defaults, since a user's ``make_env`` may take none."""
        flags, port = self.flags, self.flags.port
        if flags.stand_in:
            from minecraft.backends.malmo.stand_in import StandIn

            port = resources.enter_context(StandIn()).port
        given = {
            "backend": flags.backend,
            "port": port,
            "desktop": flags.desktop,
            "vary": flags.vary,
        }
        return {name: value for name, value in given.items() if value != getattr(PlayFlags(), name)}


def _check(flags: PlayFlags) -> None:
    check_port(flags.port, flags.backend)
    for flag, given, backend in (
        ("--stand-in", flags.stand_in, "malmo"),
        ("--desktop", flags.desktop, "luanti"),
        ("--speed", flags.speed != 1, "sim"),
    ):
        if given and flags.backend != backend:
            raise UserError(f"{flag} goes with --backend {backend}; add that or drop {flag}")
    if flags.stand_in and flags.port != MALMO_PORT:
        raise UserError("--stand-in picks a free port itself; drop --port")
