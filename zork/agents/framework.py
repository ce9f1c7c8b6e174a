"""Keras on TensorFlow, started quietly. Import both from here."""

from collections.abc import Callable, Sequence
from typing import Any

from shared.frameworks import quiet_tensorflow

with quiet_tensorflow():
    import keras
    import tensorflow as tf

__all__ = ["compiled", "keras", "tf"]


def compiled(function: Callable[..., Any], signature: Sequence[Any]) -> Callable[..., Any]:
    """A function as one graph, which is traced once and, on a CPU, runs in the caller's thread.

    Our graphs take a few milliseconds. Handing each to another thread can take longer than that.
    """
    graph = tf.function(function, input_signature=signature, autograph=False)
    # Tracing comes here, and not in the first timed step. It depends on the executor.
    if tf.config.get_visible_devices("GPU"):
        graph.get_concrete_function()
        return graph
    with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
        graph.get_concrete_function()

    def run(*inputs: Any) -> Any:
        with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
            return graph(*inputs)

    return run
