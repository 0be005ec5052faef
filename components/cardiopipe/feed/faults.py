"""Tells a broken feed from changed patients.

A fault is a difference that one mechanical slip explains: scaling a number, exchanging two codes or losing a
column. The reference is the study's source, so that a feed's past never excuses what it brings next.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import ndtr

from cardiopipe.core.cohort import UNLABELLED
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Column, Schema
from cardiopipe.monitoring.comparisons import compare_levels, compare_numbers

# A column is emptied if it keeps less than this part of its usual share of filled cells.
EMPTIED = 0.2
# The least factor between two units, as with haemoglobin in g/dl and mmol/l (1.6).
LEAST_FACTOR = 1.5
# A slip must move a distribution this far, and undoing it must leave no more than this part of the distance.
LEAST_DISTANCE = 0.2
LEFT_OVER = 1 / 3
# Fewer odd cells than this are slips of the pen.
FEW = 3


@dataclass(frozen=True)
class Fault:
    column: str
    kind: str
    message: str
    # For each row, above 0 if it looks faulty and below 0 if it looks sound.
    signs: Array | None = None

    @property
    def name(self) -> str:
        return f"{self.kind}: {self.column}"


@dataclass(frozen=True)
class Inspector:
    schema: Schema
    values: Array
    labels: Array
    false_alarms: float

    @property
    def level(self) -> float:
        return self.false_alarms / (len(self.schema.measured) + 1)

    def features(self, values: Array, unusable: Array | None = None) -> list[Fault]:
        bad = np.zeros(values.shape, bool) if unusable is None else unusable
        columns = zip(self.schema.measured, self.values.T, values.T, bad.T, strict=True)
        return [fault for each in columns if len(values) and (fault := next(self._faults(*each), None))]

    def outcome(self, values: Array, labels: Array) -> list[Fault]:
        """Swapped outcomes: the patients who look like the source's cases are the ones without the event."""
        seen = labels[labels != UNLABELLED]
        if len(np.unique(seen)) < 2 or len(np.unique(self.labels[self.labels != UNLABELLED])) < 2:
            return []
        # Categories count by their codes, which is crude, but only a direction is needed.
        known = self.labels != UNLABELLED
        reference = np.ma.masked_invalid(self.values[known])
        mean, spread = reference.mean(axis=0).filled(0), reference.std(axis=0).filled(0)
        before, now = (
            np.nan_to_num((each - mean) / np.where(spread > 0, spread, np.inf)).clip(-3, 3)
            for each in (self.values[known], values[labels != UNLABELLED])
        )
        cases = self.labels[known]
        score = now @ (before.T @ (cases - cases.mean()))
        correlation = np.corrcoef(score, seen)[0, 1] if score.std() else 0.0
        # With the labels shuffled, a correlation has mean 0 and variance 1 / (n − 1).
        if correlation > -LEAST_DISTANCE or ndtr(correlation * (len(seen) - 1) ** 0.5) > self.level:
            return []
        name = self.schema.outcome.name
        signs = np.zeros(len(labels))
        signs[labels != UNLABELLED] = (score.mean() - score) * (seen - seen.mean())
        return [Fault(name, "codes", f"the outcome '{name}' seems to have its two codes swapped", signs)]

    def _faults(self, column: Column, reference: Array, batch: Array, unusable: Array) -> Iterator[Fault]:
        name, rows = column.name, len(batch)
        before, now = reference[~np.isnan(reference)], batch[~np.isnan(batch)]
        bad = int(unusable.sum())
        if bad > len(now) and bad >= min(FEW, max(rows, 2)):
            other = "other codes" if column.levels else "another unit"
            yield Fault(
                name, "unusable", f"'{name}' is unusable in {bad:,} of {rows:,} rows, as with {other}"
            )
        gaps = compare_levels(np.isnan(reference), np.isnan(batch))
        if len(now) / rows < EMPTIED * len(before) / len(reference) and gaps.p_value <= self.level:
            message = f"'{name}' is empty in {rows - len(now):,} of {rows:,} rows"
            yield Fault(name, "emptied", message, np.where(np.isnan(batch), 1, -1))
        if len(before) and len(now):
            yield from (self._swapped if column.levels else self._scaled)(column, before, now, batch)

    def _scaled(self, column: Column, before: Array, now: Array, batch: Array) -> Iterator[Fault]:
        name = column.name
        found = compare_numbers(before, now)
        clear = found.p_value <= self.level and found.distance >= LEAST_DISTANCE
        if clear and np.ptp(now) == 0:
            yield _constant(name, now[0], batch)
        usual, seen = (np.quantile(np.abs(each), 0.75) for each in (before, now))
        if not usual or not seen or 1 / LEAST_FACTOR < seen / usual < LEAST_FACTOR:
            return
        undone = compare_numbers(before, now * usual / seen)
        explained = undone.distance <= LEFT_OVER * found.distance or undone.p_value > 0.05
        # Too few rows for a test, but none is anywhere near the source's.
        apart = len(now) > 1 and (now.min() > 2 * before.max() > 0 or 0 < 2 * now.max() < before.min())
        if (clear and explained) or apart:
            size = f"{float(f'{seen / usual:.2g}'):g} times its usual size"
            signs = np.nan_to_num(np.sign((np.abs(batch) - np.sqrt(usual * seen)) * (seen - usual)))
            yield Fault(name, "unit", f"'{name}' is about {size}, as with another unit", signs)

    def _swapped(self, column: Column, before: Array, now: Array, batch: Array) -> Iterator[Fault]:
        found = compare_levels(before, now)
        if found.p_value > self.level or found.distance < LEAST_DISTANCE:
            return
        usual, seen = (
            np.bincount(c.astype(int), minlength=len(column.levels)) / len(c) for c in (before, now)
        )

        def gap(pair: tuple[int, int]) -> float:
            a, b = pair
            kept = abs(usual[a] - seen[a]) + abs(usual[b] - seen[b])
            return float(abs(usual[a] - seen[b]) + abs(usual[b] - seen[a]) - kept)

        a, b = min(combinations(range(len(column.levels)), 2), key=gap)
        undone = compare_levels(before, np.select([now == a, now == b], [b, a], now))
        if undone.distance <= LEFT_OVER * found.distance or undone.p_value > 0.05:
            codes = f"{column.levels[a]} and {column.levels[b]}"
            signs = np.select([batch == a, batch == b], [-1, 1], 0) * np.sign(usual[a] - usual[b])
            message = f"'{column.name}' seems to have its codes {codes} swapped"
            yield Fault(column.name, "codes", message, signs)
        elif np.ptp(now) == 0:
            yield _constant(column.name, now[0], batch)


