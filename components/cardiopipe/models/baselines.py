"""Logistic regression and boosted trees, which stand beside every score and may join the blend.

They see every feature, encoded the standard way whatever the recipe, so that the comparison is fair.
"""

import json
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.recipe import EncodeSettings
from cardiopipe.core.records import Array, Record
from cardiopipe.features.encoding import Encoder
from cardiopipe.models.logistic import FEW_ROWS, fit_averaged, with_intercept

# Rows that go through the trees at a time, which keeps the work in the processor's cache.
TREE_BLOCK = 256


def standard_encoder(rows: Cohort) -> Encoder:
    return Encoder.fit(rows.values, rows.about, EncodeSettings())


class Logistic(Record):
    encoder: Encoder
    coefficients: Array

    @classmethod
    def fit(cls, rows: Cohort) -> Self:
        encoder = standard_encoder(rows)
        matrix = with_intercept(encoder.transform(rows.values))
        return cls(encoder=encoder, coefficients=fit_averaged(matrix, rows.labels))

    def logits(self, values: Array) -> Array:
        return self.encoder.transform(values) @ self.coefficients[:-1] + self.coefficients[-1]


class Trees(Record):
    """CatBoost's oblivious trees as arrays. Its own `predict` spends longer on one row than all the rest."""

    # Each distinct split asks whether a column is above a border.
    columns: Array
    borders: Array
    # Depth × trees: the split that sets each bit of the leaf's number.
    splits: Array
    # Trees × leaves.
    leaves: Array

    @classmethod
    def of(cls, model: Any) -> Self:
        with TemporaryDirectory() as folder:
            model.save_model(str(file := Path(folder) / "trees.json"), format="json")
            trees = json.loads(file.read_bytes())["oblivious_trees"]
        depth = max(1, *(len(tree["splits"] or ()) for tree in trees))
        # No value is above an infinite border, so it pads a shallower tree.
        distinct = {(0, np.inf): 0}
        splits, leaves = np.zeros((depth, len(trees)), np.intp), np.zeros((len(trees), 2**depth))
        # The JSON rounds the leaves' values.
        values = np.split(model.get_leaf_values(), np.cumsum(model.get_tree_leaf_counts())[:-1])
        for i, tree in enumerate(trees):
            leaves[i, : len(values[i])] = values[i]
            for bit, split in enumerate(tree["splits"] or ()):
                question = split["float_feature_index"], split["border"]
                splits[bit, i] = distinct.setdefault(question, len(distinct))
        columns, borders = zip(*distinct, strict=True)
        return cls(
            columns=np.array(columns), borders=np.array(borders, np.float32), splits=splits, leaves=leaves
        )

    @cached_property
    def _places(self) -> tuple[Array, Array]:
        """The worth of each bit, and where each tree's leaves start."""
        bits = (1 << np.arange(len(self.splits))).astype(np.uint8)
        return bits[:, None, None], np.arange(0, self.leaves.size, self.leaves.shape[1])[:, None]

    def total(self, matrix: Array) -> Array:
        (bits, starts), total = self._places, np.empty(len(matrix))
        for start in range(0, len(matrix), TREE_BLOCK):
            cells = matrix[start : start + TREE_BLOCK].T.astype(np.float32).take(self.columns, axis=0)
            above = (cells > self.borders[:, None]).view(np.uint8).take(self.splits, axis=0)
            found = self.leaves.take(starts + np.bitwise_or.reduce(above * bits))
            # Tree by tree, as CatBoost adds them. NumPy would add a lone row's in pairs, and round otherwise.
            total[start : start + TREE_BLOCK] = (
                found.sum(axis=0) if found.shape[1] > 1 else found.cumsum()[-1]
            )
        return total


class Boosted(Record):
    encoder: Encoder
    trees: Trees

    @classmethod
    def fit(cls, rows: Cohort, seed: int) -> Self:
        encoder = standard_encoder(rows)
        return cls(
            encoder=encoder, trees=Trees.of(fit_catboost(encoder.transform(rows.values), rows.labels, seed))
        )

    def logits(self, values: Array) -> Array:
        return self.trees.total(self.encoder.transform(values))


def fit_catboost(matrix: Array, labels: Array, seed: int) -> Any:
    from catboost import CatBoostClassifier

    if not np.ptp(matrix, axis=0).any():
        raise UserError(
            "In one training set no feature varies. Add features, or patients in whom they differ."
        )
    return CatBoostClassifier(
        iterations=300,
        # More rows bear deeper trees and longer steps.
        depth=int(np.clip(np.log2(len(labels)) / 2, 5, 7)),
        learning_rate=min(0.2, 0.03 * (len(labels) / 300) ** 0.2),
        border_count=32 if len(labels) < FEW_ROWS else 64,
        # Trees that see few columns and rows, and take one Newton step, overfit a small cohort less.
        rsm=0.3 if len(labels) < FEW_ROWS else 1,
        # CatBoost refuses to sample from a handful of rows.
        subsample=0.6 if len(labels) >= 30 else 1,
        leaf_estimation_iterations=1,
        l2_leaf_reg=4,
        random_seed=seed,
        thread_count=1,
        verbose=False,
        allow_writing_files=False,
    ).fit(matrix, labels)
