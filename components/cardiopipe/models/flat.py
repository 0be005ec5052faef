"""A stack's weights as one members × parameters tensor, and the optimizer that updates it."""

from math import prod

import numpy as np
import torch
from torch import Tensor, nn

from cardiopipe.core.records import Array
from cardiopipe.models.layers import Slot, Weights

# Whole vector registers per member, so that its arithmetic is the same at any place in the stack.
ALIGNMENT = 64


def initial_weights(slots: dict[str, Slot], rng: np.random.Generator) -> dict[str, Array]:
    return {
        name: rng.uniform(-1, 1, slot.shape) / np.sqrt(slot.fan_in)
        if slot.fan_in
        else np.broadcast_to(slot.start, slot.shape)
        for name, slot in slots.items()
    }


class Layout:
    def __init__(self, slots: dict[str, Slot]) -> None:
        self.slots = slots
        sizes = [prod(slot.shape) for slot in slots.values()]
        self.sizes = [*sizes, -sum(sizes) % ALIGNMENT]
        self.size = sum(self.sizes)

    def views(self, flat: Tensor) -> Weights:
        parts = zip(self.slots.items(), flat.split(self.sizes, dim=1), strict=False)
        return {name: part.view(-1, *slot.shape) for (name, slot), part in parts}

    def leaves(self, flat: Tensor) -> Weights:
        """Views to differentiate one by one, which spares autograd the steps that made them."""
        return {name: view.detach().requires_grad_() for name, view in self.views(flat).items()}

    def gradient(self, outputs: Tensor, leaves: Weights, slopes: Tensor) -> Tensor:
        """Laid out as the weights are, from a loss's slopes at the outputs."""
        parts = torch.autograd.grad(outputs, list(leaves.values()), slopes, materialize_grads=True)
        return torch.cat(
            [*(part.flatten(1) for part in parts), slopes.new_zeros(len(slopes), self.sizes[-1])], 1
        )

    def pack(self, members: list[dict[str, Array]]) -> Tensor:
        flat = torch.zeros(len(members), self.size)
        for name, view in self.views(flat).items():
            for padded, member in zip(view.numpy(), members, strict=True):
                padded[_corner(member[name].shape)] = member[name]
        return flat

    def unpack(self, flat: Tensor, members: list[dict[str, Slot]]) -> list[dict[str, Array]]:
        """Each member's weights, cut to its own shapes."""
        arrays = {name: view.numpy() for name, view in self.views(flat.detach().cpu()).items()}
        return [
            {name: arrays[name][i][_corner(slot.shape)].copy() for name, slot in slots.items()}
            for i, slots in enumerate(members)
        ]

    def decaying(self) -> Tensor:
        decays = [*(slot.decays for slot in self.slots.values()), False]
        return torch.tensor(np.repeat(decays, self.sizes), dtype=torch.float32)


def _corner(shape: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(slice(size) for size in shape)


class PerMember(nn.Module):
    """Buffers whose first dimension is the member, so that finished members can leave the stack."""

    def hold(self, **tensors: Tensor) -> None:
        for name, tensor in tensors.items():
            self.register_buffer(name, tensor)

    def keep(self, members: Tensor) -> None:
        for name, tensor in list(self.named_buffers(recurse=False)):
            setattr(self, name, tensor[members])


class StackedOptimizer(PerMember):
    """AdamW, or SGD with momentum, with a learning rate, decay and clipping for each member.

    PyTorch's optimizers take one rate per tensor, and would need a tensor per member.
    """

    weights: Tensor
    average: Tensor
    momentum: Tensor
    variance: Tensor
    rates: Tensor
    shrink: Tensor

    def __init__(
        self,
        weights: Tensor,
        rates: Tensor,
        *,
        averaged_steps: int,
        decay: Tensor | None = None,
        adam: bool = True,
        betas: tuple[float, float] = (0.9, 0.999),
        clip: float = 5.0,
    ) -> None:
        super().__init__()
        self.adam, self.betas, self.clip, self.averaged_steps = adam, betas, clip, averaged_steps
        self.steps, self.decays = 0, decay is not None and bool(decay.any())
        zeros = torch.zeros_like(weights)
        self.hold(weights=weights, average=weights.clone(), momentum=zeros, variance=zeros.clone())
        self.hold(rates=rates[:, None], shrink=1 - rates[:, None] * (0 if decay is None else decay))

    def leaf(self) -> Tensor:
        """The weights, ready to be differentiated."""
        return self.weights.detach().requires_grad_()

    def step(self, loss: Tensor, leaf: Tensor) -> None:
        """`loss` is a sum over members, so each one's gradient is that of its own loss."""
        self.descend(*torch.autograd.grad(loss, leaf))

    def descend(self, gradient: Tensor) -> None:
        self.steps += 1
        gradient *= (self.clip / (torch.linalg.vector_norm(gradient, dim=1, keepdim=True) + 1e-6)).clamp_(
            max=1
        )
        if self.decays:
            self.weights *= self.shrink
        first, second = self.betas
        if self.adam:
            self.momentum.lerp_(gradient, 1 - first)
            self.variance.mul_(second).addcmul_(gradient, gradient, value=1 - second)
            correction = (1 - second**self.steps) ** 0.5
            move = torch.div(self.momentum, torch.sqrt(self.variance, out=gradient).add_(1e-8 * correction))
            self.weights.addcmul_(move, self.rates * (-correction / (1 - first**self.steps)))
        else:
            self.weights.addcmul_(self.momentum.mul_(first).add_(gradient), -self.rates)
        # The running average of the weights is the model: it is free of the last minibatches' noise.
        self.average.lerp_(self.weights, 1 / min(self.steps, self.averaged_steps))
