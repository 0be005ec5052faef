"""The 1D-CNN: one or two convolutions along the features, optional pooling, and a dense head."""

from torch import Tensor

from cardiopipe.core.network import Network
from cardiopipe.models.activations import ACTIVATIONS
from cardiopipe.models.head import head, head_slots
from cardiopipe.models.layers import (
    Slot,
    Training,
    Weights,
    convolve,
    dropout,
    linear_slots,
    max_pool,
)

SEQUENCE = True


def slots(network: Network, inputs: int) -> dict[str, Slot]:
    layers = linear_slots("first", (network.kernel, 1), (network.width,))
    if network.width2:
        layers |= linear_slots("second", (network.kernel, network.width), (network.width2,))
    steps = (inputs + 1) // 2 if network.pool else inputs
    return layers | head_slots(network, (steps, network.width2 or network.width))


def forward(network: Network, weights: Weights, x: Tensor, training: Training | None) -> Tensor:
    activate = ACTIVATIONS[network.activation]
    x = activate(convolve(weights, "first", x[..., None]))
    if network.width2:
        x = activate(convolve(weights, "second", x))
    if network.pool:
        x = max_pool(x)
    return head(network, weights, x if network.head else dropout(x, training), training)
