"""What the live window shows and plays, and the keys of a person who takes over."""

from typing import Any

import numpy as np

from megaman.agents.ppo_scenes.scenes import HEIGHT, WIDTH
from megaman.backends import buttons, memory
from megaman.backends.retro.emulator import FRAMES_PER_SECOND
from megaman.env import AXES, MegaManEnv, action_buttons
from megaman.game_env import GameEnv
from megaman.policies import Human, MegaManPolicy
from megaman.rewards import Ending
from megaman.settings import PlayFlags
from megaman.stage.tiles import TILE, Tile
from shared.evaluator import Viewer
from shared.policy import Policy
from shared.results import Episode
from shared.scoreboard import Scoreboard
from shared.signals import defer_signals
from shared.sound import Sound
from shared.view import View
from shared.window import Window

KEYS = {name: buttons.NAMES[name] for name in ("left", "right", "up", "down")}
KEYS |= {"x": buttons.A, "z": buttons.B, "return": buttons.START}
CONTROLS = "Arrows: move     X: jump     Z: shoot     Enter: START"
BANNERS = {
    Ending.NO_HEALTH: "Out of health",
    Ending.LIFE_LOST: "Fell into a pit",
    Ending.SPIKE: "Touched a spike",
    Ending.BOSS_BEATEN: "Boss beaten",
    Ending.ORB: "Stage cleared",
    Ending.ITEM_MISSED: "The Magnet Beam was left behind",
    Ending.THE_END: "The game is won",
    Ending.LAST_STAGE_GIVEN: "The next stage has no policy",
    Ending.STALLED: "Stalled",
    Ending.OUT_OF_TIME: "Out of time",
}
PLAYER, OBJECT = (60, 255, 60), (255, 60, 255)
GROUND_COLOURS = np.zeros((len(Tile), 3), np.uint8)
GROUND_COLOURS[:] = 34, 38, 48
GROUND_COLOURS[[Tile.SOLID, Tile.BLOCK]] = (150, 156, 170), (160, 118, 74)
GROUND_COLOURS[[Tile.LADDER, Tile.SPIKE]] = (250, 190, 70), (240, 70, 60)
GROUND_COLOURS[[Tile.ICE, Tile.WATER]] = (170, 225, 240), (50, 80, 160)
GROUND_COLOURS[Tile.TRACK_GAP] = 176, 96, 208
LEGEND = "Detected: player in green, objects in pink"


