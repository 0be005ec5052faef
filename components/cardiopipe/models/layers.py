"""Layers for a stack of networks. Every tensor's first dimension is the member.

A member narrower than its stack is padded with units whose weights are all zero. Each activation maps 0
to 0, so such a unit gives no output, gets no gradient and stays at zero: a unit mask that costs nothing.
"""

from dataclasses import dataclass
from math import prod

import torch
from torch import Tensor
from torch.nn import functional

from cardiopipe.core.records import Array

Weights = dict[str, Tensor]

NORM_MOMENTUM, NORM_EPSILON = 0.1, 1e-5


@dataclass(frozen=True)
class Slot:
    """One member's tensor. It starts uniform within ±1/√fan_in, as in PyTorch, or else at `start`."""

    shape: tuple[int, ...]
    fan_in: int | None = None
    start: float | Array = 0.0
    decays: bool = False


@dataclass(frozen=True)
class Training:
    """Marks a training pass. Members threshold the same noise, each at its own rate."""

    dropout: Tensor | None
    noise: torch.Generator
    steps_done: int


def linear_slots(name: str, inputs: tuple[int, ...], outputs: tuple[int, ...]) -> dict[str, Slot]:
    """Dimensions stay apart, such as (steps, channels), so that padding one of them is a slice."""
    return {
        f"{name}.weight": Slot((*inputs, *outputs), prod(inputs), decays=True),
        f"{name}.bias": Slot(outputs, prod(inputs)),
    }


def norm_slots(name: str, shape: tuple[int, ...]) -> dict[str, Slot]:
    starts = {"scale": 1.0, "shift": 0.0, "mean": 0.0, "variance": 1.0}
    return {f"{name}.{part}": Slot(shape, start=start) for part, start in starts.items()}


def affine(bias: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    """bias + x @ weight. BLAS rounds a product with a vector differently alone and in a batch."""
    if weight.shape[1] == 1:
        return torch.addcmul(bias, x, weight)
    if weight.shape[2] == 1:
        return bias + (x * weight.mT).sum(dim=2, keepdim=True)
    return torch.baddbmm(bias, x, weight)


def linear(weights: Weights, name: str, x: Tensor) -> Tensor:
    bias, weight = weights[f"{name}.bias"].flatten(1).unsqueeze(1), weights[f"{name}.weight"]
    # Every reshaping is a step for autograd, so a plain layer has none.
    if x.dim() == weight.dim() == 3:
        return affine(bias, x, weight)
    return affine(bias, x.flatten(1, -2), weight.reshape(len(x), x.shape[-1], -1)).view(*x.shape[:-1], -1)


def convolve(weights: Weights, name: str, x: Tensor) -> Tensor:
    """Same-padded convolution of members × rows × steps × channels."""
    (members, kernel, channels, filters), steps = weights[f"{name}.weight"].shape, x.shape[2]
    if channels <= filters:
        padded = functional.pad(x, (0, 0, kernel // 2, kernel // 2))
        return linear(weights, name, torch.cat([padded[:, :, i : i + steps] for i in range(kernel)], dim=3))
    # Where the layer narrows, it is cheaper to shift each tap's few outputs than the many inputs.
    taps = torch.bmm(x.flatten(1, 2), weights[f"{name}.weight"].transpose(1, 2).flatten(2))
    padded = functional.pad(
        taps.view(members, -1, steps, kernel, filters), (0, 0, 0, 0, kernel // 2, kernel // 2)
    )
    shifted = (tap[:, :, i : i + steps] for i, tap in enumerate(padded.unbind(3)))
    return sum(shifted, weights[f"{name}.bias"][:, None, None])


def max_pool(x: Tensor) -> Tensor:
    """Halves the steps, keeping an odd last one."""
    if x.shape[2] % 2:
        x = torch.cat([x, x[:, :, -1:]], dim=2)
    return x.unflatten(2, (-1, 2)).amax(dim=3)


def dropout(x: Tensor, training: Training | None) -> Tensor:
    if training is None or training.dropout is None:
        return x
    rate = training.dropout.view(-1, *[1] * (x.dim() - 1))
    noise = torch.rand(x.shape[1:], generator=training.noise, device=x.device)
    return x * ((noise - rate).sign_().clamp_(min=0).mul_(1 / (1 - rate)))


def batch_norm(weights: Weights, name: str, x: Tensor, training: Training | None) -> Tensor:
    """Normalises the last dimension, with each member's own statistics."""
    rows = x.flatten(1, -2)
    scale, shift, mean, variance = (
        weights[f"{name}.{part}"].view(len(x), 1, -1) for part in ("scale", "shift", "mean", "variance")
    )
    if training:
        batch_mean = rows.mean(dim=1, keepdim=True)
        centred = rows - batch_mean
        batch_variance = (centred * centred).mean(dim=1, keepdim=True)
        # The running statistics are stored among the weights; `.data` keeps autograd from seeing the write.
        # They begin as a plain mean, or early stopping would judge a network by their starting values.
        momentum = max(NORM_MOMENTUM, 1 / (training.steps_done + 1))
        mean.data.lerp_(batch_mean.detach(), momentum)
        variance.data.lerp_(batch_variance.detach() * rows.shape[1] / (rows.shape[1] - 1), momentum)
        variance = batch_variance
    else:
        centred = rows - mean
    return torch.addcmul(shift, centred, scale * torch.rsqrt(variance + NORM_EPSILON)).view_as(x)
