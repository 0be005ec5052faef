"""Finds an architecture's module, and the structure that lets networks share a stack."""

from importlib import import_module
from typing import Protocol, cast

from torch import Tensor

from cardiopipe.core.network import ARCHITECTURES, Network
from cardiopipe.models.layers import Slot, Training, Weights

PER_MEMBER = ("dropout", "learning_rate", "weight_decay", "linear_prior")


class Architecture(Protocol):
    # Whether the inputs are steps of a sequence, whose length padding would change.
    SEQUENCE: bool

    def slots(self, network: Network, inputs: int) -> dict[str, Slot]: ...

    def forward(self, network: Network, weights: Weights, x: Tensor, training: Training | None) -> Tensor:
        """Members × rows of logits, from members × rows × inputs. Widths are read from the weights."""


def architecture(network: Network) -> Architecture:
    return cast(Architecture, import_module(f"cardiopipe.models.{ARCHITECTURES[network.architecture][0]}"))


def structure(network: Network, inputs: int) -> tuple[Network, int]:
    """The padded network and input width. They depend on no other member, so neither does the result."""
    sequence = architecture(network).SEQUENCE
    # A sequence's layers are bound by arithmetic, so padding costs them more than another stack does.
    widths = {
        name: padded(getattr(network, name), 16 if sequence else 32) for name in ("width", "width2", "head")
    }
    own = {name: Network.model_fields[name].default for name in PER_MEMBER}
    return network.model_copy(update=widths | own), inputs if sequence else padded(inputs)


def padded(width: int, multiple: int = 32) -> int:
    multiple = 8 if width <= 8 else 32 if width <= 32 else multiple
    return -(-width // multiple) * multiple
