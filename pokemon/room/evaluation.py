"""Judging a policy in the room, in the simulator or in an emulator."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from pokemon.backends.bedroom import LAYOUTS, LiveRoom
from pokemon.backends.gameboy import power_on
from pokemon.room.env import STEPS_A_SECOND
from pokemon.room.policies import ModelPolicy, RandomPolicy
from pokemon.room.rendering import bare_room, render_policy, save_policy
from pokemon.room.settings import RoomPlaySettings
from pokemon.room.view import RoomViewer
from pokemon.view import open_game
from shared.errors import UserError
from shared.evaluator import Evaluator
from shared.policy import choose_policy
from shared.results import Episode, Result
from shared.view import View
from shared.window import Window

TITLE = "Pokémon: out of the bedroom"


class RoomEvaluator(Evaluator[RoomPlaySettings]):
    """An episode lasts until the stairs, a blocked move or the step limit."""

    game, task, score_range = "pokemon", "room", (0, 1)
    layout = LiveRoom.layout

    def open(self, agent: object, resources: ExitStack) -> None:
        flags = self.flags
        flags.check()
        baseline = RandomPolicy(flags.model)
        policy = choose_policy(agent, flags.policy, ("model", "random"), baseline.make_env)
        self.policy = policy or (ModelPolicy(flags.model) if flags.policy == "model" else baseline)
        ours = self.policy if isinstance(self.policy, ModelPolicy | RandomPolicy) else baseline
        if flags.draw:
            if not isinstance(ours, ModelPolicy):
                raise UserError("--draw shows a model's values, and this has none; drop --policy")
            save_policy(ours.q_table, LAYOUTS[ours.settings.layout], flags.draw)
        start = {"start_by_seed": True} if flags.start == "anywhere" else {}
        self.backend = flags.backend
        if flags.backend == "sim":
            self.layout = LAYOUTS[ours.settings.layout]
            self._open_simulator(resources, start)
        else:
            self._open_game(resources, start)

    def _open_simulator(self, resources: ExitStack, start: dict[str, bool]) -> None:
        self.env = resources.enter_context(self.policy.make_env(**start))
        classic = self.layout == LAYOUTS["classic"]
        self.ran_on = "the simulator" + ", with pokemonBot's map" * classic
        window = resources.enter_context(Window(f"{TITLE} (simulator)", self.flags, STEPS_A_SECOND))
        if window.watched:
            background = bare_room(self.layout)
            if isinstance(self.policy, ModelPolicy):
                background = render_policy(self.policy.q_table, self.layout)
            self.viewer = RoomViewer(self.policy, window.show, window.hold, background)

    def _open_game(self, resources: ExitStack, start: dict[str, bool]) -> None:
        console, live_view = resources.enter_context(open_game(self.flags, TITLE))
        self.env = resources.enter_context(self.policy.make_env(room=LiveRoom(console), **start))
        self.ran_on = console.ran_on

        def announce(verdict: str) -> None:
            live_view.announce(verdict)
            live_view.show(View(status=[power_on.LABEL]))

        live_view.show(View(status=[power_on.LABEL]))
        self.viewer = RoomViewer(self.policy, live_view.show, announce)

    def outcome(self, seed: int, steps: int, info: dict[str, Any]) -> Episode:
        success, path = info["is_success"], info["path"]
        shortest = success and steps == self.layout.distances()[path[0]]
        details = {"path": path, "outcome": info["outcome"], "shortest": shortest}
        return Episode(seed, float(success), success, steps, details)

    def summary(self, episodes: Sequence[Episode]) -> dict[str, Any]:
        return {"shortest_paths": sum(episode.details["shortest"] for episode in episodes)}

    def notes(self, result: Result) -> list[str]:
        return [f"Shortest paths: {result.extra['shortest_paths']} of {len(result.episodes)}"]
