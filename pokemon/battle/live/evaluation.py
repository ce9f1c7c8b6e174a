"""Judging a policy in the game itself. A driver of its menus stands in for an environment."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeVar

import gymnasium
import numpy as np

from pokemon import battle
from pokemon.backends.gameboy import power_on
from pokemon.backends.gameboy.roster import WILD
from pokemon.backends.gameboy.save_states import require_runs
from pokemon.battle.dex import SPECIES_NAMES
from pokemon.battle.knowledge import Choice, Foe, Knowledge, Member
from pokemon.battle.live import route, staging
from pokemon.battle.live.driver import BattleDriver, in_battle
from pokemon.battle.live.settings import LiveBattlePlaySettings, LiveSettings
from pokemon.battle.policies import decide, new_view
from pokemon.battle.settings import POLICIES
from pokemon.view import open_game
from shared.errors import UserError, say
from shared.evaluator import Evaluator
from shared.files import MEGABYTE, read_bytes
from shared.policy import choose_policy
from shared.results import Episode, Result
from shared.view import View

LONGEST_PAUSE = 120
"""Frames. The game's luck comes from its timing, which the seed varies by pausing."""
WAIT_FRAMES = 30
"""Between looks while the user plays, since a look at memory may press the save-state key."""
TEAM_SIZE = 3
VERDICTS = {"win": "Won", "loss": "Lost", "draw": "Escaped", None: "Neither side can win"}

Flags = TypeVar("Flags", bound=LiveSettings)


class LiveEvaluator(Evaluator[Flags]):
    """A running game, its live view and the policy that fights in it."""

    game, score_range = "pokemon", (0, 1)
    title: str

    def open(self, agent: object, resources: ExitStack) -> None:
        flags, make_env = self.flags, partial(gymnasium.make, "GameAgents/PokemonBattle-v0")
        flags.check()
        given = choose_policy(agent, flags.policy, POLICIES, make_env)
        self.policy = given or battle.load(flags.model or flags.policy)
        decide(self.policy, Knowledge([Member(1, 5, [1])], Foe(1, 5)))  # The first one compiles.
        self.console, self.live_view = resources.enter_context(open_game(flags, self.title))
        self.backend, self.ran_on = flags.backend, self.console.ran_on
        if flags.starter != "any" and not self.console.cartridge.real:
            raise UserError("the practice cartridge has its own teams; drop --starter")

    def label(self, text: str) -> None:
        """Say on the live view what is going on."""
        self.live_view.show(View(status=[text]))

    def pause(self, rng: np.random.Generator) -> None:
        """Let a seeded number of frames pass."""
        self.console.wait(int(rng.integers(LONGEST_PAUSE)))

    def fight(self, seed: int) -> dict[str, Any]:
        """Fight the battle that has begun, and give its keys in the result file."""
        self.label("A battle begins")
        record = BattleDriver(self.console, self.policy, seed, self._show).fight()
        self.live_view.announce(VERDICTS[record.outcome])
        ending = {"outcome": record.outcome or "draw", "finished": record.outcome is not None}
        return ending | {"choices": record.choices, "messages": record.messages}

    def _show(self, knowledge: Knowledge, choice: Choice) -> None:
        own, foe = knowledge.team[knowledge.active], knowledge.foe
        view = new_view(self.policy)
        view.ratings, view.chosen = choice.ratings, [choice.label]
        view.status = [
            f"Battle agent ({self.policy.name}), --read {self.flags.read}",
            f"{SPECIES_NAMES[own.species]} L{own.level}, {own.hp}/{own.max_hp} HP",
            f"against {SPECIES_NAMES[foe.species]} L{foe.level}, {foe.hp_share:.0%}",
            "" if self.console.cartridge.real else "(Each robot counts as a species.)",
        ]
        self.live_view.show(view)


class LiveBattleEvaluator(LiveEvaluator[LiveBattlePlaySettings]):
    """An episode is one battle: the user's own, a saved one, the rival's or a staged one."""

    task, title = "battle", "Pokémon: a live battle"

    def open(self, agent: object, resources: ExitStack) -> None:
        self.flags.check()
        state = self.flags.state
        self._state = read_bytes(state, "save state", 5 * MEGABYTE) if state else None
        super().open(agent, resources)

    def play(self, seed: int) -> Episode:
        if self.flags.attach:
            self._await_battle()
        else:
            self._begin_battle(seed)
            self.pause(np.random.default_rng(seed))
        info = self.fight(seed)
        return self.outcome(seed, len(info["choices"]), info)

    def outcome(self, seed: int, steps: int, info: dict[str, Any]) -> Episode:
        won = info["outcome"] == "win"
        return Episode(seed, float(won), won, steps, info)

    def summary(self, episodes: Sequence[Episode]) -> dict[str, Any]:
        return {"finished": sum(episode.details["finished"] for episode in episodes)}

    def notes(self, result: Result) -> list[str]:
        return [f"Played to the end: {result.extra['finished']} of {len(result.episodes)}"]

    def _await_battle(self) -> None:
        if not in_battle(self.console.look()):
            say("Waiting for a battle. Play on until one begins, then let go of the keys.")
            self.label("Waiting for a battle")
        while not in_battle(self.console.look()):
            self.console.wait(WAIT_FRAMES)

    def _begin_battle(self, seed: int) -> None:
        if self._state is not None:
            self._load(self._state)
        elif self.flags.foe == "rival":
            self.label(route.FROM_BEDROOM)
            route.meet_rival(self.console, self.flags.starter_for(seed))
        else:
            self.label("Scripted: staging a battle")
            self._stage(seed)

    def _load(self, state: bytes) -> None:
        console, flags = self.console, self.flags
        try:
            if flags.backend == "pyboy":
                require_runs(console.cartridge, state)
            console.restore(state)
        except ValueError as error:
            raise UserError(
                f"{flags.state} did not load in {console.name} ({error}); "
                "give a state that this emulator saved from this game"
            ) from None
        if not console.watch(in_battle, 900):
            raise UserError(f"{flags.state} holds no battle; save it once one has begun")

    def _stage(self, seed: int) -> None:
        console, size, wild = self.console, self.flags.team_size, self.flags.foe == "wild"
        if size and not console.cartridge.real:
            raise UserError("the practice cartridge has its own teams; drop --team-size")
        power_on.begin_in_bedroom(console)
        if console.cartridge.real:
            own, theirs = staging.random_teams(seed, size or TEAM_SIZE)
            staging.stage(console, own, theirs, wild=wild)
        else:
            staging.call_opponent(console, WILD.species if wild else staging.YOUNGSTER)
