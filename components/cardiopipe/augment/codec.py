"""Patients as the vectors that a GAN or SMOTE works on, and back."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri

from cardiopipe.core.records import Array
from cardiopipe.core.schema import Column, Schema
from cardiopipe.features.encoding import common_gaps, sane_range

KNOTS = 512
Scale = Literal["rank", "min-max"]


@dataclass(frozen=True)
class _Number:
    """A number, and where it is often missing, a choice between present and missing."""

    knots: Array
    decimals: int
    gaps: bool
    scale: Scale

    @property
    def choices(self) -> list[int]:
        return [0, 2] if self.gaps else [0]

    def encode(self, cells: Array, rng: np.random.Generator) -> Array:
        missing = np.isnan(cells)
        if self.scale == "min-max":
            filled = np.where(missing, np.median(self.knots), cells)
            scaled = np.clip((filled - self.knots[0]) / (np.ptp(self.knots) or 1), 0, 1)
        else:
            # Normal scores, with ties in random order: a spike such as 120 mmHg becomes a band to aim at.
            scaled = rng.standard_normal(len(cells))
            present = np.flatnonzero(~missing)
            order = present[np.lexsort((scaled[present], cells[present]))]
            scaled[order] = ndtri((np.arange(len(order)) + 0.5) / max(1, len(order)))
        return np.column_stack([scaled, ~missing, missing] if self.gaps else [scaled])

    def decode(self, block: Array) -> Array:
        if self.scale == "min-max":
            cells = self.knots[0] + block[:, 0] * np.ptp(self.knots)
        else:
            cells = np.interp(
                ndtr(block[:, 0]), (np.arange(len(self.knots)) + 0.5) / len(self.knots), self.knots
            )
        cells = cells.round(self.decimals) + 0.0
        return np.where(block[:, 2] > block[:, 1], np.nan, cells) if self.gaps else cells


@dataclass(frozen=True)
class _Category:
    """One column for each level that training rows hold, missing among them if it is common."""

    levels: Array
    commonest: int

    @property
    def choices(self) -> list[int]:
        return [len(self.levels)]

    def encode(self, cells: Array, rng: np.random.Generator) -> Array:
        marks = (cells[:, None] == self.levels) | (np.isnan(cells)[:, None] & np.isnan(self.levels))
        marks[~marks.any(axis=1), self.commonest] = True
        return marks

    def decode(self, block: Array) -> Array:
        return self.levels[block.argmax(axis=1)]


class Codec:
    """Fitted to one training set's measured features."""

    def __init__(self, values: Array, schema: Schema, scale: Scale) -> None:
        self.schema = schema
        self.parts = [_part(column, values[:, i], scale) for i, column in enumerate(schema.measured)]
        sizes = [size for part in self.parts for size in part.choices]
        # For each column of a vector, the choice that it is an option of, and whether it is a number instead.
        self.choice = np.repeat(np.arange(len(sizes)), np.maximum(sizes, 1))
        self.is_number = np.array(sizes)[self.choice] == 0

    def encode(self, values: Array, rng: np.random.Generator) -> Array:
        return np.hstack(
            [part.encode(values[:, i], rng) for i, part in enumerate(self.parts)], dtype=np.float32
        )

    def decode(self, vectors: Array) -> Array:
        ends = np.cumsum([np.maximum(part.choices, 1).sum() for part in self.parts])
        blocks = np.split(vectors.astype(float), ends, axis=1)
        values = np.column_stack(
            [part.decode(block) for part, block in zip(self.parts, blocks, strict=False)]
        )
        for rule in self.schema.rules:
            pair = [self.schema.names.index(name) for name in (rule.lesser, rule.greater)]
            broken = np.flatnonzero(values[:, pair[0]] >= values[:, pair[1]])
            # As validation does with real rows that break the rule.
            values[broken[:, None], pair] = np.nan
        return values


def _part(column: Column, cells: Array, scale: Scale) -> _Number | _Category:
    present = cells[~np.isnan(cells)]
    if column.kind == "category" or not len(present):
        levels, counts = np.unique(
            cells if common_gaps(cells) or not len(present) else present, return_counts=True
        )
        return _Category(levels, int(counts.argmax()))
    # As many decimals as nearly all real values have.
    decimals = next((d for d in range(12) if np.mean(present.round(d) == present) >= 0.99), 15)
    low, high = sane_range(present)
    # The extremes stay as they are unless they lie far beyond what the models are shown.
    present = np.clip(present, low - (high - low) / 10, high + (high - low) / 10)
    knots = np.quantile(present, np.linspace(0, 1, min(KNOTS, len(present))))
    return _Number(knots, decimals, common_gaps(cells), scale)
