"""The end of every architecture: an optional dense layer with dropout, then one logit."""

from torch import Tensor

from cardiopipe.core.network import Network
from cardiopipe.models.activations import ACTIVATIONS
from cardiopipe.models.layers import Slot, Training, Weights, dropout, linear, linear_slots


def head_slots(network: Network, inputs: tuple[int, ...]) -> dict[str, Slot]:
    if not network.head:
        return linear_slots("output", inputs, (1,))
    return linear_slots("head", inputs, (network.head,)) | linear_slots("output", (network.head,), (1,))


def head(network: Network, weights: Weights, x: Tensor, training: Training | None) -> Tensor:
    x = x.flatten(2)
    if network.head:
        x = dropout(ACTIVATIONS[network.activation](linear(weights, "head", x)), training)
    return linear(weights, "output", x).squeeze(2)
