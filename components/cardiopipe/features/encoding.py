"""Imputation, bins, categories and scaling, learned from training rows."""

from functools import cached_property
from typing import Self

import numpy as np

from cardiopipe.core.recipe import EncodeSettings
from cardiopipe.core.records import Array, Record
from cardiopipe.core.schema import Column, Schema
from cardiopipe.features.deep import DeepFeatures

QUANTILE_BINS = 5
# So that one typing error cannot swamp a model, numbers are held within these training quantiles and,
# since in a small cohort those lie beside the extremes, within FENCE widths of their middle 90%.
CLIP, FENCE = (0.001, 0.999), 2
# Missingness gets a column of its own once it is common enough to learn from.
FLAG_ROWS, FLAG_SHARE = 10, 0.005
AS_IS, MISSING_FLAG = -1, -2


class Encoder(Record):
    """Turns features into a complete, scaled matrix. Arrays have one entry per column of that matrix.

    With deep features, those are computed from the matrix and take its place.
    """

    settings: EncodeSettings
    # The features in use, and for each number among them its bin edges.
    features: tuple[int, ...]
    edges: tuple[Array | None, ...]
    # The position in `features` that a column comes from, and the level that it marks.
    owners: Array
    marks: Array
    low: Array
    high: Array
    fill: Array
    centre: Array
    scale: Array
    deep: DeepFeatures | None = None

    @classmethod
    def fit(cls, values: Array, schema: Schema, settings: EncodeSettings) -> Self:
        sources = {name for column in schema.features for name in column.derived_from}
        features = tuple(
            i for i, name in enumerate(schema.names) if settings.keep_sources or name not in sources
        )
        columns = [schema.features[i] for i in features]
        values = values[:, features]
        edges = tuple(_edges(column, cells) for column, cells in zip(columns, values.T, strict=True))
        pairs = [
            (i, mark) for i, column in enumerate(columns) for mark in _marks(column, values[:, i], settings)
        ]
        owners, marks = np.array(pairs).T
        expanded = _expand(_binned(values, edges) if settings.bin else values, owners, marks)
        summaries = [
            _summary(cells, columns[owner].kind == "number" and mark == AS_IS, mark == AS_IS, settings)
            for cells, owner, mark in zip(expanded.T, owners, marks, strict=True)
        ]
        learned = dict(zip(("low", "high", "fill", "centre", "scale"), np.array(summaries).T, strict=True))
        return cls(settings=settings, features=features, edges=edges, owners=owners, marks=marks, **learned)

    def transform(self, values: Array) -> Array:
        values = values[:, self._features]
        cells = _expand(_binned(values, self.edges) if self.settings.bin else values, self.owners, self.marks)
        cells.clip(self.low, self.high, out=cells)
        np.copyto(cells, self.fill, where=np.isnan(cells))
        cells -= self.centre
        cells /= self.scale
        return self.deep.transform(cells) if self.deep else cells

    @property
    def output_owners(self) -> Array:
        """For each column of `transform`, its place in `names`: what a mask keeps or drops whole."""
        return np.arange(len(self.deep.centre)) if self.deep else self.owners

    @property
    def outputs(self) -> int:
        return len(self.deep.centre) if self.deep else len(self.features)

    def names(self, schema: Schema) -> list[str]:
        return self.deep.names if self.deep else [schema.features[i].name for i in self.features]

    def codes(self, values: Array) -> Array:
        """Each feature as a small whole number: 0 if missing, or else its level or bin from 1."""
        return np.fmax(_binned(values[:, self._features], self.edges) + 1, 0).astype(np.int16)

    @cached_property
    def _features(self) -> Array:
        return np.array(self.features)


def typical_rows(values: Array, schema: Schema, trim: float) -> Array:
    """Marks the training rows whose sources of derived features are not in either tail."""
    sources = sorted({schema.names.index(name) for column in schema.features for name in column.derived_from})
    typical = np.ones(len(values), dtype=bool)
    for cells in values[:, sources].T:
        if trim and not np.isnan(cells).all():
            low, high = np.nanquantile(cells, [trim, 1 - trim])
            typical &= ~((cells < low) | (cells > high))
    return typical


def sane_range(present: Array) -> tuple[float, float]:
    low, high = np.quantile(present, CLIP)
    if low == high:
        return present.min(), present.max()
    # Where one value fills the middle, as 0 does for a calcium score, the other values set the scale.
    for cells in (present, present[present != np.median(present)]):
        first, last = np.quantile(cells, 0.05, method="higher"), np.quantile(cells, 0.95, method="lower")
        if first < last:
            first, last = min(first, np.median(present)), max(last, np.median(present))
            return max(low, first - FENCE * (last - first)), min(high, last + FENCE * (last - first))
    return low, high


def common_gaps(cells: Array) -> bool:
    return bool(np.isnan(cells).sum() >= max(FLAG_ROWS, FLAG_SHARE * len(cells)))


def _edges(column: Column, cells: Array) -> Array | None:
    if column.kind == "category":
        return None
    present = cells[~np.isnan(cells)]
    if column.edges or not len(present):
        return np.array(column.edges, dtype=float)
    distinct = np.unique(present)
    edges = np.unique(np.quantile(present, np.arange(1, QUANTILE_BINS) / QUANTILE_BINS, method="lower"))
    # A bin starts at its edge. Where the least value fills a quantile, it gets a bin to itself.
    return np.unique(np.maximum(edges, distinct[min(1, len(distinct) - 1)]))


def _marks(column: Column, cells: Array, settings: EncodeSettings) -> list[int]:
    if settings.categories == "ordinal":
        return [AS_IS]
    levels = len(column.levels)
    marks = [AS_IS] if column.kind == "number" else [1] if levels <= 2 else list(range(levels))
    return marks + [MISSING_FLAG] * common_gaps(cells)


def _binned(values: Array, edges: tuple[Array | None, ...]) -> Array:
    binned = values.copy()
    for i, cuts in enumerate(edges):
        if cuts is not None:
            binned[:, i] = cuts.searchsorted(values[:, i], side="right")
    return np.where(np.isnan(values), np.nan, binned)


def _expand(values: Array, owners: Array, marks: Array) -> Array:
    cells = values[:, owners]
    missing = np.isnan(cells)
    np.copyto(cells, cells == marks, where=(marks >= 0) & ~missing)
    np.copyto(cells, missing, where=marks == MISSING_FLAG)
    return cells


def _summary(cells: Array, number: bool, scaled: bool, settings: EncodeSettings) -> tuple[float, ...]:
    """A column's limits, its filler, its centre and its scale."""
    present = cells[~np.isnan(cells)]
    if not len(present):
        return 0, 0, 0, 0, 1
    low, high = present.min(), present.max()
    if number:
        low, high = sane_range(present)
    # A missing category is the mean of its column, which favours no level.
    fill = np.median(present) if number else present.mean()
    if settings.scale == "min-max" or low == high:
        return low, high, fill, low, (high - low) or 1
    present = np.clip(present, low, high)
    # Scaling a 0/1 mark would make a rare level look like an extreme measurement.
    return low, high, fill, present.mean(), present.std() if scaled else 1
