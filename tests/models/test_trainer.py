import numpy as np
import pytest
import torch
from torch import nn

from cardiopipe.core.network import ARCHITECTURES, Network
from cardiopipe.models.architectures import architecture, structure
from cardiopipe.models.flat import initial_weights
from cardiopipe.models.lightning_loop import RowStream
from cardiopipe.models.logistic import log_odds
from cardiopipe.models.trainer import Member, Rows, Schedule, train_stack
from tests.planted import draw_labels

SHAPES = {
    "dense": {"width2": 12},
    "cnn": {"width2": 5, "head": 12, "pool": True, "activation": "elu"},
    "lstm": {"width2": 5},
    "bilstm": {"width2": 5, "head": 12, "readout": "all", "activation": "tanh"},
    "gru": {"width2": 5, "head": 12, "batch_norm": True},
    "fuzzy": {"head": 12, "optimizer": "sgd"},
}
SCHEDULE = Schedule(steps_per_epoch=4, epochs=25, patience=2)


def member(seed, rows=100, name="dense", **settings):
    rng = np.random.default_rng(seed)
    inputs = rng.standard_normal((rows, 5)).astype(np.float32)
    labels = draw_labels(2 * inputs[:, 0], rng).astype(np.int8)
    network = Network(architecture=name, **{"width": 20} | SHAPES[name] | settings)
    cut = rows * 2 // 3
    return Member(network, Rows(inputs[:cut], labels[:cut]), Rows(inputs[cut:], labels[cut:]), seed)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_member_matches_the_same_network_fitted_alone(name):
    members = [
        member(
            i,
            70 + 25 * i,
            name,
            width=10 + 5 * i,
            dropout=0.1 * i,
            learning_rate=0.05 / (1 + i),
            weight_decay=i / 9,
        )
        for i in range(5)
    ]
    stacked = train_stack(members, SCHEDULE, seed=0)
    assert len({len(each.stopping_losses) for each in stacked}) > 1, "members should stop at different epochs"
    for each, together in zip(members, stacked, strict=True):
        (alone,) = train_stack([each], SCHEDULE, seed=0)
        np.testing.assert_array_equal(together.stopping_losses, alone.stopping_losses)
        for key, weights in alone.weights.items():
            np.testing.assert_array_equal(together.weights[key], weights)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_padding_units_stay_out_of_the_result(name):
    """The stack's best loss, with padding, is the loss of the weights once the padding is cut away."""
    each = member(0, name=name, dropout=0.3, learning_rate=0.02)
    assert structure(each.network, 5)[0].width > each.network.width
    (trained,) = train_stack([each], SCHEDULE, seed=0)
    weights = {key: torch.from_numpy(array)[None] for key, array in trained.weights.items()}
    logits = architecture(each.network).forward(
        each.network, weights, torch.from_numpy(each.stop.inputs)[None], None
    )
    loss = nn.functional.binary_cross_entropy_with_logits(
        logits[0], torch.from_numpy(each.stop.labels).float()
    )
    assert loss.item() == pytest.approx(trained.stopping_losses.min(), abs=1e-5)


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_training_agrees_with_plain_pytorch(optimizer):
    each = member(
        3, optimizer=optimizer, dropout=0.25, learning_rate=0.03, weight_decay=0.1 * (optimizer == "adam")
    )
    trained = train_stack([member(1, optimizer=optimizer), each], SCHEDULE, seed=7)[1]

    rng = np.random.default_rng(each.seed)
    start = initial_weights(architecture(each.network).slots(each.network, 5), rng)
    start["output.bias"] = np.array([log_odds(each.fit.labels)])
    layers = nn.ModuleDict(
        {"first": nn.Linear(5, 20), "second": nn.Linear(20, 12), "output": nn.Linear(12, 1)}
    )
    layers.load_state_dict({key: torch.tensor(array.T) for key, array in start.items()})
    groups = [
        {"params": [layer.weight for layer in layers.values()], "weight_decay": each.network.weight_decay},
        {"params": [layer.bias for layer in layers.values()], "weight_decay": 0},
    ]
    stepper = (
        torch.optim.AdamW(groups, 0.03)
        if optimizer == "adam"
        else torch.optim.SGD(groups, 0.03, momentum=0.9)
    )
    average = torch.optim.swa_utils.AveragedModel(
        layers, multi_avg_fn=torch.optim.swa_utils.get_ema_multi_avg_fn(0.5)
    )

    def loss(model, rows, index, kept=1):
        hidden = model["second"](model["first"](torch.from_numpy(rows.inputs[index])).relu()).relu() * kept
        target = torch.from_numpy(rows.labels[index]).float()
        return nn.functional.binary_cross_entropy_with_logits(model["output"](hidden)[:, 0], target)

    stream, noise, expected = RowStream(0, len(each.fit.labels), rng), torch.Generator().manual_seed(7), []
    while len(expected) < SCHEDULE.epochs and (not expected or len(expected) - np.argmin(expected) <= 2):
        for index in stream.take(4 * 32).reshape(4, 32):
            stepper.zero_grad()
            loss(
                layers, each.fit, index, (torch.rand(32, 32, generator=noise)[:, :12] > 0.25) / 0.75
            ).backward()
            nn.utils.clip_grad_norm_(layers.parameters(), 5)
            stepper.step()
            average.update_parameters(layers)
        expected.append(loss(average.module, each.stop, slice(None)).item())
    np.testing.assert_allclose(trained.stopping_losses, expected, atol=1e-4)


def test_a_diverging_member_fails_alone():
    healthy, doomed = member(0, learning_rate=0.01), member(1, learning_rate=1e30)
    together = train_stack([doomed, healthy], SCHEDULE, seed=0)
    assert together[0].weights is None
    (alone,) = train_stack([healthy], SCHEDULE, seed=0)
    np.testing.assert_array_equal(together[1].stopping_losses, alone.stopping_losses)
