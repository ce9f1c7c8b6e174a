"""The two ways that the simulator's functions are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba.extending import register_jitable

from shared.jit import jit

Function = TypeVar("Function", bound=Callable[..., Any])

# Nothing here allocates, and without reference counting a turn is several times as fast.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def rule(function: Function) -> Function:
    """A function for compiled code to call."""
    register_jitable(**_OPTIONS)(function)
    return function


def kernel(function: Function) -> Function:
    """A compiled function for Python to call, kept on disk between runs."""
    return jit(**_OPTIONS)(function)
