"""The stored model: the world and the story, as MessagePack. It holds no picture and no text."""

from typing import TypeVar

import msgspec

from pokemon.adventure.agents.story import Story
from pokemon.adventure.agents.world import World
from pokemon.backends.gameboy.cartridge import Cartridge
from shared.checkpoints import Tree
from shared.errors import UserError

Record = TypeVar("Record")


def decode(data: object, kind: type[Record]) -> Record:
    """Raises ValueError unless every value has the type that it should."""
    if not isinstance(data, bytes):
        raise ValueError(f"its {kind.__name__.lower()} is missing")
    try:
        return msgspec.msgpack.decode(data, type=kind)
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None


def pack(world: World, story: Story, cartridge: Cartridge) -> Tree:
    """A model as a tree."""
    encode = msgspec.msgpack.encode
    return {"world": encode(world), "story": encode(story), "real": cartridge.real}


def unpack(model: Tree, cartridge: Cartridge | None = None) -> tuple[World, Story]:
    """A new copy of what a model knows, if that is of use on this cartridge."""
    if cartridge and model["real"] != cartridge.real:
        learned, cure = (
            ("Red or Blue", "real") if model["real"] else ("the practice town", "practice")
        )
        raise UserError(f"this model has learned {learned}, not {cartridge.name}; use --rom {cure}")
    world, story = decode(model["world"], World), decode(model["story"], Story)
    numbers = range(len(story.events))
    if not all(each.facts and all(need in numbers for need in each.needs) for each in story.events):
        raise ValueError("an event has no facts, or needs one that is not there")
    if not all(number in numbers for number in world.sights.values()):
        raise ValueError("a trainer's event is not there")
    return world, story
