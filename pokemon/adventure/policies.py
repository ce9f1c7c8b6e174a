"""The explorer and random buttons behind the policy contract, and the registered environment."""

import os
import queue
import threading
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np

from pokemon.adventure.agents.dijkstra import Dijkstra
from pokemon.adventure.agents.explorer import Explorer
from pokemon.adventure.agents.memory import Memory
from pokemon.adventure.agents.model import unpack
from pokemon.adventure.agents.story import Story
from pokemon.adventure.agents.world import World
from pokemon.adventure.env import ACTIONS, AdventureEnv, Observation
from pokemon.adventure.screen.follower import Follower
from pokemon.adventure.screen.player import ScreenPlayer
from pokemon.adventure.settings import MILESTONES, PATIENCE, AdventureSettings
from pokemon.adventure.skills.beginning import begin
from pokemon.adventure.skills.fighting import load_fighter
from pokemon.adventure.skills.player import Player
from pokemon.backends.gameboy import power_on
from pokemon.backends.gameboy.cartridge import Cartridge
from pokemon.backends.gameboy.console import TAP, Button, Console
from pokemon.backends.gameboy.localisation import standing_position
from pokemon.backends.gameboy.state import GameState
from pokemon.battle.knowledge import Foe, Knowledge, Member
from pokemon.battle.policies import decide
from pokemon.settings import MODELS
from shared.errors import UserError
from shared.policy import Policy
from shared.runs import Run
from shared.settings import stored_settings

ENV_ID = "GameAgents/PokemonAdventure-v0"
FINE_FRAMES = 2
"""The game reads the buttons this often on a map, and so does the explorer in an environment."""

Reference = str | os.PathLike[str]


def shipped_model(cartridge: Cartridge) -> Reference:
    """The one that has learned this game."""
    return MODELS / ("adventure" if cartridge.real else "adventure-practice")


class ExplorerPolicy(Policy):
    """The explorer with what a run has learned, or else knowing nothing.

    ``play.py`` lets it press the buttons itself. In its environment it presses them through
    ``act``, two frames at a time, and knows the game by the observation's ``memory`` alone.
    """

    task = "adventure"

    def __init__(self, model: Reference | None, fighter: Reference = "model") -> None:
        self.settings, self._fighter = AdventureSettings(), fighter
        self._remote: _RemoteConsole | None = None
        self._game: tuple[Cartridge, int] | None = None
        """The cartridge and the goal of its latest environment."""
        self._seed = 0
        if model is None:
            self.name = "untrained"
            return
        self.run = run = Run.find(model, "pokemon")
        if (task := run.config["settings"].get("task")) != "adventure":
            raise UserError(f"{run.path} is a model for --task {task}; give one for the adventure")
        self.settings, self._model = stored_settings(run, self.settings), run.load_model()
        self.knowledge()

    @cached_property
    def fighter(self) -> Policy:
        """The battle agent."""
        return load_fighter(self._fighter)

    @property
    def knows_practice(self) -> bool:
        """Whether it has learned the practice cartridge, rather than Red or Blue."""
        return self.run is not None and not self._model["real"]

    def warm_up(self) -> None:
        """The first decision and search may compile, and a running game would not wait."""
        decide(self.fighter, Knowledge([Member(1, 5, [1])], Foe(1, 5)))
        list(Dijkstra[int](lambda _: ()).search(0, {}, 1))

    def knowledge(self, cartridge: Cartridge | None = None) -> tuple[World, Story]:
        """A new copy for each game, so that no episode learns from another."""
        if self.run is None:
            return World(), Story()
        with self.run.reading():
            return unpack(self._model, cartridge)

    def player(self, console: Console, seed: int) -> Player:
        """The skills, for one game."""
        return Player(console, self.fighter, self.settings.starter, seed)

    def explorer(self, player: Player, until: int, frames: int = 0) -> Explorer:
        """The agent, for a game in which the player is free to walk."""
        world, story = self.knowledge(player.console.cartridge)
        return Explorer(player, world, story, Memory(frames=frames, progress_at=frames), until)

    def screen_player(self, console: Console, seed: int) -> ScreenPlayer:
        """The skills, for one game that is known by its picture."""
        return ScreenPlayer(console, self.fighter, self.knowledge(console.cartridge)[0], seed)

    def follower(
        self, player: ScreenPlayer, until: int, frames: int, badges: int | None
    ) -> Follower:
        """The agent for that game. ``badges`` is given if it goes on from a save."""
        memory = Memory(frames=frames, progress_at=frames)
        follower = Follower(player, self.knowledge()[1], memory, until)
        if badges is not None:
            follower.continue_with(badges)
        return follower

    def make_env(self, **keywords: Any) -> gymnasium.Env:
        fine = {"step_frames": FINE_FRAMES, "hold_frames": FINE_FRAMES, "with_memory": True}
        usual = {"max_steps": 10_000_000, "rom": "practice" if self.knows_practice else None}
        given: dict[str, Any] = usual | keywords | fine
        env = gymnasium.make(ENV_ID, **given)
        assert isinstance(env.unwrapped, AdventureEnv)
        self._game = env.unwrapped.console.cartridge, env.unwrapped.until
        return env

    def reset(self, seed: int | None = None) -> None:
        if self._remote:
            self._remote.close()
        self._remote, self._seed = None, seed or 0

    def act(self, observation: Observation, action_mask: np.ndarray | None = None) -> int:
        if "memory" not in observation or self._game is None:
            raise UserError("the explorer reads the game's memory; play it in its own make_env()")
        if self._remote is None:
            cartridge, until = self._game
            self._remote = remote = _RemoteConsole(cartridge)
            threading.Thread(target=self._play, args=(remote, until), daemon=True).start()
        return self._remote.exchange(GameState(observation["memory"].tobytes()))

    def _play(self, remote: "_RemoteConsole", until: int) -> None:
        try:
            remote.receive()
            explorer = self.explorer(self.player(remote, self._seed), until)
            while True:
                explorer.step()
        except _Closed:
            pass
        except Exception as error:
            remote.actions.put(error)


