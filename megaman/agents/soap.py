"""SOAP: Adam, in the eigenbasis of each weight matrix's gradients.

It learns more from a step than Adam does where inputs are correlated, as neighbouring tiles and
pixels are. See Vyas et al., "SOAP: Improving and Stabilizing Shampoo using Adam" (2024).
"""

import torch

from shared.checkpoints import Tree, check_weights

BETAS = (0.9, 0.99)
SAMPLE_EVERY, ROTATE_EVERY = 4, 40
"""Steps between the gradients that go into the covariances, and between new bases."""
COVARIANCE_DECAY = 0.95
MOST_ROWS = 256
"""A matrix with more, such as a table of sprites, has a basis for its columns alone."""

Moments = dict[str, torch.Tensor]


class SOAP:
    """A convolution counts as a matrix with a row for each output. Vectors get plain Adam."""

    def __init__(self, network: torch.nn.Module, eps: float) -> None:
        self.parameters, self.eps, self.steps = dict(network.named_parameters()), eps, 0
        self.moments = {name: _zero_moments(each) for name, each in self.parameters.items()}

    def minimise(self, loss: torch.Tensor, learning_rate: float, max_norm: float) -> None:
        """One step, with the gradient clipped."""
        gradients = torch.autograd.grad(loss, [*self.parameters.values()], materialize_grads=True)
        matrices = [each.reshape(len(each), -1) for each in gradients]
        norm = torch.stack([each.ravel() @ each.ravel() for each in matrices]).sum().sqrt()
        scale = (max_norm / norm).clamp(max=1)
        first, second = (1 - beta ** (self.steps + 1) for beta in BETAS)
        for (name, parameter), matrix in zip(self.parameters.items(), matrices, strict=True):
            own, gradient = self.moments[name], matrix * scale
            if self.steps % SAMPLE_EVERY == 0:
                _follow(own, gradient, rotate=self.steps % ROTATE_EVERY == 0, first=not self.steps)
            gradient = _into_basis(own, gradient)
            own["exp_avg"].lerp_(gradient, 1 - BETAS[0])
            own["exp_avg_sq"].lerp_(gradient.square_(), 1 - BETAS[1])
            step = own["exp_avg"] / own["exp_avg_sq"].sqrt().add_(self.eps * second**0.5)
            step = _out_of_basis(own, step).view(parameter.shape)
            parameter.data.sub_(step, alpha=learning_rate * second**0.5 / first)
        self.steps += 1

    def state(self) -> Tree:
        moments = {
            name: {key: part.cpu().numpy().copy() for key, part in own.items()}
            for name, own in self.moments.items()
        }
        return {"steps": self.steps, "moments": moments}

    def restore(self, state: Tree) -> None:
        """Without ``steps``, it starts afresh."""
        self.steps = int(state.get("steps", 0))
        for name, own in self.moments.items() if self.steps else ():
            shapes = {key: part.shape for key, part in own.items()}
            for key, part in check_weights(state["moments"][name], shapes).items():
                own[key] = own[key].new_tensor(part)


def _zero_moments(parameter: torch.Tensor) -> Moments:
    matrix = parameter.detach().reshape(len(parameter), -1)
    own = {"exp_avg": torch.zeros_like(matrix), "exp_avg_sq": torch.zeros_like(matrix)}
    for side, size in zip(("rows", "columns"), matrix.shape, strict=True):
        if parameter.ndim > 1 and (side == "columns" or size <= MOST_ROWS):
            own[side], own[f"{side}_covariance"] = matrix.new_zeros(2, size, size)
    return own


def _into_basis(own: Moments, matrix: torch.Tensor) -> torch.Tensor:
    matrix = own["rows"].T @ matrix if "rows" in own else matrix
    return matrix @ own["columns"] if "columns" in own else matrix


def _out_of_basis(own: Moments, matrix: torch.Tensor) -> torch.Tensor:
    matrix = own["rows"] @ matrix if "rows" in own else matrix
    return matrix @ own["columns"].T if "columns" in own else matrix


def _follow(own: Moments, gradient: torch.Tensor, *, rotate: bool, first: bool) -> None:
    """Take a gradient into the covariances, and perhaps turn the bases to their eigenvectors."""
    sides = [(0, "rows", gradient), (1, "columns", gradient.T)]
    sides = [each for each in sides if each[1] in own]
    for _, side, vectors in sides:
        own[f"{side}_covariance"].addmm_(vectors, vectors.T, beta=COVARIANCE_DECAY)
    if not rotate:
        return
    momentum = _out_of_basis(own, own["exp_avg"])
    for axis, side, _ in sides:
        covariance = own[f"{side}_covariance"]
        if first:
            own[side] = torch.linalg.eigh(covariance.double()).eigenvectors.float().contiguous()
        else:  # One power iteration, which keeps each vector near the moments that it had.
            product = covariance @ own[side]
            order = (own[side] * product).sum(0).argsort(descending=True, stable=True)
            own["exp_avg_sq"] = own["exp_avg_sq"].index_select(axis, order)
            own[side] = torch.linalg.qr(product[:, order]).Q.contiguous()
    own["exp_avg"] = _into_basis(own, momentum)
