"""From a patient's features to a network's inputs."""

from functools import cached_property

import numpy as np

from cardiopipe.core.records import Array, Record
from cardiopipe.core.schema import Schema
from cardiopipe.features.encoding import Encoder
from cardiopipe.features.kmodes import assign
from cardiopipe.features.pca import Basis

CLUSTER = "cluster"
# Rows that are encoded at a time, since that takes several copies in double precision.
BLOCK = 8192


class Design(Record):
    """Every column on offer: the encoded features, then the cluster id if there are centres."""

    encoder: Encoder
    centres: Array | None

    @property
    def owners(self) -> Array:
        """The feature that each column comes from. The cluster id is the one after the last."""
        count = self._cluster_columns.shape[1]
        return np.concatenate([self.encoder.output_owners, np.full(count, self.encoder.outputs)])

    def names(self, schema: Schema) -> list[str]:
        return [*self.encoder.names(schema), CLUSTER]

    def matrix(self, values: Array) -> Array:
        encoded = self.encoder.transform(values)
        if self.centres is None:
            return encoded
        codes = self.encoder.codes(values)
        # `assign` goes column by column to save memory, which for one row takes ten times as long.
        one = len(codes) == 1
        clusters = (
            (codes != self.centres).sum(axis=1).argmin(keepdims=True) if one else assign(codes, self.centres)
        )
        return np.concatenate([encoded, self._cluster_columns[clusters]], axis=1)

    def columns(self, cluster: bool, mask: Array | None) -> Array:
        """The columns that a mask over features keeps. A mask that ends before the cluster id keeps it."""
        kept = np.ones(self.encoder.outputs + 1, dtype=bool)
        if mask is not None:
            kept[: len(mask)] = mask
        # A mask may keep the cluster id alone; leaving that out too would leave nothing.
        kept[-1] &= cluster or not kept[:-1].any()
        return np.flatnonzero(kept[self.owners])

    @cached_property
    def _cluster_columns(self) -> Array:
        count = 0 if self.centres is None else len(self.centres)
        if count and self.encoder.settings.categories == "ordinal":
            return np.linspace(0, 1, count)[:, None]
        return np.eye(count)


class Inputs(Record):
    """One pick from a training set's menu: all that stands between features and a network."""

    design: Design
    columns: Array
    basis: Basis | None

    @property
    def width(self) -> int:
        return len(self.columns) if self.basis is None else self.basis.axes.shape[1]

    @cached_property
    def _uses_cluster(self) -> bool:
        return bool((self.columns >= len(self.design.encoder.output_owners)).any())

    def transform(self, values: Array) -> Array:
        if len(values) > BLOCK:
            return np.concatenate(
                [self.transform(values[i : i + BLOCK]) for i in range(0, len(values), BLOCK)]
            )
        offered = self.design.matrix(values) if self._uses_cluster else self.design.encoder.transform(values)
        matrix = offered[:, self.columns]
        return np.ascontiguousarray(self.basis.project(matrix) if self.basis else matrix, dtype=np.float32)

    def names(self, schema: Schema) -> list[str]:
        if self.basis:
            return [f"component {i + 1}" for i in range(self.width)]
        names = self.design.names(schema)
        return [names[owner] for owner in self.design.owners[self.columns]]
