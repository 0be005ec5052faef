"""The paper's DCNN, which grades a low EF as severe, moderate or mild from a view's two phases."""

from functools import cached_property

import torch
from torch import Tensor, nn

from cardiopipe.core.records import Array, Record
from cardiopipe.imaging.backbone import device, for_inference, loaded
from cardiopipe.imaging.ejection import EDGES


def dcnn(dropout: float = 0.0) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in ((6, 16), (16, 32), (32, 64)):
        layers += [nn.Conv2d(inputs, outputs, 3, padding="same"), nn.LeakyReLU(), nn.MaxPool2d(2)]
    head = nn.Linear(64 * 4 * 4, 128), nn.LeakyReLU(), nn.Dropout(dropout), nn.Linear(128, len(EDGES))
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(4), nn.Flatten(), *head)


def as_inputs(channels: Array, place: torch.device) -> Tensor:
    """A row for each view of patients × views × phases × channels × side × side."""
    views = torch.from_numpy(channels).to(place).flatten(0, 1).flatten(1, 2)
    return (views / 255 - 0.5).contiguous(memory_format=torch.channels_last)


class Grader(Record):
    weights: dict[str, Array]

    @cached_property
    def _network(self) -> nn.Module:
        return for_inference(loaded(dcnn(), self.weights))

    def grade(self, channels: Array) -> int:
        """One patient's index in GRADES."""
        with torch.inference_mode():
            return int(self._network(as_inputs(channels[None], device())).mean(0).argmax())