def _constant(name: str, value: float, batch: Array) -> Fault:
    return Fault(
        name, "emptied", f"'{name}' has the same value in every row", np.where(batch == value, 1, -1)
    )


def exchanged(name: str, before: Array, after: Array, least: int) -> list[Fault]:
    """Known patients whose two codes have all changed places. This shows even if both are equally common."""
    pairs = np.column_stack([before, after])
    pairs = pairs[(pairs >= 0).all(axis=1)]
    changes, counts = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0, return_counts=True)
    for pair, count in zip(changes, counts, strict=True):
        had = pairs[np.isin(pairs[:, 0], pair), 0]
        if count >= max(least, 0.9 * len(had)) and len(np.unique(had)) == 2:
            return [Fault(name, "codes", f"'{name}' has two codes swapped in {count:,} known patients")]
    return []


def levelled(name: str, before: Array, after: Array, least: int) -> list[Fault]:
    """Known patients who had both outcomes, and now all have one.

    A list of all events so far looks like that too, so new events count only from `least`.
    """
    known = before != UNLABELLED
    before, after = before[known], after[known]
    changed = int((before != after).sum())
    if len(np.unique(before)) < 2 or np.ptp(after) or changed < (least if after[0] else FEW):
        return []
    message = f"the outcome '{name}' is the same for every known patient, which changes it for {changed:,}"
    return [Fault(name, "emptied", message)]
