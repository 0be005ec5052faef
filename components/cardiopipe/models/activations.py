"""Activations, each of which maps 0 to 0.

On a CPU, PyTorch's ELU and tanh take 10 to 70 times as long as its exp2 and sigmoid, so training uses those.
They agree to within 1e-6. A prediction keeps PyTorch's own, which is one call and so quicker for one row.
"""

from collections.abc import Callable
from math import e, log2
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

Activation = Callable[[Tensor], Tensor]

SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


class _Elu(torch.autograd.Function):
    """scale · (x if x > 0, else α (eˣ − 1))"""

    @staticmethod
    def forward(context: Any, x: Tensor, alpha: float, scale: float) -> Tensor:
        y = x.relu().add_(x.clamp(max=0).mul_(log2(e)).exp2_().sub_(1), alpha=alpha).mul_(scale)
        context.save_for_backward(y)
        context.settings = alpha, scale
        return y

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor, None, None]:
        # True says that the saved tensor is the result, and not the input.
        return (
            torch.ops.aten.elu_backward(slope, *context.settings, 1, True, *context.saved_tensors),
            None,
            None,
        )


class _Tanh(torch.autograd.Function):
    """2 σ(2x) − 1"""

    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        context.save_for_backward(y := (x + x).sigmoid_().mul_(2).sub_(1))
        return y

    @staticmethod
    def backward(context: Any, slope: Tensor) -> Tensor:
        return torch.ops.aten.tanh_backward(slope, *context.saved_tensors)


def _either(predicting: Activation, training: Activation) -> Activation:
    return lambda x: predicting(x) if torch.is_inference_mode_enabled() else training(x)


ACTIVATIONS: dict[str, Activation] = {
    "relu": functional.relu,
    "elu": _either(functional.elu, lambda x: _Elu.apply(x, 1.0, 1.0)),
    "selu": _either(functional.selu, lambda x: _Elu.apply(x, SELU_ALPHA, SELU_SCALE)),
    "tanh": _either(torch.tanh, _Tanh.apply),
}
