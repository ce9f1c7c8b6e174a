"""What the live window shows, and the movies that are kept of episodes."""

from pathlib import Path

import numpy as np

from megaman.backends import buttons
from megaman.backends.retro.emulator import FRAMES_PER_SECOND
from megaman.backends.retro.movie import write_movie
from megaman.env import MegaManEnv
from megaman.policies import MegaManPolicy
from megaman.rewards import Ending
from megaman.settings import PlayFlags
from shared.errors import UserError, fail_later
from shared.evaluator import Viewer
from shared.files import check_output
from shared.policy import Policy
from shared.results import Episode
from shared.signals import defer_signals
from shared.view import View
from shared.window import RESULT_SECONDS, Window

MOVIES_CHECKED_FIRST = 100
BANNERS = {
    Ending.NO_HEALTH: "Out of health",
    Ending.LIFE_LOST: "Fell into a pit",
    Ending.SPIKE: "Touched a spike",
    Ending.BOSS_BEATEN: "Boss beaten",
    Ending.ORB: "Stage cleared",
    Ending.STALLED: "Stalled",
    Ending.OUT_OF_TIME: "Out of time",
}


def movie_path(first: Path, number: int) -> Path:
    """The first episode gets the name that was asked for."""
    return first.with_stem(f"{first.stem}-{number + 1}") if number else first


class MegaManViewer(Viewer):
    """Shows every frame, not only every step, so it listens to the console itself."""

    def __init__(self, env: MegaManEnv, policy: Policy, flags: PlayFlags) -> None:
        self.env, self.policy, self.flags = env, policy, flags
        game = "Mega Man" if env.console.cartridge.real else "Practice cartridge"
        self.window = Window(f"{game}: {env.stage.title}", flags, FRAMES_PER_SECOND)

    def show(self, mask: int) -> None:
        """Show and record the frame that these buttons have just played."""
        console, policy = self.env.console, self.policy
        state, last = console.state(), self.env.distances.collision.boss_screen
        where = f"Boss {state.boss_health}" if state.fighting else f"Screen {state.screen}/{last}"
        pressed = {name: float(bool(mask & button)) for name, button in buttons.NAMES.items()}
        ours = policy if isinstance(policy, MegaManPolicy) else None
        title = "Action probabilities" if ours else "Ratings"
        if self.window.recorder:
            self.window.recorder.add_sound(*console.sound())
        view = View(
            picture=console.picture(),
            inputs=list(ours.inputs) if ours and ours.inputs is not None else (),
            ratings=policy.ratings or pressed,
            ratings_title=title if policy.ratings else "Buttons",
            chosen=[name for name in pressed if pressed[name]],
            probabilities=bool(ours or not policy.ratings),
            status=[ours.label if ours else policy.name, f"{where}    Health {state.health}"],
        )
        self.window.show(view)

    def finish(self, episode: Episode) -> None:
        defer_signals(True)  # The episode is finished, and has yet to be counted.
        self.keep_movie(episode.seed - self.flags.seed)
        self.window.hold(BANNERS.get(episode.details["ending"], "The replay ends here"))
        if recorder := self.window.recorder:  # Silence, or the next episode's sound comes early.
            samples, rate = self.env.console.sound()
            recorder.add_sound(np.zeros((round(RESULT_SECONDS * rate), 2), samples.dtype), rate)

    def keep_movie(self, number: int) -> None:
        """Write the buttons so far, if ``--movie`` asks for them."""
        console = self.env.console
        try:
            if self.flags.movie and console.presses:
                path = movie_path(self.flags.movie, number)
                if number >= MOVIES_CHECKED_FIRST:
                    check_output(path)
                write_movie(path, console.cartridge, console.presses)
        except UserError as error:
            fail_later(error)
