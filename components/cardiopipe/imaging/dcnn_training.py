"""Trains the DCNN on patients whose EF is low."""

from math import ceil

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from cardiopipe.cohorts.folds import TrainingSet
from cardiopipe.core.imaging import ScanTuning
from cardiopipe.core.records import Array
from cardiopipe.imaging.backbone import weights_of
from cardiopipe.imaging.dcnn import Grader, as_inputs, dcnn
from cardiopipe.imaging.ejection import EDGES, grades
from cardiopipe.models.lightning_loop import RowStream, StackModule


def train_grader(
    channels: Array, ef: Array, rows: TrainingSet, settings: ScanTuning, epochs: int, seed: int
) -> Grader | None:
    """None if no patient has a low EF. The epoch with the least loss on the early-stopping rows is kept."""
    fit, stop = (part[ef[part] < EDGES[-1]] for part in (rows.fit, rows.stop))
    if not (len(fit) and len(stop)):
        return None
    torch.manual_seed(seed)
    training = _Training(channels, grades(ef), fit, stop, settings, seed)
    training.run(epochs)
    return Grader(weights=training.best)


class _Training(StackModule):
    def __init__(
        self, channels: Array, grades: Array, fit: Array, stop: Array, settings: ScanTuning, seed: int
    ) -> None:
        super().__init__(seed)
        self.network = dcnn(settings.dropout).to(memory_format=torch.channels_last)
        self.channels, self.grades, self.fit, self.stop, self.settings = channels, grades, fit, stop, settings
        self.stream = RowStream(0, len(fit), np.random.default_rng(seed))
        # The score is macro-F1, so a rare grade weighs as much as a common one.
        self.weights = torch.tensor(1 / np.maximum(np.bincount(grades[fit], minlength=len(EDGES)), 1)).float()
        self.best, self.least = weights_of(self.network), np.inf

    def on_fit_start(self) -> None:
        self.adam = torch.optim.Adam(self.parameters(), self.settings.learning_rate, fused=True)

    def _loss(self, patients: Array) -> torch.Tensor:
        logits = self.network(as_inputs(self.channels[patients], self.device))
        truth = torch.from_numpy(self.grades[patients].repeat(self.channels.shape[1])).to(self.device)
        return cross_entropy(logits, truth, self.weights.to(self.device))

    def training_step(self, epoch: int) -> None:
        size = self.settings.batch_size // self.channels.shape[1]
        self.network.train()
        for _ in range(ceil(len(self.fit) / size)):
            self.adam.zero_grad()
            self._loss(self.fit[self.stream.take(size)]).backward()
            self.adam.step()
        self.network.eval()
        with torch.no_grad():
            loss = sum(
                float(self._loss(part)) for part in np.array_split(self.stop, ceil(len(self.stop) / 64))
            )
        if loss < self.least:
            self.best, self.least = weights_of(self.network), loss
