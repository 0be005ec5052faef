"""Each stacked architecture against the same network built from PyTorch's own layers."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from cardiopipe.core.network import Network
from cardiopipe.models.architectures import architecture
from cardiopipe.models.flat import initial_weights
from cardiopipe.models.layers import Training

X = torch.randn(16, 7, generator=torch.Generator().manual_seed(0))


def build(training=None, **settings):
    network = Network(**settings)
    start = initial_weights(architecture(network).slots(network, 7), np.random.default_rng(0))
    weights = {name: torch.tensor(array, dtype=torch.float32) for name, array in start.items()}
    stacked = {name: tensor[None] for name, tensor in weights.items()}
    logits = architecture(network).forward(network, stacked, X[None], training)[0]
    if not training:
        # A prediction takes other kernels than training does.
        with torch.inference_mode():
            torch.testing.assert_close(
                architecture(network).forward(network, stacked, X[None], None)[0], logits
            )
    return weights, logits


def dense(w, name, x):
    return x.flatten(1) @ w[f"{name}.weight"].flatten(0, -2) + w[f"{name}.bias"]


def conv(w, name, x):
    return functional.conv1d(x, w[f"{name}.weight"].permute(2, 1, 0), w[f"{name}.bias"], padding="same")


@pytest.mark.parametrize("pool", [False, True])
def test_cnn(pool):
    w, logits = build(architecture="cnn", width=6, width2=4, head=5, kernel=5, pool=pool, activation="elu")
    x = functional.elu(conv(w, "second", functional.elu(conv(w, "first", X[:, None]))))
    x = functional.max_pool1d(x, 2, ceil_mode=True) if pool else x
    torch.testing.assert_close(logits, dense(w, "output", functional.elu(dense(w, "head", x.mT)))[:, 0])


@pytest.mark.parametrize("readout", ["last", "all"])
@pytest.mark.parametrize("name", ["lstm", "bilstm", "gru"])
def test_recurrent(name, readout):
    w, logits = build(architecture=name, width=6, width2=4, readout=readout)
    x = X[..., None]
    for layer, width in (("first", 6), ("second", 4)):
        kind = nn.GRU if name == "gru" else nn.LSTM
        cell = kind(x.shape[2], width, batch_first=True, bidirectional=name == "bilstm")
        state_bias = w.get(f"{layer}.state_bias", 0 * w[f"{layer}.input_bias"])
        for d, suffix in enumerate(["l0", "l0_reverse"][: len(state_bias)]):
            getattr(cell, f"weight_ih_{suffix}").data = w[f"{layer}.input"][d].reshape(x.shape[2], -1).T
            getattr(cell, f"weight_hh_{suffix}").data = w[f"{layer}.state"][d].reshape(width, -1).T
            getattr(cell, f"bias_ih_{suffix}").data = w[f"{layer}.input_bias"][d].flatten()
            getattr(cell, f"bias_hh_{suffix}").data = state_bias[d].flatten()
        x, final = cell(x)
    read = x if readout == "all" else (final if name == "gru" else final[0]).transpose(0, 1)
    torch.testing.assert_close(logits, dense(w, "output", read)[:, 0])


def test_fuzzy_network_and_its_batch_norm():
    w, logits = build(Training(None, torch.Generator(), 50), architecture="fuzzy", width=4, sets=3, head=5)
    # Three sets start at −2, 0 and 2, each with σ = 1.
    x = torch.exp(-((X[:, None] - torch.tensor([-2.0, 0, 2])[:, None]) ** 2) / 2)
    for name in ("first", "second"):
        norm = nn.BatchNorm1d(len(w[f"{name}.bias"]))
        x = norm(conv(w, name, x)).relu()
        torch.testing.assert_close(w[f"{name}.norm.mean"], norm.running_mean)
        torch.testing.assert_close(w[f"{name}.norm.variance"], norm.running_var)
    x = functional.max_pool1d(x, 2, ceil_mode=True)
    a = functional.softplus(torch.einsum("bcl,cmg->blmg", x, w["rules.weight"]) + w["rules.bias"])
    crisp = torch.einsum("blmg,m->blg", a, torch.tensor([-1.0, 0, 1])) / (a.sum(dim=2) + 1e-6)
    torch.testing.assert_close(logits, dense(w, "output", dense(w, "head", crisp).relu())[:, 0])
