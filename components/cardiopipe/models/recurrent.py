"""LSTM, Bi-LSTM and GRU: one or two layers that read the features as a sequence, with PyTorch's equations."""

from itertools import chain
from typing import Any

import torch
from torch import Tensor

from cardiopipe.core.network import Network
from cardiopipe.models.activations import ACTIVATIONS
from cardiopipe.models.head import head, head_slots
from cardiopipe.models.layers import Slot, Training, Weights, affine, batch_norm, dropout, norm_slots

SEQUENCE = True


def slots(network: Network, inputs: int) -> dict[str, Slot]:
    directions = 2 if network.architecture == "bilstm" else 1
    gates = 3 if network.architecture == "gru" else 4
    steps = inputs // network.step_width
    layers: dict[str, Slot] = {}
    before = (1, network.step_width)
    for name, width in _layers(network):
        layers[f"{name}.input"] = Slot((directions, *before, gates, width), width, decays=True)
        layers[f"{name}.state"] = Slot((directions, width, gates, width), width, decays=True)
        layers[f"{name}.input_bias"] = Slot((directions, gates, width), width)
        if network.architecture == "gru":
            layers[f"{name}.state_bias"] = Slot((directions, gates, width), width)
        before = (directions, width)
        if network.batch_norm:
            layers |= norm_slots(f"{name}.norm", before)
    return layers | head_slots(network, (steps, *before) if network.readout == "all" else before)


def forward(network: Network, weights: Weights, x: Tensor, training: Training | None) -> Tensor:
    # Members × steps × rows × channels, so that each step's rows lie together.
    x = x.unflatten(2, (-1, network.step_width)).transpose(1, 2)
    # Dropout acts on each layer's input, unless that is one feature, which would be lost whole.
    if network.step_width > 1:
        x = dropout(x, training)
    layers = _layers(network)
    # oneDNN has a kernel for the LSTM alone. For one patient, setting it up takes longer than the steps do.
    fused = network.architecture != "gru" and x.is_cpu and not torch.is_inference_mode_enabled()
    for name, _ in layers:
        x = _fused_lstm(weights, name, x) if fused else _stepwise(network, weights, name, x)
        if network.readout == "last" and name == layers[-1][0]:
            # The backward direction ends at the first step.
            width = weights[f"{name}.state"].shape[2]
            x = torch.cat([x[:, -1:, :, :width], x[:, :1, :, width:]], dim=3)
        if network.batch_norm:
            x = batch_norm(weights, f"{name}.norm", x, training)
        x = dropout(x, training)
    return head(network, weights, x.transpose(1, 2), training)


def _layers(network: Network) -> list[tuple[str, int]]:
    return [(name, width) for name, width in (("first", network.width), ("second", network.width2)) if width]


def _fused_lstm(weights: Weights, name: str, x: Tensor) -> Tensor:
    """Member by member: the fused kernel trains twice as fast as a stack that goes step by step."""
    members, directions, width, gates, _ = weights[f"{name}.state"].shape
    from_input, from_state = (
        weights[f"{name}.{part}"].reshape(members * directions, -1, gates * width).mT.contiguous()
        for part in ("input", "state")
    )
    bias = weights[f"{name}.input_bias"].reshape(members * directions, -1)
    tensors = list(
        chain.from_iterable(zip(from_input, from_state, bias, torch.zeros_like(bias), strict=True))
    )
    count, start = 4 * directions, [x.new_zeros(directions, x.shape[2], width)] * 2
    settings: dict[str, Any] = {"has_biases": True, "num_layers": 1, "dropout": 0.0, "batch_first": False}
    return torch.stack(
        [
            torch.lstm(
                own,
                start,
                tensors[count * i : count * (i + 1)],
                train=torch.is_grad_enabled(),
                bidirectional=directions == 2,
                **settings,
            )[0]
            for i, own in enumerate(x)
        ]
    )


def _stepwise(network: Network, weights: Weights, name: str, x: Tensor) -> Tensor:
    """The whole stack at once. The backward direction runs as further members."""
    members, steps, rows, channels = x.shape
    _, directions, width, gates, _ = weights[f"{name}.state"].shape
    runs = members * directions
    if directions == 2:
        x = torch.stack([x, x.flip(1)], dim=1)
    x = x.reshape(runs, steps, rows, channels)
    from_input = weights[f"{name}.input"].reshape(runs, channels, gates * width)
    from_state = weights[f"{name}.state"].reshape(runs, width, gates * width)
    bias = weights[f"{name}.input_bias"].reshape(runs, 1, -1)
    state = cell = x.new_zeros(runs, rows, width)
    states = []
    if network.architecture == "gru":
        state_bias = weights[f"{name}.state_bias"].reshape(runs, 1, -1)
    for step in x.unbind(1):
        driven = affine(bias, step, from_input)
        if network.architecture == "gru":
            state = _gru_step(driven, torch.baddbmm(state_bias, state, from_state), state)
        else:
            state, cell = _lstm_step(torch.baddbmm(driven, state, from_state), cell)
        states.append(state.view(members, directions, rows, width))
    ahead, *back = torch.stack(states, dim=2).unbind(1)
    return torch.cat([ahead, back[0].flip(1)], dim=3) if back else ahead


def _lstm_step(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    write, keep, candidate, show = gates.chunk(4, dim=2)
    cell = torch.addcmul(keep.sigmoid() * cell, write.sigmoid(), _tanh(candidate))
    return show.sigmoid() * _tanh(cell), cell


def _gru_step(driven: Tensor, recalled: Tensor, state: Tensor) -> Tensor:
    width = state.shape[2]
    driven_gates, driven_candidate = driven.split([2 * width, width], dim=2)
    recalled_gates, recalled_candidate = recalled.split([2 * width, width], dim=2)
    reset, keep = (driven_gates + recalled_gates).sigmoid().chunk(2, dim=2)
    return torch.lerp(_tanh(torch.addcmul(driven_candidate, reset, recalled_candidate)), state, keep)


def _tanh(x: Tensor) -> Tensor:
    # On a CPU, tanh is many times slower on a strided slice.
    return ACTIVATIONS["tanh"](x.contiguous())
