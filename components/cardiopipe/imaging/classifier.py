"""PRCNN's recurrent head, or one of the paper's dense baselines, once trained."""

import numpy as np
import torch

from cardiopipe.core.network import Network
from cardiopipe.core.records import Array, Record
from cardiopipe.models.architectures import architecture


class Classifier(Record):
    network: Network
    mean: Array
    spread: Array
    # The first dimension holds the repeats, whose logits are averaged.
    weights: dict[str, Array]

    def logits(self, matrix: Array) -> Array:
        weights = {name: torch.from_numpy(array) for name, array in self.weights.items()}
        inputs = torch.from_numpy((matrix - self.mean) / self.spread)
        with torch.inference_mode():
            repeated = inputs.expand(len(weights["output.bias"]), -1, -1)
            logits = architecture(self.network).forward(self.network, weights, repeated, None)
        return logits.mean(0).numpy().astype(np.float64)
