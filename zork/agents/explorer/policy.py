"""What the explorer plays with: its model and its plan. It reads only the text."""

from collections.abc import Iterator, Mapping

import msgspec

from shared.checkpoints import Tree
from zork.agents.explorer.model import Plan, WorldModel
from zork.agents.explorer.planner import Planner
from zork.agents.explorer.reader import Reader
from zork.env import STOP
from zork.language.templates import COMPASS

INITIALS = ("n", "s", "e", "w", "ne", "nw", "se", "sw", "u", "d")
SHORT_FORMS = dict(zip(INITIALS, (*COMPASS, "up", "down"), strict=True))


def model_tree(model: WorldModel, plan: Plan) -> Tree:
    return {"world": msgspec.json.encode(model), "plan": plan}


def read_model(tree: Tree) -> tuple[WorldModel, Plan]:
    """Raises ``ValueError`` for one that does not hang together."""
    model = msgspec.json.decode(tree["world"], type=WorldModel)
    plan, operators = msgspec.convert(tree["plan"], Plan), model.operators.values()
    places = {place for each in operators for place in (each.place, each.to)} - {0}
    whole = set(plan) <= model.operators.keys() and places <= model.places.keys()
    things = {*model.things, *(light.thing for light in model.lights)}
    whole = whole and things == model.things.keys() == model.index.takers.keys()
    if not whole or any(-thing not in model.opening for thing in things):
        raise ValueError("its world model refers to something that it does not hold")
    return model, plan


class PlanFollower:
    """Gives the planner's next command, and plans afresh whenever another was given instead."""

    def __init__(self, tree: Tree) -> None:
        self.model, self.plan = read_model(tree)
        self.reader = Reader(self.model)
        self.reset()

    def reset(self) -> None:
        self.planner, self.advice = Planner(self.model, self.plan), ""
        self._commands: Iterator[str] = self.planner.play()
        self._paused: Mapping[str, str] | None = None
        """What was seen when the story began to wait for a key."""

    def act(self, observation: Mapping[str, str]) -> str:
        """Call once a turn."""
        if self._paused:
            reply = f"{self._paused['response']}\n{observation['response']}"
            observation = {**observation, "command": self._paused["command"], "response": reply}
        self._paused = None if observation["surroundings"] else observation
        if self._paused:
            return ""
        planner, command = self.planner, observation["command"].lower().removeprefix("go ")
        command = SHORT_FORMS.get(command, command)
        if observation["command"] == self.advice:
            command = self.advice
        elif command != self.advice:
            planner.notice(command)
            self._commands = planner.play()
        percept = self.reader.read(observation["surroundings"], observation["inventory"])
        planner.beliefs.observe(command, observation["response"], percept)
        self.advice = next(self._commands, STOP)
        return self.advice

    @property
    def place(self) -> int:
        """Where it believes itself to be."""
        return self.planner.beliefs.place

    @property
    def ratings(self) -> dict[str, float]:
        return {"" if self._paused else self.advice: 1.0}
