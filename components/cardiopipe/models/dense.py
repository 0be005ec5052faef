"""One or two dense layers, then dropout and the head."""

from torch import Tensor

from cardiopipe.core.network import Network
from cardiopipe.models.activations import ACTIVATIONS
from cardiopipe.models.head import head, head_slots
from cardiopipe.models.layers import Slot, Training, Weights, dropout, linear, linear_slots

SEQUENCE = False


def slots(network: Network, inputs: int) -> dict[str, Slot]:
    layers = linear_slots("first", (inputs,), (network.width,))
    if network.width2:
        layers |= linear_slots("second", (network.width,), (network.width2,))
    return layers | head_slots(network, (network.width2 or network.width,))


def forward(network: Network, weights: Weights, x: Tensor, training: Training | None) -> Tensor:
    activate = ACTIVATIONS[network.activation]
    x = activate(linear(weights, "first", x))
    if network.width2:
        x = activate(linear(weights, "second", x))
    return head(network, weights, dropout(x, training), training)
