"""The whole game as one episode: from power-on to the ending, with its own lives and continues."""

from typing import Any

from megaman.backends import buttons, memory, scripts
from megaman.backends.cartridge import MAGNET_BEAM, Cartridge, Stage
from megaman.backends.retro.emulator import FRAMES_PER_SECOND
from megaman.backends.retro.starts import Start
from megaman.env import MegaManEnv
from megaman.rewards import Ending, Objective
from megaman.settings import Backend, Episodes, Rewards

CREDITS_FRAMES = 600
"""How much of the ending is played."""


class GameEnv(MegaManEnv):
    """A step's rewards are those of the stage that it is in, and no state is ever loaded.

    Between steps, scripts play the stage select, continues and cutscenes. Under ``press`` none
    does: a person or a replay presses everything.
    """

    def __init__(
        self,
        cartridge: Cartridge,
        rewards: Rewards,
        episodes: Episodes,
        *,
        stages: int | None = None,
        backend: Backend = "retro",
        render_mode: str | None = None,
    ) -> None:
        """With ``stages``, an episode is cut short once so many are cleared."""
        self.order = cartridge.order
        self.stages = len(self.order) if stages is None else stages
        options: dict[str, Any] = {"power_on": True, "weapons": True}
        options |= {"backend": backend, "render_mode": render_mode}
        super().__init__(cartridge, self.order[0], Objective(), rewards, episodes, **options)
        self.cleared: list[str] = []
        """The stages' names, in the order in which they were first cleared."""
        self.deaths: list[tuple[str, int, int, int]] = []
        """The stage, screen, x and y of each life lost."""
        self.continues = 0

    def begin(self, start: Start, *, from_route: bool = False) -> None:
        self.stage, self.cleared, self.deaths = self.order[0], [], []
        self.continues = self.steps = 0
        self._must_fight = False
        """A continue makes the last stage's orb look like this one's, until a fight."""
        self._pairs = self._frames = 0
        """So many pairs of the console's ``presses`` have been counted, and last so long."""
        self._landing: scripts.Landing | None = None
        """It waits for his next life or stage, whenever he is between two."""
        self._ending: Ending | None = None
        super().begin(start)

    @property
    def ending(self) -> Ending | None:
        return self._ending

    @property
    def lives_lost(self) -> int:
        return len(self.deaths)

    @property
    def place(self) -> int:
        """Where the present stage comes in the order, from 0."""
        return [stage.number for stage in self.order].index(self.stage.number)

    def outcome(self) -> dict[str, Any]:
        return {
            "ending": str(self.ending),
            "is_success": self.ending == Ending.THE_END,
            "score": len(self.cleared),
            "steps": self.steps,
            "stages_cleared": list(self.cleared),
            "lives_lost": self.lives_lost,
            "continues": self.continues,
        }

    def press(self, mask: int) -> dict[str, float]:
        if not self._landing:
            terms = super().press(mask)
            self._follow()
            return terms
        self._hold(mask, 1)
        ram = self.console.ram()
        if ram[memory.STAGE] == memory.THE_END:
            self._ending = Ending.THE_END
        elif self._landing(ram):
            self._resume()
        return {}

    def _after_step(self) -> None:
        self.steps += 1
        self._follow()
        if not self._landing or self._ending:
            return
        if self.tracker.state.dead:
            self.script = "the next life" if self.tracker.state.lives else "a continue"
            scripts.next_life(self.console)
        elif following := self._following():
            self.script = "the way to the next stage"
            scripts.leave_stage(self.console, following)
        else:
            self.script, self._ending = "the ending", Ending.THE_END
            scripts.leave_stage(self.console, None)
            self.console.run(0, CREDITS_FRAMES)
        self.script = ""
        if not self._ending:
            self._resume()
            self._restack()

    def _follow(self) -> None:
        """Take note of a death, a clear, or a limit."""
        state, ending = self.tracker.state, self.tracker.ending
        self._must_fight = state.dead or (self._must_fight and not state.fighting)
        if state.dead:
            self._landing = scripts.Landing()
            self.deaths.append((self.order[self.place].name, *state[:3]))
            self.continues += not state.lives
        elif state.cleared and not self._must_fight:
            self._landing = scripts.Landing()
            if (name := self.order[self.place].name) not in self.cleared:
                self.cleared.append(name)
            if self.stages <= len(self.cleared) < len(self.order):
                self._ending = Ending.LAST_STAGE_GIVEN
        elif ending == Ending.ITEM_MISSED:  # He may still win, and then enters the stage again.
            stages = self.console.cartridge.stages.values()
            self.stage = next(each for each in stages if each.number == self.stage.number)
            self.tracker = self._new_tracker()
        elif ending == Ending.STALLED:
            self._ending = ending
        *done, (_, latest) = self.console.presses[self._pairs :]
        self._pairs, self._frames = self._pairs + len(done), self._frames + buttons.length(done)
        if self._frames + latest >= self.episodes.limit_seconds * FRAMES_PER_SECOND:
            self._ending = self._ending or Ending.OUT_OF_TIME

    def _following(self) -> Stage | None:
        """The first stage that is not cleared, or whose item was left behind."""
        weapons = self.tracker.state.weapons
        lacking = (
            stage
            for stage in self.order
            if stage.name not in self.cleared or (stage.item and not weapons & MAGNET_BEAM)
        )
        return next(lacking, None)

    def _resume(self) -> None:
        number = self.console.ram()[memory.STAGE]
        self.stage = next(stage for stage in self.order if stage.number == number)
        self.tracker, self._landing, self._held = self._new_tracker(), None, 0
