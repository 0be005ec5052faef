"""Runs a stack under Lightning, on a GPU if there is one."""

import logging
import threading
import warnings

import lightning
import numpy as np
import torch
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import Tensor

from cardiopipe.core.records import Array

_kept = threading.local()


def has_gpu() -> bool:
    return torch.cuda.is_available()


def shared_trainer() -> lightning.Trainer:
    """One for each thread. Making one reads the metadata of every installed package."""
    if not hasattr(_kept, "trainer"):
        logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
        _kept.trainer = lightning.Trainer(
            accelerator="cuda" if has_gpu() else "cpu",
            devices=1,
            # Each module stops it after one pass.
            max_epochs=-1,
            barebones=True,
            # Left to look for a cluster, Lightning refuses to start in a Slurm job of several tasks.
            plugins=[LightningEnvironment()],
        )
    return _kept.trainer


class StackModule(lightning.LightningModule):
    """Lightning's batch is a whole epoch, because its cost per batch is above that of a small network's."""

    noise: torch.Generator

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.seed = seed

    def configure_optimizers(self) -> None:
        return None

    def on_fit_start(self) -> None:
        self.noise = torch.Generator(self.device).manual_seed(self.seed)

    def on_train_epoch_end(self) -> None:
        self.trainer.should_stop = True

    def run(self, epochs: int) -> None:
        torch.set_num_threads(1)
        trainer = shared_trainer()
        trainer.should_stop = False
        # Decaying weights and moments sink into denormal numbers, which are a hundred times slower.
        torch.set_flush_denormal(True)
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="lightning")
                trainer.fit(self, train_dataloaders=range(epochs))
        finally:
            torch.set_flush_denormal(False)


class RowStream:
    """One member's endless run of shuffled passes over its rows of the stack's table."""

    def __init__(self, start: int, count: int, rng: np.random.Generator) -> None:
        self.start, self.count, self.rng = start, count, rng
        self.waiting = np.empty(0, dtype=np.int64)

    def take(self, count: int) -> Array:
        while len(self.waiting) < count:
            self.waiting = np.concatenate([self.waiting, self.start + self.rng.permutation(self.count)])
        taken, self.waiting = self.waiting[:count], self.waiting[count:]
        return taken


def minibatches(streams: list[RowStream], steps: int, size: int, device: torch.device) -> Tensor:
    """Steps × members × size indices into the stack's table."""
    rows = np.stack([stream.take(steps * size).reshape(steps, size) for stream in streams], axis=1)
    return torch.from_numpy(rows).to(device)


def stacked_table(matrices: list[Array], width: int) -> tuple[Tensor, list[int]]:
    """The matrices one below another, padded to `width`, and the row at which each starts."""
    starts = np.cumsum([0, *map(len, matrices)]).tolist()
    table = np.zeros((starts[-1], width), dtype=np.float32)
    for start, matrix in zip(starts, matrices, strict=False):
        table[start : start + len(matrix), : matrix.shape[1]] = matrix
    return torch.from_numpy(table), starts[:-1]


def gather(table: Tensor, rows: Tensor) -> Tensor:
    return table.index_select(0, rows.flatten()).view(*rows.shape, -1)
