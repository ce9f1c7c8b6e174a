"""``--task journey``: two agents and two scripts, from power-on to the rival battle's end."""

import dataclasses
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from pokemon.adventure.settings import JourneyPlaySettings
from pokemon.backends.bedroom import LiveRoom, Point
from pokemon.backends.gameboy import power_on
from pokemon.backends.gameboy.state import START, Position
from pokemon.battle.live import route
from pokemon.battle.live.evaluation import LiveEvaluator
from pokemon.room.evaluation import RoomEvaluator
from pokemon.room.policies import ModelPolicy
from pokemon.room.settings import RoomPlaySettings
from pokemon.room.view import RoomViewer
from pokemon.view import Keys
from shared.results import Episode, Result, identify_model, interval_text, rate_interval
from shared.view import View


class NewGame(LiveRoom):
    """The bedroom as the opening has just left it, rather than from the cached start."""

    def begin(self, tile: Point | None) -> Position:
        return START


class JourneyEvaluator(LiveEvaluator[JourneyPlaySettings]):
    """A journey succeeds by reaching the end of the rival battle, won or lost."""

    task, title = "journey", "Pokémon: from power-on to the rival"
    controls = "Arrows: walk, 1-9: choose"

    def open(self, agent: object, resources: ExitStack) -> None:
        self.room = room = RoomEvaluator(RoomPlaySettings())
        room.policy = ModelPolicy(self.flags.room_model)
        super().open(agent, resources)
        room.env = resources.enter_context(room.policy.make_env(room=NewGame(self.console)))

    def play(self, seed: int) -> Episode:
        console, rng = self.console, np.random.default_rng(seed)
        self.scoreboard.start()
        self.label(power_on.LABEL)
        console.restart()
        self.pause(rng)
        power_on.play_opening(console)
        self.pause(rng)

        walk = self._walk(seed)
        info: dict[str, Any] = {"path": walk.details["path"], "outcome": None}
        if not walk.success:
            return self.conclude(seed, walk.steps, info, "Still in the bedroom")

        self.label(route.FROM_STAIRS)
        self.pause(rng)
        route.walk_to_rival(console, starter := self.flags.starter_for(seed))
        info |= self.fight(seed) | ({"starter": starter} if console.cartridge.real else {})
        return self.conclude(seed, walk.steps + len(info["choices"]), info)

    def outcome(self, seed: int, steps: int, info: dict[str, Any]) -> Episode:
        finished = info.get("finished", False)
        return Episode(seed, float(finished), finished, steps, info)

    def summary(self, episodes: Sequence[Episode]) -> dict[str, Any]:
        wins, count = sum(each.details["outcome"] == "win" for each in episodes), len(episodes)
        interval = rate_interval(wins, count) if count > 1 else None
        walker = identify_model(self.room.policy.run)
        conditions = {"starter": self.flags.starter, "room_checksum": walker and walker.checksum}
        return conditions | {"win_rate": wins / count, "win_ci95": interval}

    def notes(self, result: Result) -> list[str]:
        rate, interval = result.extra["win_rate"], result.extra["win_ci95"]
        return [f"Rival beaten: {rate:.1%}{interval_text(interval, '.1f', 100)}"]

    def _walk(self, seed: int) -> Episode:
        """The bedroom has a scoreboard of its own, since its rewards are another agent's."""
        room, view, model = self.room, self.live_view, identify_model(self.room.policy.run)
        board = dataclasses.replace(self.scoreboard, model_step=model.step if model else None)
        room.scoreboard = view.window.scoreboard = board
        room.viewer = RoomViewer(room.policy, board, self._offer_step, view.show, lambda _: None)
        walk = room.play(seed)
        view.window.scoreboard, self.scoreboard.assisted = self.scoreboard, board.assisted
        return walk

    def _offer_step(self, view: View, keys: Keys) -> str | None:
        view.status = ["Room agent", *view.status]
        return self.live_view.offer(view, keys)
