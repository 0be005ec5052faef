"""Trains many networks of one structure as a single LightningModule."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from cardiopipe.core.network import Network
from cardiopipe.core.records import Array
from cardiopipe.models.architectures import architecture, structure
from cardiopipe.models.flat import Layout, PerMember, StackedOptimizer, initial_weights
from cardiopipe.models.layers import Training, Weights
from cardiopipe.models.lightning_loop import RowStream, StackModule, gather, minibatches, stacked_table
from cardiopipe.models.logistic import log_odds

# A smaller fall in log-loss is kept, but does not restart the count towards `patience`.
LEAST_GAIN = 2e-4


class Rows(NamedTuple):
    inputs: Array
    # Those of training rows may lie between 0 and 1.
    labels: Array


@dataclass(frozen=True)
class Member:
    network: Network
    fit: Rows
    stop: Rows
    seed: int
    # The log-odds by which synthetic rows tilt `fit`. It is added while training, so the network omits it.
    tilt: float = 0.0


@dataclass(frozen=True)
class Schedule:
    steps_per_epoch: int
    epochs: int
    # None runs every epoch, as the papers do, and keeps the one with the fewest mistakes.
    patience: int | None
    # Patience is counted from here, so that a slow start is not taken for the end.
    warm_up_epochs: int = 0


@dataclass(frozen=True)
class Trained:
    # None if the network diverged before it finished an epoch.
    weights: dict[str, Array] | None
    training_losses: Array
    stopping_losses: Array


def train_stack(members: list[Member], schedule: Schedule, seed: int) -> list[Trained]:
    stack = NetworkStack(members, schedule, seed)
    stack.run(schedule.epochs)
    return stack.results()


class _Running(PerMember):
    dropout: Tensor
    tilt: Tensor
    stop_rows: Tensor
    stop_weights: Tensor


class NetworkStack(StackModule):
    inputs: Tensor
    labels: Tensor
    best: Tensor

    def __init__(self, members: list[Member], schedule: Schedule, seed: int) -> None:
        super().__init__(seed)
        self.schedule = schedule
        self.network, width = structure(members[0].network, members[0].fit.inputs.shape[1])
        self.architecture = architecture(self.network)
        self.layout = Layout(self.architecture.slots(self.network, width))
        self.slots = [self.architecture.slots(each.network, each.fit.inputs.shape[1]) for each in members]

        # Members that were handed the same rows share their place in the table.
        parts = {id(rows): rows for each in members for rows in (each.fit, each.stop)}
        inputs, places = stacked_table([rows.inputs for rows in parts.values()], width)
        starts = dict(zip(parts, places, strict=True))
        self.register_buffer("inputs", inputs)
        self.register_buffer(
            "labels", stacked_table([rows.labels[:, None] for rows in parts.values()], 1)[0][:, 0]
        )

        weights, self.streams = [], []
        for each, slots in zip(members, self.slots, strict=True):
            rng = np.random.default_rng(each.seed)
            prior = np.array([log_odds(each.fit.labels) - each.tilt])
            weights.append(initial_weights(slots, rng) | {"output.bias": prior})
            self.streams.append(RowStream(starts[id(each.fit)], len(each.fit.labels), rng))

        def setting(name: str) -> Tensor:
            return torch.tensor([getattr(each.network, name) for each in members], dtype=torch.float32)

        self.register_buffer("best", self.layout.pack(weights))
        self.optimizer = StackedOptimizer(
            self.best.clone(),
            setting("learning_rate"),
            averaged_steps=max(1, schedule.steps_per_epoch // 2),
            decay=setting("weight_decay")[:, None] * self.layout.decaying(),
            adam=self.network.optimizer == "adam",
        )
        self.drops = bool(setting("dropout").any())
        self.running = _Running()
        self.running.hold(dropout=setting("dropout"), tilt=torch.tensor([[each.tilt] for each in members]))
        self._hold_stop_rows(
            [len(each.stop.labels) for each in members], [starts[id(each.stop)] for each in members]
        )

        self.active = np.arange(len(members))
        self.least_loss = np.full(len(members), np.inf)
        self.last_gain = np.full(len(members), schedule.warm_up_epochs)
        self.losses = np.full((2, len(members), schedule.epochs), np.nan)

    def _hold_stop_rows(self, counts: list[int], starts: list[int]) -> None:
        """In blocks of one minibatch, so that a member's sums do not depend on the longest of the stack."""
        size = self.network.batch_size
        count, start = torch.tensor(counts)[:, None], torch.tensor(starts)[:, None]
        place = torch.arange(-(-max(counts) // size) * size)
        self.running.hold(
            stop_rows=(start + torch.minimum(place, count - 1)).unflatten(1, (-1, size)),
            stop_weights=((place < count) / count).unflatten(1, (-1, size)),
        )

    def _logits(self, weights: Weights, rows: Tensor, training: Training | None) -> Tensor:
        return self.architecture.forward(self.network, weights, gather(self.inputs, rows), training)

    def training_step(self, epoch: int) -> None:
        steps, size = self.schedule.steps_per_epoch, self.network.batch_size
        batches = minibatches([self.streams[i] for i in self.active], steps, size, self.device)
        labels = self.labels[batches]
        tilted, dropout = torch.empty_like(labels), self.running.dropout if self.drops else None
        # The weights change in place, so one set of views serves every step.
        leaves = self.layout.leaves(self.optimizer.weights)
        for rows, wanted, seen in zip(batches, labels, tilted, strict=True):
            logits = self._logits(leaves, rows, Training(dropout, self.noise, self.optimizer.steps))
            # The slope of the mean log-loss at each logit z is (σ(z) − y) / n.
            slopes = torch.add(logits.detach(), self.running.tilt, out=seen).sigmoid().sub_(wanted).div_(size)
            self.optimizer.descend(self.layout.gradient(logits, leaves, slopes))
        self.losses[0, self.active, epoch] = (
            _log_losses(tilted, labels).mean(dim=2).cpu().numpy().mean(axis=0)
        )
        self._stop_early(epoch)

    @torch.no_grad()
    def _stop_early(self, epoch: int) -> None:
        total = torch.zeros(len(self.active), device=self.device)
        average = self.layout.views(self.optimizer.average)
        losses = _log_losses if self.schedule.patience else _mistakes
        for rows, weights in zip(
            self.running.stop_rows.unbind(1), self.running.stop_weights.unbind(1), strict=True
        ):
            total += (losses(self._logits(average, rows, None), self.labels[rows]) * weights).sum(dim=1)
        loss = self.losses[1, self.active, epoch] = total.cpu().numpy()
        least = self.least_loss[self.active]
        self.last_gain[self.active[loss < least - LEAST_GAIN]] = max(epoch, self.schedule.warm_up_epochs)
        patience = self.schedule.patience
        better = np.flatnonzero(loss < least)
        self.least_loss[self.active[better]] = loss[better]
        self.best[self.active[better].tolist()] = self.optimizer.average[better.tolist()]

        going = np.isfinite(loss) & (epoch - self.last_gain[self.active] < (patience or np.inf))
        if not going.any():
            self.trainer.should_stop = True
        elif not going.all():
            self.active = self.active[going]
            for part in (self.optimizer, self.running):
                part.keep(torch.from_numpy(going).to(self.device))

    def results(self) -> list[Trained]:
        finished = np.isfinite(self.losses[1])
        return [
            Trained(weights if finished[i].any() else None, *self.losses[:, i, finished[i]])
            for i, weights in enumerate(self.layout.unpack(self.best, self.slots))
        ]


def _log_losses(logits: Tensor, labels: Tensor) -> Tensor:
    return softplus(logits) - logits * labels


def _mistakes(logits: Tensor, labels: Tensor) -> Tensor:
    return (logits * (1 - 2 * labels)).sign().clamp(min=0)
