"""Judging the explorer in the game itself, and any other policy in the environment."""

import hashlib
import statistics
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Any

from pokemon.adventure.agents.explorer import Explorer
from pokemon.adventure.env import AdventureEnv
from pokemon.adventure.policies import ExplorerPolicy, RandomPolicy, shipped_model
from pokemon.adventure.screen.follower import Follower
from pokemon.adventure.screen.player import ScreenPlayer
from pokemon.adventure.settings import MILESTONES, AdventurePlaySettings
from pokemon.adventure.skills.beginning import begin, last_milestone
from pokemon.adventure.skills.party import read_party
from pokemon.adventure.view import AdventureView
from pokemon.backends.gameboy import overworld
from pokemon.backends.gameboy.battery import read_battery
from pokemon.backends.gameboy.cartridge import Cartridge, choose_cartridge
from pokemon.backends.gameboy.console import FRAME_RATE, Console, Stuck
from pokemon.backends.gameboy.long_play import LongPlayConsole
from pokemon.backends.gameboy.text import GlyphReader
from pokemon.battle.dex import SPECIES_NAMES
from pokemon.view import open_game
from shared.errors import UserError, running_command, say
from shared.evaluator import Evaluator
from shared.policy import choose_policy
from shared.results import Episode, Result, identify_model, interval_text, rate_interval
from shared.view import View

POLICIES = ("model", "untrained", "random")
TITLE = "Pokémon: the adventure"


