"""The papers' way of scoring: one random split, whatever the rows have in common."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.network import Network
from cardiopipe.core.recipe import Baseline, EncodeSettings
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Column
from cardiopipe.features.encoding import Encoder
from cardiopipe.features.inputs import Design, Inputs
from cardiopipe.features.menus import fit_bases
from cardiopipe.models.classical import classical_risks
from cardiopipe.models.executors import map_stacks
from cardiopipe.models.fitted import FittedNetwork
from cardiopipe.models.trainer import Member, Rows, Schedule, train_stack
from cardiopipe.replication.claims import Figure

Key = TypeVar("Key")
log = logging.getLogger(__name__)


class Split(NamedTuple):
    training: Cohort
    validation: Cohort
    test: Cohort


def split(cohort: Cohort, training: float, validation: float, seed: int) -> Split:
    """The shares of training and validation rows; the rest are the test's."""
    order = np.random.default_rng(seed).permutation(len(cohort))
    ends = np.round(np.cumsum([training, validation]) * len(cohort)).astype(int)
    return Split(*map(cohort.take, np.split(order, ends)))


def complete_rows(cohort: Cohort) -> Cohort:
    return cohort.take(np.flatnonzero(~np.isnan(cohort.values).any(axis=1)))


def with_columns(cohort: Cohort, names: Sequence[str], **added: Array) -> Cohort:
    """Only the named features, then some new numbers."""
    places = [cohort.about.names.index(name) for name in names]
    features = [cohort.about.features[i].model_copy(update={"derived_from": ()}) for i in places]
    features += [Column(name=name, kind="number") for name in added]
    about = cohort.about.model_copy(update={"features": tuple(features), "rules": ()})
    values = np.column_stack([cohort.values[:, places], *added.values()])
    return cohort.model_copy(update={"about": about, "values": values})


@dataclass(frozen=True)
class Protocol:
    network: Network
    epochs: int
    patience: int | None = None
    components: int | None = None
    scale: str = "z-score"

    def fit(self, splits: Sequence[Split], seed: int) -> list[FittedNetwork]:
        inputs = [self._inputs(each.training) for each in splits]
        members = [
            Member(self.network, _rows(each.training, made), _rows(each.validation, made), seed + i)
            for i, (each, made) in enumerate(zip(splits, inputs, strict=True))
        ]
        steps = ceil(len(splits[0].training) / self.network.batch_size)
        trained = train_stack(members, Schedule(steps, self.epochs, self.patience), seed)
        return [
            FittedNetwork.single(self.network, made, each.weights or {})
            for made, each in zip(inputs, trained, strict=True)
        ]

    def accuracy(self, splits: Sequence[Split], seed: int) -> Figure:
        return accuracy(self.fit(splits, seed), [each.test for each in splits])

    def _inputs(self, training: Cohort) -> Inputs:
        settings = EncodeSettings.model_validate({"categories": "ordinal", "scale": self.scale})
        design = Design(encoder=Encoder.fit(training.values, training.about, settings), centres=None)
        basis = fit_bases(training.values, design, [None], self.components)[0][0] if self.components else None
        return Inputs(design=design, columns=design.columns(False, None), basis=basis)


def accuracy(models: Sequence[FittedNetwork], tests: Sequence[Cohort]) -> Figure:
    pairs = zip(models, tests, strict=True)
    return Figure.of_hits([(model.logits(test.values) >= 0) == test.labels for model, test in pairs])


def baseline_accuracy(name: Baseline, splits: Sequence[Split], seed: int) -> Figure:
    return Figure.of_hits(
        [
            (classical_risks(name, training, validation, test.values, seed) >= 0.5) == test.labels
            for training, validation, test in splits
        ]
    )


def run_all(experiments: dict[Key, Callable[[], Any]]) -> dict[Key, Any]:
    """Runs the experiments on every core, in the order given, so the longest should come first."""

    def run(key: Key) -> Any:
        result = experiments[key]()
        log.info("Protocol rerun: %s", ", ".join(key) if isinstance(key, tuple) else key)
        return result

    return dict(zip(experiments, map_stacks(run, list(experiments)), strict=True))


def _rows(cohort: Cohort, inputs: Inputs) -> Rows:
    return Rows(inputs.transform(cohort.values), cohort.labels)
