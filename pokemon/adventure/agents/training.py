"""Training: one game to explore as far as the goal, and then new games to rehearse the way."""

from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from pokemon.adventure import pictures
from pokemon.adventure.agents.explorer import Explorer
from pokemon.adventure.agents.memory import Memory
from pokemon.adventure.agents.model import decode, pack, unpack
from pokemon.adventure.agents.story import Story
from pokemon.adventure.agents.world import World
from pokemon.adventure.settings import MILESTONES, AdventureSettings
from pokemon.adventure.skills.beginning import begin, last_milestone
from pokemon.adventure.skills.fighting import load_fighter
from pokemon.adventure.skills.player import Player
from pokemon.backends.gameboy.cartridge import choose_cartridge
from pokemon.backends.gameboy.console import Stuck
from pokemon.backends.gameboy.long_play import LongPlayConsole
from shared.checkpoints import Tree
from shared.errors import say
from shared.runs import Run
from shared.training import Training, training_seed

BOOKMARK_FRAMES = 50_000
"""How often the game is saved in memory, to go back to if a skill gets stuck."""
MOST_REWINDS = 3
LOOK_ROUND_FRAMES = 15_000
LOG_EVERY = 50


class Trainer:
    """The learner. Its checkpoint holds the game in progress, so a resume plays on from there."""

    def __init__(self, settings: AdventureSettings) -> None:
        self.settings = settings
        self.console = LongPlayConsole(choose_cartridge(settings.rom, settings.unverified_rom))
        self.until = last_milestone(self.console.cartridge, MILESTONES.index(settings.until))
        self.fighter = load_fighter(settings.fighter)
        self.rng = np.random.default_rng(settings.seed)
        self.world, self.story, self.atlas = World(), Story(), pictures.Atlas()
        self.explorer: Explorer | None = None
        self.rehearsals, self.finished = 0, False
        self.reached_at: list[float] = []
        """The seconds of training at which each milestone was first reached."""
        self._bookmark: Tree = {}
        self._bookmarked_at, self._rewinds = 0, 0

    def step(self) -> None:
        """One move, in a new game if the last has ended."""
        explorer = self.explorer = self.explorer or self._new_game()
        if explorer.milestone >= self.until:
            self._conclude(explorer)
        elif explorer.stalled(self.settings.patience):
            say(f"No progress {explorer.whereabouts}. A new game begins.")
            self.explorer = None
        else:
            self._move(explorer, explorer.step)

    def figures(self) -> dict[str, float]:
        """For the metrics."""
        level = self.explorer.walker.level if self.explorer else 0
        known = {"known/maps": self.world.map_count, "known/events": len(self.story.events)}
        milestones = len(self.story.milestones())
        return {"milestones": milestones, "cells": len(self.world.terrain), "level": level, **known}

    def _move(self, explorer: Explorer, move: Callable[[], bool | None]) -> bool:
        """Returns False if there was no move to make."""
        if not self._bookmark or explorer.memory.frames - self._bookmarked_at > BOOKMARK_FRAMES:
            self._bookmark, self._bookmarked_at = self._game(explorer), explorer.memory.frames
            self._rewinds = 0
        try:
            going = move()
        except Stuck as error:
            say(f"Stuck {explorer.whereabouts}: {str(error).partition(';')[0]}.")
            self._rewinds += 1
            self.explorer = (
                self._load_game(self._bookmark) if self._rewinds <= MOST_REWINDS else None
            )
            return True
        self.atlas.visit(explorer.walker.scene, self.console)
        return going is not False

    def _conclude(self, explorer: Explorer) -> None:
        """The first visit to the goal ends with a look round its town, for a healer above all."""
        memory = explorer.memory
        frames = memory.milestones[-1] if memory.milestones else memory.frames
        sightseeing = not self.rehearsals and self.until < len(MILESTONES) - 1
        in_time = memory.frames < frames + LOOK_ROUND_FRAMES
        if sightseeing and in_time and self._move(explorer, explorer.look_round):
            return
        what = f"Rehearsal {self.rehearsals}" if explorer.rehearsing else "Exploring"
        say(f"{what} reached {MILESTONES[self.until]} in {frames:,} frames.")
        if explorer.rehearsing:
            self.story.acquit(self.until, memory.detours)
        smooth = explorer.rehearsing and not memory.detours
        self.finished = smooth or self.rehearsals >= self.settings.rehearsals
        self.explorer = explorer if self.finished else None

    def _player(self) -> Player:
        return Player(self.console, self.fighter, self.settings.starter, training_seed(self.rng))

    def _new_game(self) -> Explorer:
        known = len(self.story.milestones()) >= self.until
        rehearsing = known and self.rehearsals < self.settings.rehearsals
        self.rehearsals += rehearsing
        self._bookmark, self.atlas.trail = {}, []
        begun = self.console.frames
        begin(player := self._player())
        memory = Memory(frames=self.console.frames - begun)
        return Explorer(player, self.world, self.story, memory, self.until, rehearsing)

    def _game(self, explorer: Explorer) -> Tree:
        memory, snapshot = msgspec.msgpack.encode(explorer.memory), self.console.snapshot()
        return {"memory": memory, "snapshot": snapshot, "rehearsing": explorer.rehearsing}

    def _load_game(self, game: Tree) -> Explorer:
        self.console.restore(game["snapshot"])
        player, memory = self._player(), decode(game["memory"], Memory)
        self.console.wait(1 + int(player.rng.integers(8)))  # Or it would meet the same luck again.
        return Explorer(player, self.world, self.story, memory, self.until, game["rehearsing"])

    def model(self) -> Tree:
        return pack(self.world, self.story, self.console.cartridge)

    def load_model(self, model: Tree) -> None:
        self.world, self.story = unpack(model, self.console.cartridge)

    def state(self) -> Tree:
        return {
            "model": self.model(),
            "game": self._game(self.explorer) if self.explorer else None,
            "atlas": self.atlas.state(),
            "until": self.until,
            "rehearsals": self.rehearsals,
            "finished": self.finished,
            "reached_at": self.reached_at,
            "rng": self.rng.bit_generator.state,
        }

    def restore(self, state: Tree) -> None:
        self.load_model(state["model"])
        self.atlas.restore(state["atlas"])
        self.rng.bit_generator.state, self.reached_at = state["rng"], state["reached_at"]
        self.explorer = self._load_game(state["game"]) if state["game"] else None
        if state["until"] == self.until:
            self.rehearsals = state["rehearsals"]
            self.finished = state["finished"] and self.rehearsals >= self.settings.rehearsals
        elif self.explorer:
            self.explorer.rehearsing = False


def train(settings: AdventureSettings, argv: Sequence[str]) -> Run:
    """Train until the way to the goal is rehearsed, or a limit is reached."""
    trainer = Trainer(settings)
    checksum = trainer.console.cartridge.checksum
    with Training("pokemon", settings, trainer, argv=argv, checksum=checksum) as training:
        while not trainer.finished and training.proceed():
            trainer.step()
            training.step += 1
            if training.due(LOG_EVERY) or trainer.finished:
                training.log(trainer.figures())
                new = len(trainer.story.milestones()) - len(trainer.reached_at)
                trainer.reached_at += [training.seconds] * new
    trainer.console.close()
    run, reached = training.run, len(trainer.story.milestones())
    pictures.save_world(trainer.world, trainer.atlas, run.file("world.png"))
    pictures.save_milestones(trainer.reached_at, run.load_metrics(), run.file("milestones.png"))
    say(
        f"It knows {trainer.world.map_count} maps and the way to {MILESTONES[reached]}; "
        f"see {run.file('world.png')}"
    )
    return run