class MegaManViewer(Viewer):
    """Shows every frame, not only every step, so it listens to the console itself.

    A frame is held back until the next is played or the policy has rated it.
    """

    def __init__(
        self, env: MegaManEnv, policy: Policy, flags: PlayFlags, scoreboard: Scoreboard
    ) -> None:
        self.env, self.policy = env, policy
        game = "Mega Man" if env.console.cartridge.real else "Practice cartridge"
        self.window = Window(
            game if isinstance(env, GameEnv) else f"{game}: {env.stage.title}",
            flags,
            FRAMES_PER_SECOND,
            scoreboard=scoreboard,
            controls=CONTROLS,
            human=isinstance(policy, Human),
        )
        self._frame: tuple[np.ndarray, Sound | None] | None = None
        self._held, self._deciding = 0, False

    def add_frame(self, mask: int) -> None:
        """These buttons have just played a frame."""
        self.show(midstep=self._deciding)
        self._frame, self._held = (self.env.console.picture(), self.env.console.sound()), mask

    def before_step(self, observation: Any, action: Any) -> Any:
        self._deciding = True
        if self.window.watched and not self.window.taken_over:
            self._held = action_buttons(action)
        self.show()
        if not self.window.taken_over:
            return action
        held = self.held_buttons()  # Of two directions, the later is taken: a ladder's, if any.
        choices = [max(i * bool(held & each) for i, each in enumerate(axis)) for axis in AXES]
        if self.env.weapons:
            choices.append(1 + self._next_weapon() if held & buttons.START else 0)
        return np.array(choices)

    def _next_weapon(self) -> int:
        ram, count = self.env.console.ram(), len(memory.WEAPON_NAMES)
        following = ((ram[memory.WEAPON] + ahead) % count for ahead in range(1, count + 1))
        return next(weapon for weapon in following if memory.has_weapon(ram, weapon))

    def held_buttons(self) -> int:
        """The person's."""
        return sum(KEYS.get(key, 0) for key in self.window.held_keys())

    def show(self, *, midstep: bool = False) -> None:
        """Show the frame that is held back, if there is one."""
        if frame := self._frame:
            self._frame = None
            self.window.show(self._view(frame[0]), sound=frame[1], midstep=midstep)

    def finish(self, episode: Episode) -> None:
        defer_signals(True)  # The episode is finished, and has yet to be counted.
        view = self._view(self.env.console.picture()) if self.window.watched else None
        self._frame, self._deciding = None, False
        self.window.hold(BANNERS.get(episode.details["ending"], "The replay ends here"), view)

    def _view(self, picture: np.ndarray) -> View:
        ours = self.policy if isinstance(self.policy, MegaManPolicy) else None
        pressed = {name: float(bool(self._held & each)) for name, each in buttons.NAMES.items()}
        view = View(picture, ratings=pressed, ratings_title="Buttons", probabilities=True)
        view.chosen = [name for name in pressed if pressed[name]]
        label = ours.label if ours else self.policy.name
        label = "You play" if self.window.taken_over else label
        view.status = status = [f"Scripted: {self.env.script}" if self.env.script else label]
        status += self._whereabouts()
        if self.env.script or not self._deciding:  # What the policy holds is of another moment.
            return view
        if self.policy.ratings:
            view.ratings, view.probabilities = self.policy.ratings, bool(ours)
            view.ratings_title = "The policy's probabilities" if ours else "Ratings"
        if ours and ours.inputs is not None:
            view.inputs = list(ours.inputs)
            if ours.scene is not None:
                view.picture = with_boxes(picture, ours.scene)
                view.inputs = [*ours.inputs, with_boxes(ground(ours.scene), ours.scene, 6)]
                view.status = [*status, LEGEND]
        return view

    def _whereabouts(self) -> list[str]:
        env, collision = self.env, self.env.distances.collision
        state, first = env.console.state(), collision.start[0]
        screens = f"Screen {max(state.screen - first, 0)}/{collision.boss_screen - first}"
        where = f"Boss {state.boss_health}" if state.fighting else screens
        where += f"    Health {state.health}"
        if state.weapon and not memory.is_menu_open(env.console.ram()):
            where += f"    Weapon: {memory.WEAPON_NAMES[state.weapon % len(memory.WEAPON_NAMES)]}"
        if not isinstance(env, GameEnv):
            return [where]
        tally = f"Cleared {len(env.cleared)} of {len(env.order)}    Lives lost {env.lives_lost}"
        return [env.stage.title[0].upper() + env.stage.title[1:], tally, where]


def ground(scene: np.void) -> np.ndarray:
    """A picture of a scene's tiles."""
    rows = (np.arange(HEIGHT) + TILE // 2) // TILE
    columns = (np.arange(WIDTH) - scene["offset"] + TILE // 2) // TILE
    return GROUND_COLOURS[scene["tiles"].take(columns, axis=1, mode="clip")].take(rows, axis=0)


def with_boxes(picture: np.ndarray, scene: np.void, thickness: int = 1) -> np.ndarray:
    """A copy, with a box on the player and on each object. A scene has their places, not sizes."""
    picture = picture.copy()
    objects = [(each, OBJECT, 10) for each in scene["objects"][: scene["count"]]]
    for each, colour, reach in [*objects, (scene, PLAYER, 14)]:
        x, y = int(each["x"]), int(each["y"])
        for ink, edge, width in ((0, reach + 1, thickness + 2), (colour, reach, thickness)):
            box = picture[max(y - edge, 0) : y + edge, max(x - edge, 0) : x + edge]
            box[:width] = box[-width:] = box[:, :width] = box[:, -width:] = ink
    return picture
