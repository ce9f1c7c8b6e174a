"""Any Z-machine story as a Gymnasium environment: text in, text out."""

import dataclasses
import os
import string
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
from gymnasium import spaces

from shared.checkpoints import Tree
from shared.errors import say
from shared.settings import FIRST_UNUSED_SEED, override
from zork.rewards import Novelty, reward_terms
from zork.settings import RewardSettings
from zork.spaces import SharedText
from zork.story.files import find_story
from zork.story.interpreter import COMMAND_LIMIT, Interpreter, Moment, is_allowed
from zork.story.machine import TEXT_LIMIT, Ending, Reply

Observation = dict[str, str]
Step = tuple[Observation, float, bool, bool, dict[str, Any]]
FIELDS = ("surroundings", "inventory", "response", "status")
REFUSAL = "[That was not sent: no saving, restoring or quitting, and only short lines of ASCII.]"


class ZorkEnv(gymnasium.Env[Observation, str]):
    """An action is a command. An observation holds the four texts of ``FIELDS``.

    Surroundings and inventory come from a ``look`` and an ``inventory`` that are rolled back, so
    they cost no turn; with ``peek=False`` they are empty and nothing is ever rolled back.
    ``info`` holds the room, the score, the reward's terms and the ending, if there was one.
    """

    metadata = {"render_modes": ["ansi", "human"], "render_fps": 2}  # noqa: RUF012

    def __init__(
        self,
        story: str | os.PathLike[str] | Interpreter | None = None,
        *,
        rewards: RewardSettings | Mapping[str, float] | None = None,
        turns: int = 400,
        end_at_death: bool = True,
        peek: bool = True,
        render_mode: str | None = None,
    ) -> None:
        """``story`` is a value of ``--story``, or an interpreter to share with other games."""
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f"render_mode is {render_mode!r}; a text game has ansi and human")
        if turns < 1:
            raise ValueError(f"turns is {turns}; give 1 or more")
        if isinstance(rewards, Mapping):
            rewards = override(RewardSettings(), rewards, "rewards")
        self._shared = isinstance(story, Interpreter)
        if not isinstance(story, Interpreter):
            story = Interpreter(find_story(None if story is None else os.fspath(story)))
        self.interpreter, self.render_mode = story, render_mode
        self.rewards = rewards or RewardSettings()
        self.turns, self.end_at_death, self.peek = turns, end_at_death, peek
        text = SharedText(TEXT_LIMIT, min_length=0, charset=string.printable)
        self.observation_space = spaces.Dict(dict.fromkeys(FIELDS, text))  # type: ignore[assignment]
        self.action_space = spaces.Text(COMMAND_LIMIT, charset=string.ascii_lowercase + " ")
        self.moment = Moment(b"", Reply("", "", 0, 0, ""), "", "")
        self.novelty = Novelty()
        self.turn = 0
        self.commands: list[str] = []
        """The commands that the story has answered in this episode."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start the story. A seed is Jericho's own, except 0, which it would read as the clock."""
        if options:
            raise ValueError(f"unknown option {next(iter(options))!r}; this environment has none")
        super().reset(seed=seed)
        usable = seed is not None and 0 < seed < 2**31
        story_seed = seed if seed and usable else int(self.np_random.integers(1, FIRST_UNUSED_SEED))
        self.moment = self.interpreter.start(story_seed, peek=self.peek)
        self.novelty, self.turn, self.commands = Novelty(), 0, list(self.moment.answers)
        self.novelty.events(self.room, self.moment.inventory, self.score)
        if self.render_mode == "human":
            self.render()
        return self.observation(), self._info({}, "")

    def step(self, action: str) -> Step:
        """Give a command. If the story hangs or crashes, the episode ends as it stood before."""
        if not self.moment.state:
            raise gymnasium.error.ResetNeeded("call reset before step")
        if is_allowed(action):
            return self.step_together([self], [action])[0]
        self._stand_still(REFUSAL, "")
        return self._end_turn()

    @staticmethod
    def step_together(envs: Sequence["ZorkEnv"], commands: Sequence[str]) -> list[Step]:
        """Step games that share an interpreter, with one message to it."""
        orders = [(env.moment, command) for env, command in zip(envs, commands, strict=True)]
        moments = envs[0].interpreter.send(orders, peek=envs[0].peek)
        for env, command, moment in zip(envs, commands, moments, strict=True):
            if moment:
                env.moment = moment
                env.commands.append(command)
            else:
                env._stand_still("[The interpreter hung or crashed.]", "halted")
        return [env._end_turn() for env in envs]

    def _end_turn(self) -> Step:
        self.turn += 1
        events = self.novelty.events(self.room, self.moment.inventory, self.score)
        terms = reward_terms(events, self.rewards)
        ending = self.moment.reply.ending
        terminated = bool(ending) and (ending != "died" or self.end_at_death)
        truncated = not terminated and self.turn >= self.turns
        reward = float(sum(terms.values()))
        info = self._info(terms, ending)
        if terminated or truncated:
            info["is_success"] = ending == "won"
        if self.render_mode == "human":
            self.render()
        return self.observation(), reward, terminated, truncated, info

    def render(self) -> Any:
        """The status line and the last response: returned in ``ansi``, printed in ``human``."""
        text = "[{status}]\n{response}\n".format(**self.observation())
        if self.render_mode == "human":
            say(text)
        return text if self.render_mode == "ansi" else None

    def close(self) -> None:
        """End the interpreter, unless it was lent to us."""
        if not self._shared:
            self.interpreter.close()

    @property
    def room(self) -> str:
        """Where the player is, by the status line or the heading of ``look``."""
        return self.moment.reply.room

    @property
    def score(self) -> int:
        """The game's own points."""
        return self.moment.reply.score

    def observation(self) -> Observation:
        """What the agent may see now."""
        _, reply, surroundings, inventory, _ = self.moment
        status = f"{self.room} | Score: {reply.score} | Moves: {reply.moves}"
        return dict(zip(FIELDS, (surroundings, inventory, reply.text, status), strict=True))

    def state(self) -> Tree:
        """The episode in progress, for a checkpoint."""
        return {
            "moment": self.moment,
            "novelty": dataclasses.asdict(self.novelty),
            "turn": self.turn,
            "commands": self.commands,
        }

    def restore(self, state: Tree) -> None:
        """Go on from a ``state``."""
        machine, reply, surroundings, inventory = state["moment"][:4]
        self.moment = Moment(machine, Reply(*reply), surroundings, inventory)
        self.novelty = Novelty(**state["novelty"])
        self.turn, self.commands = state["turn"], state["commands"]

    def _stand_still(self, text: str, ending: Ending) -> None:
        reply = self.moment.reply._replace(text=text, ending=ending)
        self.moment = self.moment._replace(reply=reply)

    def _info(self, terms: dict[str, float], ending: Ending) -> dict[str, Any]:
        return {"room": self.room, "score": self.score, "rewards": terms, "ending": ending}
