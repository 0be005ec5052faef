"""The one rule for drift: a difference that is both beyond chance, over all tests, and large enough."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.feed import MonitorSettings
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Schema
from cardiopipe.monitoring.comparisons import compare_levels, compare_numbers
from cardiopipe.monitoring.verdict import Aspect, Check, Verdict

# Training rows that a batch is compared with, and those of them that the final model scores again.
# More would take longer, and move a distance by about 0.01.
REFERENCE_ROWS = 10_000
RESCORED_ROWS = 2_000
# A risk's last digits depend on the size of its batch, and would split patients whose risks are equal.
RISK_DIGITS = 4


class Watched(Protocol):
    """What monitoring needs of a model."""

    @property
    def schema(self) -> Schema: ...
    @property
    def reference(self) -> Cohort: ...
    @property
    def reference_risk(self) -> Array: ...


@runtime_checkable
class Tabular(Protocol):
    """A model whose risks follow from the watched values. Those of scans come with each batch."""

    def risk(self, values: Array) -> Array: ...


@dataclass(frozen=True)
class Signal:
    """One watched quantity, row by row, in the reference and in a batch. NaN is an absent value."""

    column: str | None
    aspect: Aspect
    reference: Array
    batch: Array
    # The names of a category's codes. A number has none.
    levels: tuple[str, ...] = ()
    alternative: Array | None = None


class Monitor:
    """Holds a model's reference, so that judging many batches prepares it once."""

    def __init__(self, model: Watched, settings: MonitorSettings) -> None:
        self.model, self.settings = model, settings
        self.columns = model.schema.measured
        values = model.reference.values[:, : len(self.columns)]
        rows = _spread(self._independent(values, model.reference.groups), REFERENCE_ROWS)
        self._values, self._risk = _single(values[rows]), model.reference_risk[rows].round(RISK_DIGITS)
        # Out-of-fold risks come from other models than the final one, and its own risks for its training
        # rows are too sure. Neither is quite what undrifted patients get, so a batch must differ from both.
        self._rescored = (
            self._scored(_spread(self._values, RESCORED_ROWS)) if isinstance(model, Tabular) else None
        )

    def judge(self, values: Array, groups: Array | None = None, risk: Array | None = None) -> Verdict:
        """`values` is rows × measured features, and `groups` says which rows belong to one patient."""
        return self.verdict(self.signals(values, groups, risk))

    def signals(self, values: Array, groups: Array | None = None, risk: Array | None = None) -> list[Signal]:
        rows = self._independent(values, groups)
        values = _single(values[rows])
        signals = []
        for column, before, now in zip(self.columns, self._values.T, values.T, strict=True):
            gaps = np.isnan(before).astype(float), np.isnan(now).astype(float)
            signals.append(Signal(column.name, "values", before, now, column.levels))
            signals.append(Signal(column.name, "missingness", *gaps, ("present", "missing")))
        risk = self._scored(values) if risk is None else risk[rows].round(RISK_DIGITS)
        return [*signals, Signal(None, "risk", self._risk, risk, alternative=self._rescored)]

    def verdict(self, signals: list[Signal]) -> Verdict:
        rows, least = len(signals[0].batch), self.settings.min_rows
        checks = [self.check(s, _present(s.reference), _present(s.batch)) for s in signals if rows >= least]
        return Verdict(rows=rows, min_rows=least, checks=tuple(checks))

    def check(self, signal: Signal, reference: Array, batch: Array) -> Check:
        """Tests the values that are present. Evidently's report calls this too, with its own copy of them."""
        if signal.levels:
            distance, p_value = compare_levels(reference, batch)
        else:
            distance, p_value = compare_numbers(reference, batch, signal.alternative)
        corrected = min(1.0, p_value * (2 * len(self.columns) + 1))
        return Check(
            column=signal.column,
            aspect=signal.aspect,
            distance=distance,
            p_value=corrected,
            # Rounded, so that the order of a sum cannot decide a distance that is exactly the minimum.
            drifted=corrected <= self.settings.false_alarms
            and round(distance, 9) >= self.settings.min_effect,
        )

    def _scored(self, values: Array) -> Array:
        assert isinstance(self.model, Tabular)
        return self.model.risk(values).round(RISK_DIGITS) if len(values) else np.empty(0)

    def _independent(self, values: Array, groups: Array | None) -> Array:
        """One row of each group, at random. The tests would take a patient's visits for separate evidence."""
        if groups is None or self.model.schema.group is None:
            return np.arange(len(values))
        order = np.random.default_rng(0).permutation(np.lexsort(values.T))
        return np.sort(order[np.unique(groups[order], return_index=True)[1]])


def _present(values: Array) -> Array:
    return values[~np.isnan(values)]


def _single(values: Array) -> Array:
    """In single precision, so that 36.6 from a Parquet file's floats still ties with 36.6 from a CSV."""
    largest = np.finfo(np.float32).max
    return np.clip(values, -largest, largest).astype(np.float32).astype(np.float64)


def _spread(rows: Array, most: int) -> Array:
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]
