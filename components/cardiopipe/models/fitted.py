"""A trained network with its preprocessing. Predicting with it needs PyTorch but not Lightning."""

from collections.abc import Sequence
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
        return repeats[0].model_copy(update={"weights": weights})

    def tensors(self) -> dict[str, torch.Tensor]:
        return {name: torch.from_numpy(array) for name, array in self.weights.items()}

    @torch.inference_mode()
    def logits(self, values: Array) -> Array:
        design, weights = architecture(self.network), self.tensors()
        repeats = len(self.weights["output.bias"])
        size = max(64, BLOCK // self.inputs.width) if design.SEQUENCE else BLOCK
        blocks = torch.from_numpy(self.inputs.transform(values)).split(size)
        logits = [design.forward(self.network, weights, x.expand(repeats, -1, -1), None) for x in blocks]
        return torch.cat(logits, dim=1).double().mean(dim=0).numpy()
