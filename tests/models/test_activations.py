import pytest
import torch
from torch.nn import functional

from cardiopipe.models.activations import ACTIVATIONS


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_values_and_slopes_in_training_are_pytorchs(name):
    x = torch.cat([torch.linspace(-12, 12, 1000), torch.tensor([-1e30, 1e30, 0])]).requires_grad_()
    ours, theirs = ACTIVATIONS[name](x), getattr(functional, name)(x)
    torch.testing.assert_close(ours, theirs, rtol=1e-6, atol=1e-6)
    slopes = (torch.autograd.grad(each.sum(), x)[0] for each in (ours, theirs))
    torch.testing.assert_close(*slopes, rtol=1e-6, atol=1e-6)
    assert ours[-1] == 0, "padding units rely on this"
