"""A trained network with its preprocessing. Predicting with it needs PyTorch but not Lightning."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Self

import numpy as np
import torch

from cardiopipe.core.network import Network
from cardiopipe.core.records import Array, Record
from cardiopipe.features.inputs import Inputs
from cardiopipe.models.architectures import architecture

# Rows × steps per pass, which keeps the activations in the processor's cache.
BLOCK = 4096


class FittedNetwork(Record):
    network: Network
    inputs: Inputs
    # The first dimension holds the repeats, whose logits are averaged.
    weights: dict[str, Array]

    @classmethod
    def single(cls, network: Network, inputs: Inputs, weights: dict[str, Array]) -> Self:
        return cls(
            network=network, inputs=inputs, weights={name: array[None] for name, array in weights.items()}
        )

    @classmethod
    def averaging(cls, repeats: Sequence[Self]) -> Self:
        weights = {
            name: np.concatenate([each.weights[name] for each in repeats]) for name in repeats[0].weights
        }
        return cls(network=repeats[0].network, inputs=repeats[0].inputs, weights=weights)

    def tensors(self) -> dict[str, torch.Tensor]:
        return {name: torch.from_numpy(array) for name, array in self.weights.items()}

    @cached_property
    def _ready(self) -> tuple[Callable[..., torch.Tensor], int]:
        """The forward pass, and the rows that it takes at a time."""
        design = architecture(self.network)
        size = max(64, BLOCK // self.inputs.width) if design.SEQUENCE else BLOCK
        return partial(design.forward, self.network, self.tensors()), size

    def logits(self, values: Array) -> Array:
        (forward, size), matrix = self._ready, self.inputs.transform(values)
        repeats = len(self.weights["output.bias"])
        logits = np.empty((repeats, len(matrix)))
        with torch.inference_mode():
            for start in range(0, len(matrix), size):
                x = torch.from_numpy(matrix[start : start + size]).expand(repeats, -1, -1)
                logits[:, start : start + size] = forward(x, None).numpy()
        return logits.sum(axis=0) / repeats
