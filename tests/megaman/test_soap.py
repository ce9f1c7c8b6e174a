"""SOAP, beside Adam."""

import pytest
import torch

from megaman.agents.soap import ROTATE_EVERY, SOAP


def regression():
    """A layer, and a loss whose inputs are strongly correlated."""
    torch.manual_seed(0)
    inputs = torch.randn(512, 12) * torch.logspace(0, -2, 12) @ torch.randn(12, 12)
    targets, layer = inputs @ torch.randn(12, 3), torch.nn.Linear(12, 3)
    return layer, lambda: (layer(inputs) - targets).square().mean()


def adam_step(adam, loss):
    adam.zero_grad()
    loss.backward()
    adam.step()


def test_a_vector_gets_adams_steps():
    (ours, our_loss), (theirs, their_loss) = regression(), regression()
    for layer in (ours, theirs):
        layer.register_buffer("weight", layer._parameters.pop("weight").detach())
    soap, adam = SOAP(ours, 1e-3), torch.optim.Adam(theirs.parameters(), 0.1, (0.9, 0.99), 1e-3)
    for _ in range(9):
        soap.minimise(our_loss(), 0.1, 1e9)
        adam_step(adam, their_loss())
    assert torch.allclose(ours.bias, theirs.bias, atol=1e-5)


def test_correlated_inputs_slow_it_far_less_than_adam():
    (ours, our_loss), (theirs, their_loss) = regression(), regression()
    soap, adam = SOAP(ours, 1e-8), torch.optim.Adam(theirs.parameters(), betas=(0.9, 0.99))
    for step in range(200):
        adam.param_groups[0]["lr"] = rate = 0.1 * (1 - step / 200)
        soap.minimise(our_loss(), rate, 1e9)
        adam_step(adam, their_loss())
    assert our_loss() < their_loss() / 10


def test_gradients_are_clipped():
    layer, loss = regression()
    soap = SOAP(layer, 1e-8)
    soap.minimise(loss(), 0.1, 1e-3)
    moments = torch.cat([own["exp_avg"].ravel() for own in soap.moments.values()])
    assert moments.norm().item() == pytest.approx(0.1 * 1e-3, rel=1e-3)


def test_it_goes_on_exactly_from_its_state():
    (whole, loss), (resumed, resumed_loss) = regression(), regression()
    soap, copy = SOAP(whole, 1e-8), SOAP(resumed, 1e-8)
    for _ in range(ROTATE_EVERY - 3):
        soap.minimise(loss(), 0.01, 1)
    resumed.load_state_dict(whole.state_dict())
    copy.restore(soap.state())
    for _ in range(6):
        soap.minimise(loss(), 0.01, 1)
        copy.minimise(resumed_loss(), 0.01, 1)
    assert torch.equal(whole.weight, resumed.weight)
