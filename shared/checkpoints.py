"""Trees of arrays and JSON values in one safetensors file. Nothing is ever pickled."""

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, overload

import numpy as np
import safetensors
import safetensors.numpy

from shared.errors import UserError
from shared.files import check_file, replacing

Tree = dict[str, Any]
"""Nested dicts with string keys, and lists, of arrays, bytes and JSON values.

Tuples come back as lists. A NumPy generator's ``bit_generator.state`` is a tree.
"""


Weights = dict[str, np.ndarray]
"""A network's arrays, by name."""


class MissingEntry(KeyError):
    """A stored tree lacks a key."""


class _Stored(dict[str, Any]):
    def __missing__(self, key: str) -> NoReturn:
        raise MissingEntry(key)


def tree_arrays(tree: Tree) -> dict[str, np.ndarray]:
    """A tree as the tensors that are stored."""
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: object) -> object:
        key = str(len(arrays))
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, bytes):
            arrays[key] = np.frombuffer(value, np.uint8)
            return {"$bytes": key}
        if isinstance(value, np.ndarray):
            arrays[key] = np.asarray(value, order="C")
            return {"$array": key}
        raise TypeError(f"a tree cannot hold a {type(value).__name__}")

    # The outline is an array too, because safetensors caps its own header at 100 MB.
    outline = json.dumps(tree, default=set_aside).encode()
    arrays["outline"] = np.frombuffer(outline, np.uint8)
    return arrays


def tree_checksum(tree: Tree) -> str:
    """Tells trees apart by their contents."""
    return _checksum(tree_arrays(tree))


def save_tree(path: Path, tree: Tree) -> None:
    """Write a tree atomically."""
    arrays = tree_arrays(tree)
    with replacing(path) as partial:
        partial.touch()
        usual_mode = partial.stat().st_mode  # safetensors leaves a file that only we can read.
        try:
            safetensors.numpy.save_file(arrays, partial, {"crc32": _checksum(arrays)})
        except safetensors.SafetensorError as error:
            raise OSError(str(error)) from error
        partial.chmod(usual_mode)


def load_tree(path: Path, kind: str, limit: int) -> Tree:
    """Read a tree of at most ``limit`` bytes. ``kind`` names the file in errors."""
    check_file(path, kind, limit)

    def put_back(node: dict[str, Any]) -> object:
        match list(node.items()) if len(node) == 1 else None:
            case [("$bytes", str(key))]:
                return arrays[key].tobytes()
            case [("$array", str(key))]:
                return arrays[key]
        return _Stored(node)

    try:
        with safetensors.safe_open(path, "numpy") as file:
            names = file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
            if file.metadata()["crc32"] != _checksum(arrays):
                raise ValueError("its checksum is wrong")
        return _Stored(json.loads(arrays["outline"].tobytes(), object_hook=put_back))
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise UserError(
            f"the {kind} {path} is damaged or not one of ours ({error}); "
            "copy it again or train a new one"
        ) from None


def _checksum(arrays: Mapping[str, np.ndarray]) -> str:
    crc = 0
    for name in sorted(arrays):
        crc = zlib.crc32(arrays[name].reshape(-1).view(np.uint8).data, crc)
    return f"{crc:08x}"


@overload
def check_weights(stored: object, shapes: Mapping[str, Sequence[int]]) -> Weights: ...
@overload
def check_weights(stored: object, shapes: Iterable[Sequence[int]]) -> list[np.ndarray]: ...
def check_weights(stored: object, shapes: Any) -> Any:
    """Stored weights, once known to be finite and to fit the shapes, by name or else in order."""
    if not isinstance(shapes, Mapping):
        arrays = enumerate(stored if isinstance(stored, list) else [])
        numbered = {str(index): shape for index, shape in enumerate(shapes)}
        return [*check_weights({str(index): each for index, each in arrays}, numbered).values()]
    cure = "use a model that was trained with the same task and network settings"
    if not isinstance(stored, dict) or stored.keys() != shapes.keys():
        raise UserError(f"the model does not hold the {len(shapes)} arrays of this network; {cure}")
    for name, shape in shapes.items():
        found = stored[name].shape if isinstance(stored[name], np.ndarray) else None
        if found != tuple(shape):
            raise UserError(f"the model's array {name} has shape {found}, not {(*shape,)}; {cure}")
        if not np.isfinite(stored[name]).all():
            raise UserError("the model's weights are not finite; train again with a lower rate")
    return {name: stored[name] for name in shapes}