class _Closed(Exception):
    """The episode is over."""


class _RemoteConsole(Console):
    """The game as an environment's steps. A skill waits in its thread for each observation."""

    exact = True

    def __init__(self, cartridge: Cartridge) -> None:
        super().__init__(cartridge, "the environment")
        self.actions: queue.SimpleQueue[int | Exception] = queue.SimpleQueue()
        self._states: queue.SimpleQueue[GameState | None] = queue.SimpleQueue()
        self._frames = 0

    def exchange(self, state: GameState) -> int:
        self._states.put(state)
        if isinstance(action := self.actions.get(), Exception):
            raise action
        return action

    def close(self) -> None:
        self._states.put(None)

    def receive(self) -> None:
        if (state := self._states.get()) is None:
            raise _Closed
        self._state = state

    @property
    def frames(self) -> int:
        return self._frames

    def press(self, button: Button, frames: int = TAP) -> None:
        self._hold(button, frames)
        self.wait(FINE_FRAMES)

    def wait(self, frames: int) -> None:
        self._hold(None, frames)

    def _hold(self, button: Button | None, frames: int) -> None:
        for _ in range(0, frames, FINE_FRAMES):
            self.actions.put(ACTIONS.index(button))
            self.receive()
            self._frames += FINE_FRAMES

    def memory(self) -> GameState:
        return self._state

    def write(self, changes: Mapping[int, bytes]) -> None:
        raise NotImplementedError

    def picture(self) -> np.ndarray:
        raise NotImplementedError

    def snapshot(self) -> bytes:
        raise NotImplementedError

    def restore(self, snapshot: bytes) -> None:
        raise NotImplementedError

    def restart(self) -> None:
        raise NotImplementedError


class RandomPolicy(Policy):
    """Any button, or none, at each step of the environment."""

    task, name = "adventure", "random"

    def __init__(self) -> None:
        self.reset()

    def make_env(self, **keywords: Any) -> gymnasium.Env:
        return gymnasium.make(ENV_ID, **keywords)

    def reset(self, seed: int | None = None) -> None:
        self._rng = np.random.default_rng(seed)

    def act(self, observation: Observation, action_mask: np.ndarray | None = None) -> int:
        return int(self._rng.integers(len(ACTIONS)))


class RegisteredEnv(AdventureEnv):
    """What ``gymnasium.make`` builds. ``model`` plays to a later start, which is then cached."""

    def __init__(self, model: Reference | None = None, **keywords: Any) -> None:
        super().__init__(**keywords)
        self._model = model or shipped_model(self.console.cartridge)

    @cached_property
    def _guide(self) -> ExplorerPolicy:
        return ExplorerPolicy(self._model)

    def go_to(self, milestone: int) -> None:
        guide, name = self._guide, MILESTONES[milestone]
        assert guide.run and guide.run.loaded

        def play() -> None:
            if (known := len(guide.knowledge()[1].milestones())) < milestone:
                raise ValueError(f"the model knows the way to {MILESTONES[known]}, not to {name}")
            begin(player := guide.player(self.console, 0))
            explorer = guide.explorer(player, milestone)
            while explorer.milestone < milestone:
                if explorer.stalled(PATIENCE):
                    raise UserError(
                        f"the model made no progress {explorer.whereabouts}; train it on"
                    )
                explorer.step()

        power_on.begin_from_cache(
            self.console,
            f"{name}-{guide.run.loaded['checksum']}",
            f"The explorer plays from power-on to {name}",
            play,
            lambda frame: bool(standing_position(frame)),
        )
