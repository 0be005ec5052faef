"""Trains the paper's classifiers with the stacked trainer, and searches for PRCNN's channels and units."""

import logging
from dataclasses import dataclass
from functools import partial
from math import ceil

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution

from cardiopipe.cohorts.folds import TrainingSet
from cardiopipe.core.errors import UserError
from cardiopipe.core.imaging import ScanTuning
from cardiopipe.core.network import Network
from cardiopipe.core.recipe import TuneSettings
from cardiopipe.core.records import Array
from cardiopipe.imaging.classifier import Classifier
from cardiopipe.imaging.features import Features
from cardiopipe.imaging.results import Tuned
from cardiopipe.models.executors import map_stacks
from cardiopipe.models.logistic import log_losses, sigmoid
from cardiopipe.models.trainer import Member, Rows, Schedule, train_stack
from cardiopipe.search.journal import Batch, Journal
from cardiopipe.search.rounds import Search

KINDS = ("prcnn", "ann", "dnn")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Teacher:
    features: Features
    labels: Array
    settings: ScanTuning
    epochs: int
    patience: int | None
    seed: int

    def inputs(self, kind: str, channels: int) -> Array:
        return self.features.sequences(channels) if kind == "prcnn" else self.features.thumbnails()

    def train(self, kind: str, channels: int, units: int, rows: TrainingSet, repeats: int) -> Classifier:
        shapes = {
            "prcnn": {
                "architecture": "gru",
                "width2": units,
                "step_width": self.features.embeddings.shape[-1],
            },
            "ann": {"architecture": "dense"},
            "dnn": {"architecture": "dense", "width2": units, "head": units},
        }
        training = self.settings.model_dump(include={"dropout", "learning_rate", "batch_size"})
        network = Network.model_validate(shapes[kind] | training | {"width": units})
        matrix = self.inputs(kind, channels)
        mean, spread = matrix[rows.fit].mean(axis=0), matrix[rows.fit].std(axis=0)
        # A pixel outside the sector, or a dead feature, hardly varies.
        spread = np.maximum(spread, 0.1 * spread.mean() + 1e-6)
        fit, stop = (
            Rows((matrix[part] - mean) / spread, self.labels[part]) for part in (rows.fit, rows.stop)
        )
        members = [Member(network, fit, stop, self.seed + repeat) for repeat in range(repeats)]
        schedule = Schedule(ceil(len(rows.fit) / network.batch_size), self.epochs, self.patience)
        found = [each.weights for each in train_stack(members, schedule, self.seed) if each.weights]
        if not found:
            raise UserError(f"The {kind} network diverged. Lower tune.scans.learning_rate in params.yaml.")
        weights = {name: np.stack([each[name] for each in found]) for name in found[0]}
        return Classifier(network=network, mean=mean, spread=spread, weights=weights)

    def search(self, settings: TuneSettings, rows: TrainingSet, validation: Array, journal: Journal) -> Tuned:
        space: dict[str, BaseDistribution] = {
            "channels": CategoricalDistribution(range(self.features.embeddings.shape[3])),
            "units": CategoricalDistribution(self.settings.units),
        }

        def attempt(candidate: tuple[int, int]) -> tuple[float, Classifier]:
            prcnn = self.train("prcnn", *candidate, rows, self.settings.repeats)
            logits = prcnn.logits(self.inputs("prcnn", candidate[0])[validation])
            return float(log_losses(logits, self.labels[validation]).mean()), prcnn

        trained: dict[tuple[int, int], Classifier] = {}

        def batch(candidates: list[tuple[int, int]]) -> Batch:
            attempts = map_stacks(attempt, candidates)
            trained.update(zip(candidates, (prcnn for _, prcnn in attempts), strict=True))
            return [[loss] for loss, _ in attempts]

        search, losses = Search(settings, space, settings.trials, self.seed), []
        tried: dict[tuple[int, int], float] = {}
        while trials := search.ask():
            candidates = [(trial.params["channels"], trial.params["units"]) for trial in trials]
            new = [each for each in dict.fromkeys(candidates) if each not in tried]
            tried |= zip(new, (loss for (loss,) in journal.next_batch(partial(batch, new))), strict=True)
            for trial, candidate in zip(trials, candidates, strict=True):
                search.tell(trial, tried[candidate])
                losses.append(tried[candidate])
            log.info("%d of %d trials", len(losses), settings.trials)
        best = min(tried, key=tried.__getitem__)
        # The journal keeps no weights, so a winner from before a kill is trained again.
        if best not in trained:
            batch([best])
        return Tuned(
            settings=self.settings,
            epochs=self.epochs,
            patience=settings.patience,
            channels=best[0],
            prcnn=trained[best],
            losses=np.array(losses),
        )

    def paper_table(self, channels: int, rows: TrainingSet, scored: Array) -> dict[str, Array]:
        """The risks of each kind of network at each number of units, and of the SVM."""
        from sklearn.calibration import CalibratedClassifierCV
        from sklearn.svm import SVC

        def risks(entry: tuple[str, int]) -> Array:
            kind, units = entry
            return sigmoid(
                self.train(kind, channels, units, rows, 1).logits(self.inputs(kind, channels)[scored])
            )

        entries = [(kind, units) for kind in KINDS for units in self.settings.units]
        table = dict(
            zip((f"{kind}-{units}" for kind, units in entries), map_stacks(risks, entries), strict=True)
        )
        thumbnails, labels = self.features.thumbnails(), self.labels[rows.rows]
        svm = CalibratedClassifierCV(SVC(), cv=min(3, np.bincount(labels).min()), ensemble=False)
        return table | {"svm": svm.fit(thumbnails[rows.rows], labels).predict_proba(thumbnails[scored])[:, 1]}
