"""Judging a policy in the room, in the simulator or in an emulator."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from pokemon.backends.bedroom import LAYOUTS, LiveRoom
from pokemon.backends.gameboy import power_on
from pokemon.room.env import STEPS_A_SECOND
from pokemon.room.policies import ModelPolicy, RandomPolicy, RoomPolicy
from pokemon.room.rendering import NO_VALUES, render_policy, save_policy
from pokemon.room.settings import RoomPlaySettings
from pokemon.room.view import CONTROLS, RoomViewer
from pokemon.view import as_adviser, offer, open_game
from shared.errors import UserError
from shared.evaluator import Evaluator
from shared.policy import choose_policy
from shared.results import Episode, Result
from shared.view import View
from shared.window import Window

POLICIES = ("model", "random", "human")
TITLE = "Pokémon: out of the bedroom"


class RoomEvaluator(Evaluator[RoomPlaySettings]):
    """An episode lasts until the stairs, a blocked move or the step limit."""

    game, task, score_range = "pokemon", "room", (0, 1)
    layout = LiveRoom.layout

    def check_workers(self) -> None:
        self.flags.check()
        super().check_workers()

    def open(self, agent: object, resources: ExitStack) -> None:
        flags = self.flags
        flags.check()
        baseline, anywhere = RandomPolicy(flags.model), flags.start == "anywhere"
        policy = choose_policy(agent, flags.policy, POLICIES, baseline.make_env)
        self.policy = policy or (ModelPolicy(flags.model) if flags.plays_model else baseline)
        if human := flags.policy == "human":
            self.policy = as_adviser(self.policy)
        self.backend, start = flags.backend, {"start_by_seed": True} if anywhere else {}
        ours = self.policy if isinstance(self.policy, RoomPolicy) else baseline
        layout = LAYOUTS[ours.settings.layout]
        q_table = ours.q_table if isinstance(ours, ModelPolicy) else NO_VALUES
        if flags.draw:
            if q_table is NO_VALUES:
                raise UserError("--draw shows a model's values, and this has none; drop --policy")
            save_policy(q_table, layout, flags.draw)
        if flags.backend != "sim":
            self._open_game(resources, start)
            return
        self.layout, self.env = layout, resources.enter_context(self.policy.make_env(**start))
        self.ran_on = "the simulator" + ", with pokemonBot's map" * (layout != LiveRoom.layout)
        title, board = f"{TITLE} (simulator)", self.scoreboard
        window = Window(
            title, flags, STEPS_A_SECOND, scoreboard=board, controls=CONTROLS, human=human
        )
        if resources.enter_context(window).watched:
            ask, background = partial(offer, window), render_policy(q_table, layout)
            self.viewer = RoomViewer(self.policy, board, ask, window.show, window.hold, background)
        else:
            self.batch_size = 100

    def _open_game(self, resources: ExitStack, start: dict[str, bool]) -> None:
        board = self.scoreboard
        console, live_view = resources.enter_context(open_game(self.flags, TITLE, board, CONTROLS))
        self.env = resources.enter_context(self.policy.make_env(room=LiveRoom(console), **start))
        self.ran_on = console.ran_on

        def announce(verdict: str) -> None:
            live_view.announce(verdict)
            live_view.show(View(status=[power_on.LABEL]))

        live_view.show(View(status=[power_on.LABEL]))
        self.viewer = RoomViewer(self.policy, board, live_view.offer, live_view.show, announce)

    def outcome(self, seed: int, steps: int, info: dict[str, Any]) -> Episode:
        success, path = info["is_success"], info["path"]
        shortest = success and steps == self.layout.distances()[path[0]]
        details = {"path": path, "outcome": info["outcome"], "shortest": shortest}
        return Episode(seed, float(success), success, steps, details)

    def summary(self, episodes: Sequence[Episode]) -> dict[str, Any]:
        return {
            "start": self.flags.start,
            "max_steps": self.env.get_wrapper_attr("max_steps"),
            "shortest_paths": sum(episode.details["shortest"] for episode in episodes),
        }

    def notes(self, result: Result) -> list[str]:
        return [f"Shortest paths: {result.extra['shortest_paths']} of {len(result.episodes)}"]
