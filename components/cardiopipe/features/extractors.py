"""The autoencoder and the 1D-CNN that give deep features. Each reads a row's columns as a sequence."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import relu, softplus

from cardiopipe.core.recipe import DeepSettings
from cardiopipe.core.records import Array
from cardiopipe.features.deep import Extractor
from cardiopipe.models.layers import Slot, Weights, convolve, linear, linear_slots

KERNEL = 3
# Rows × columns per pass, which keeps the activations in the processor's cache.
BLOCK = 8192


def slots(kind: Extractor, settings: DeepSettings, columns: int) -> dict[str, Slot]:
    filters, size = settings.filters, getattr(settings, kind)
    layers = linear_slots("first", (KERNEL, 1), (filters,))
    if kind == "autoencoder":
        layers |= linear_slots("code", (columns, filters), (size,))
        layers |= linear_slots("expand", (size,), (columns, filters))
        return layers | linear_slots("output", (KERNEL, filters), (1,))
    layers |= linear_slots("second", (KERNEL, filters), (2 * filters,))
    return layers | linear_slots("code", (2 * filters,), (size,)) | linear_slots("output", (size,), (1,))


def code(kind: Extractor, weights: Weights, x: Tensor) -> Tensor:
    """Members × rows × features, from members × rows × columns."""
    x = relu(convolve(weights, "first", x[..., None]))
    if kind == "autoencoder":
        return linear(weights, "code", x.flatten(2))
    return relu(linear(weights, "code", relu(convolve(weights, "second", x).max(dim=2).values)))


def losses(kind: Extractor, weights: Weights, x: Tensor, labels: Tensor) -> Tensor:
    """Each member's mean: of the autoencoder's squared error, or of the CNN's log-loss."""
    hidden = code(kind, weights, x)
    if kind == "autoencoder":
        expanded = relu(linear(weights, "expand", hidden)).unflatten(2, (x.shape[2], -1))
        return (convolve(weights, "output", expanded)[..., 0] - x).square().mean(dim=(1, 2))
    return softplus(linear(weights, "output", hidden)[..., 0] * (1 - 2 * labels)).mean(dim=1)


def extract(kind: Extractor, weights: dict[str, Array], matrix: Array) -> Array:
    tensors = {name: torch.from_numpy(array)[None] for name, array in weights.items()}
    rows, size = torch.from_numpy(matrix.astype(np.float32))[None], max(64, BLOCK // matrix.shape[1])
    if not len(matrix):
        return np.empty((0, len(weights["code.bias"])))
    with torch.inference_mode():
        return torch.cat([code(kind, tensors, block)[0] for block in rows.split(size, dim=1)]).numpy()
