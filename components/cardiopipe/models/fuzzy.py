"""The convolutional fuzzy network: fuzzify, convolve, fire rules, and defuzzify by their centroid."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from cardiopipe.core.network import Network
from cardiopipe.models.activations import ACTIVATIONS
from cardiopipe.models.head import head, head_slots
from cardiopipe.models.layers import (
    Slot,
    Training,
    Weights,
    batch_norm,
    convolve,
    linear,
    linear_slots,
    max_pool,
    norm_slots,
)

SEQUENCE = True
RULE_GROUPS = 8
LEAST_SPREAD = 1e-3


def slots(network: Network, inputs: int) -> dict[str, Slot]:
    sets, channels = network.sets, network.width
    half_spacing = 2 / (sets - 1)
    return (
        {
            "centres": Slot((inputs, sets), start=np.linspace(-2, 2, sets)),
            "spreads": Slot((inputs, sets), start=float(np.log(np.expm1(half_spacing - LEAST_SPREAD)))),
            "consequents": Slot((sets, RULE_GROUPS), start=np.linspace(-1, 1, sets)[:, None]),
        }
        | linear_slots("first", (3, sets), (channels,))
        | norm_slots("first.norm", (channels,))
        | linear_slots("second", (3, channels), (2 * channels,))
        | norm_slots("second.norm", (2 * channels,))
        | linear_slots("rules", (2 * channels,), (sets, RULE_GROUPS))
        | head_slots(network, ((inputs + 1) // 2, RULE_GROUPS))
    )


def spreads(weights: Weights) -> Tensor:
    """σ = softplus(ρ) + 0.001."""
    return softplus(weights["spreads"]) + LEAST_SPREAD


def forward(network: Network, weights: Weights, x: Tensor, training: Training | None) -> Tensor:
    # μ = exp(−(z − c)² / 2σ²)
    distance = (x[..., None] - weights["centres"][:, None]) / spreads(weights)[:, None]
    x = torch.exp(-0.5 * distance * distance)
    for name in ("first", "second"):
        x = batch_norm(weights, f"{name}.norm", convolve(weights, name, x), training)
        x = ACTIVATIONS[network.activation](x)
    strengths = softplus(linear(weights, "rules", max_pool(x))).unflatten(3, (network.sets, RULE_GROUPS))
    # v = Σ q·a / (Σ a + 1e-6)
    crisp = (strengths * weights["consequents"][:, None, None]).sum(dim=3) / (strengths.sum(dim=3) + 1e-6)
    return head(network, weights, crisp, training)