class AdventureEvaluator(Evaluator[AdventurePlaySettings]):
    """An episode is one game from power-on. It ends at the goal, or when it makes no progress."""

    game, task, score_range = "pokemon", "adventure", (0, overworld.BADGE_COUNT)
    console: Console

    def check_workers(self) -> None:
        self.flags.check()
        super().check_workers()

    def open(self, agent: object, resources: ExitStack) -> None:
        flags = self.flags
        flags.check()
        given = choose_policy(agent, flags.policy, POLICIES, RandomPolicy().make_env)
        if not given and flags.model:
            given = ExplorerPolicy(flags.model, flags.fighter)
        practice = isinstance(given, ExplorerPolicy) and given.knows_practice and not flags.rom
        cartridge = choose_cartridge("practice" if practice else flags.rom, flags.unverified_rom)
        self._battery = read_battery(flags.save, cartridge) if flags.save else None
        self.until = last_milestone(cartridge, MILESTONES.index(flags.until))
        model = shipped_model(cartridge) if flags.policy == "model" else None
        self.policy = given or (
            RandomPolicy() if flags.policy == "random" else ExplorerPolicy(model, flags.fighter)
        )
        if isinstance(self.policy, ExplorerPolicy):
            self.policy.knowledge(cartridge)
            self.policy.warm_up()
            self.console = self._open_console(cartridge, resources)
        else:
            self.console = self._open_env(cartridge, resources)
        game = open_game(flags, TITLE, self.scoreboard, "", self.console)
        _, self.live_view = resources.enter_context(game)
        self.backend, self.ran_on = flags.backend, self.console.ran_on

    def _open_console(self, cartridge: Cartridge, resources: ExitStack) -> Console:
        reader = GlyphReader(cartridge) if self.flags.read == "screen" else None
        if self.flags.backend == "pyboy":
            pyboy = resources.enter_context(closing(LongPlayConsole(cartridge, self._battery)))
            pyboy.reader, pyboy.drawing = reader, bool(reader)
            return pyboy
        from pokemon.backends.desktop.session import open_desktop
        from pokemon.backends.gameboy.remembering import RememberingConsole

        desktop = open_desktop(self.flags, resources, cartridge, self._battery)
        desktop.reader = reader
        return desktop if reader else RememberingConsole(desktop)

    def _open_env(self, cartridge: Cartridge, resources: ExitStack) -> Console:
        if self.flags.backend != "pyboy" or self._battery or self.flags.read == "screen":
            raise UserError(
                "only the explorer plays on the desktop, from a save or by --read screen; "
                "drop --policy"
            )
        game = {"rom": str(cartridge.path), "unverified_rom": self.flags.unverified_rom}
        self.env = resources.enter_context(self.policy.make_env(until=self.flags.until, **game))
        assert isinstance(self.env.unwrapped, AdventureEnv)
        return self.env.unwrapped.console

    def play(self, seed: int) -> Episode:
        policy, console = self.policy, self.console
        self._begun = console.frames
        if not isinstance(policy, ExplorerPolicy):
            self.live_view.show(View(status=[f"{policy.name}, a button at a time"]))
            return super().play(seed)
        self.scoreboard.start()
        explorer, steps, ending = self._begin(policy, seed), 0, None
        while explorer.milestone < self.until and not ending:
            try:
                explorer.step()
                ending = "No progress" if explorer.stalled(self.flags.patience) else None
            except Stuck as error:
                ending = f"Stuck ({str(error).partition(';')[0]})"
            steps += 1
        # Under --read screen this is the first look at memory, and it only judges.
        success, memory = overworld.milestone(console.memory()) >= self.until, explorer.memory
        info = {
            "is_success": success,
            "ending": f"Reached {MILESTONES[self.until]}"
            if success
            else f"{ending or 'It took the goal for reached'} {explorer.whereabouts}",
            "milestone_frames": memory.milestones,
            "blackouts": memory.blackouts,
            "party": [[SPECIES_NAMES[each.species], each.level] for each in read_party(console)],
        }
        episode = self.outcome(seed, steps, info)
        self.scoreboard.add_episode(episode)
        if not success and running_command.get():
            say(f"{info['ending']}.")
        self.live_view.announce(str(info["ending"]) if success else "No progress")
        return episode

    def _begin(self, policy: ExplorerPolicy, seed: int) -> Explorer | Follower:
        """From power-on to the agent's first move."""
        console, saved = self.console, self._battery is not None
        player = (policy.screen_player if console.reader else policy.player)(console, seed)
        view = AdventureView(self.live_view, player) if self.live_view.window.watched else None
        badges, frames = begin(player, saved), console.frames - self._begun
        agent = (
            policy.follower(player, self.until, frames, badges if saved else None)
            if isinstance(player, ScreenPlayer)
            else policy.explorer(player, self.until, frames)
        )
        if view:
            view.follow(agent)
        return agent

    def outcome(self, seed: int, steps: int, info: dict[str, Any]) -> Episode:
        console, state = self.console, self.console.memory()
        kept = ("ending", "milestone_frames", "blackouts", "party")
        details = {key: info[key] for key in kept if key in info}
        details |= {"place": list(overworld.place(state)), "frames": console.frames - self._begun}
        if isinstance(console, LongPlayConsole):
            details["buttons"] = [list(pair) for pair in console.buttons]
        return Episode(seed, overworld.badges(state), info["is_success"], steps, details)

    def summary(self, episodes: Sequence[Episode]) -> dict[str, Any]:
        fighter = self.policy.fighter if isinstance(self.policy, ExplorerPolicy) else None
        model = identify_model(fighter.run) if fighter else None
        frames = [each.details["frames"] for each in episodes if each.success]
        badges = range(1, min(self.until, overworld.BADGE_COUNT) + 1)
        return {
            "until": MILESTONES[self.until],
            "save": self._battery and hashlib.sha256(self._battery).hexdigest()[:8],
            "fighter": model.checksum if model else fighter and fighter.name,
            "badge_counts": [sum(each.score >= badge for each in episodes) for badge in badges],
            "mean_frames": statistics.fmean(frames) if frames else None,
        }

    def notes(self, result: Result) -> list[str]:
        total, notes = len(result.episodes), []
        for badge, count in enumerate(result.extra["badge_counts"], start=1):
            interval = interval_text(rate_interval(count, total) if total > 1 else None, ".0f", 100)
            notes.append(f"Badge {badge}: {count} of {total}{interval}")
        if frames := result.extra["mean_frames"]:
            minutes = frames / FRAME_RATE / 60
            notes.append(f"A success took {frames:,.0f} frames, or {minutes:.0f} minutes")
        return notes
