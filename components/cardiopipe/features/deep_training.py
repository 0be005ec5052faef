"""Trains the deep features' networks for many training sets at once, a stack for each kind and width."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil

import numpy as np
import torch
from torch import Tensor

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.recipe import DeepSettings
from cardiopipe.core.records import Array
from cardiopipe.features import extractors
from cardiopipe.features.deep import TITLES, DeepFeatures, Extractor
from cardiopipe.features.encoding import Encoder
from cardiopipe.models.executors import map_stacks
from cardiopipe.models.flat import Layout, StackedOptimizer, initial_weights
from cardiopipe.models.lightning_loop import RowStream, StackModule, gather, minibatches, stacked_table
from cardiopipe.models.logistic import log_odds
from cardiopipe.models.trainer import Rows

MOST_ROWS, MOST_MEMBERS = 50_000, 32
# On a large cohort an epoch ends before a full pass.
MOST_STEPS_PER_EPOCH = 64


def with_deep_features(
    encoders: Sequence[Encoder], training_rows: Sequence[Cohort], settings: DeepSettings, seed: int
) -> list[Encoder]:
    """Pass no early-stopping rows: only rows whose labels the CNN never saw can judge its features."""
    tables = [
        Rows(encoder.transform(rows.values[:MOST_ROWS]), rows.labels[:MOST_ROWS])
        for encoder, rows in zip(encoders, training_rows, strict=True)
    ]
    steps = min(
        MOST_STEPS_PER_EPOCH, ceil(np.mean([len(each.labels) for each in tables]) / settings.batch_size)
    )
    alike = defaultdict(list)
    for index, table in enumerate(tables):
        alike[table.inputs.shape[1]].append(index)
    jobs = [
        (kind, sets[start : start + MOST_MEMBERS])
        for kind in TITLES
        if getattr(settings, kind)
        for sets in alike.values()
        for start in range(0, len(sets), MOST_MEMBERS)
    ]

    def train(job: tuple[Extractor, list[int]]) -> list[dict[str, Array]]:
        kind, sets = job
        stack = ExtractorStack(kind, {index: tables[index] for index in sets}, settings, steps, seed)
        stack.run(settings.epochs)
        return stack.results()

    weights: list[dict[Extractor, dict[str, Array]]] = [{} for _ in tables]
    for (kind, sets), trained in zip(jobs, map_stacks(train, jobs), strict=True):
        for index, each in zip(sets, trained, strict=True):
            weights[index][kind] = each
    return [
        encoder.model_copy(update={"deep": DeepFeatures.scaled_on(table.inputs, each)})
        for encoder, table, each in zip(encoders, tables, weights, strict=True)
    ]


class ExtractorStack(StackModule):
    inputs: Tensor
    labels: Tensor

    def __init__(
        self, kind: Extractor, tables: dict[int, Rows], settings: DeepSettings, steps: int, seed: int
    ) -> None:
        super().__init__(seed)
        self.kind, self.steps, self.size = kind, steps, settings.batch_size
        members = list(tables.values())
        width = members[0].inputs.shape[1]
        self.layout = Layout(extractors.slots(kind, settings, width))
        inputs, starts = stacked_table([each.inputs for each in members], width)
        self.register_buffer("inputs", inputs)
        self.register_buffer("labels", stacked_table([each.labels[:, None] for each in members], 1)[0])

        weights, self.streams = [], []
        for (index, table), start in zip(tables.items(), starts, strict=True):
            rng = np.random.default_rng([seed, index])
            prior = {"output.bias": np.array([log_odds(table.labels)])} if kind == "cnn" else {}
            weights.append(initial_weights(self.layout.slots, rng) | prior)
            self.streams.append(RowStream(start, len(table.labels), rng))
        rates = torch.full((len(members),), settings.learning_rate)
        self.optimizer = StackedOptimizer(self.layout.pack(weights), rates, averaged_steps=2 * steps)

    def training_step(self, epoch: int) -> None:
        for rows in minibatches(self.streams, self.steps, self.size, self.device):
            leaf, labels = self.optimizer.leaf(), gather(self.labels, rows)[..., 0]
            losses = extractors.losses(self.kind, self.layout.views(leaf), gather(self.inputs, rows), labels)
            self.optimizer.step(losses.sum(), leaf)

    def results(self) -> list[dict[str, Array]]:
        if not self.optimizer.average.isfinite().all():
            raise UserError(
                f"The {TITLES[self.kind]} diverged. Lower the recipe's encode.deep.learning_rate."
            )
        return self.layout.unpack(self.optimizer.average, [self.layout.slots] * len(self.streams))
