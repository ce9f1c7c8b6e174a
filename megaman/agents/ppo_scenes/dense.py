"""A dense layer in compiled code. On one input, torch's overhead is most of its time."""

from typing import Any, NamedTuple

import numpy as np

from shared.jit import jit


class Dense(NamedTuple):
    """A row of weights for each output."""

    weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def of(cls, weights: Any, bias: Any) -> "Dense":
        """A copy of torch's tensors."""
        return cls(*(each.detach().cpu().numpy().copy() for each in (weights.flatten(1), bias)))


@jit(fastmath={"reassoc", "contract"})
def linear(layer: Dense, inputs: np.ndarray, out: np.ndarray) -> None:
    """Four outputs at a time share each load of an input."""
    weights, last = layer.weights, len(out) - 1
    for a in range(0, len(out), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        sum_a, sum_b, sum_c, sum_d = layer.bias[a], layer.bias[b], layer.bias[c], layer.bias[d]
        for index in range(len(inputs)):
            sum_a += weights[a, index] * inputs[index]
            sum_b += weights[b, index] * inputs[index]
            sum_c += weights[c, index] * inputs[index]
            sum_d += weights[d, index] * inputs[index]
        out[a], out[b], out[c], out[d] = sum_a, sum_b, sum_c, sum_d


@jit()
def linear_relu(layer: Dense, inputs: np.ndarray, out: np.ndarray) -> None:
    linear(layer, inputs, out)
    for index in range(len(out)):
        out[index] = 0 if out[index] < 0 else out[index]
