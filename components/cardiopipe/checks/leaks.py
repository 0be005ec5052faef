"""Features that give the outcome away, by their values or by being filled in at all."""

from collections.abc import Iterable, Iterator
from math import sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd

from cardiopipe.cohorts.conform import read_column
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Column

# The best single tests in cardiology, such as troponin for infarction, reach an AUC of about 0.95.
SURE_VALUES, SUSPECT_VALUES = 0.97, 0.9
# Whether a cell is empty measures nothing in the patient, so less is allowed.
SURE_GAPS, SUSPECT_GAPS = 0.9, 0.7
# This many rows of each class fix an AUC to within 0.005.
ENOUGH_ROWS = 50_000
# A left-out column whose reason starts so is named in the report's conclusion.
GIVES_AWAY = "It gives the outcome away"


class Leak(NamedTuple):
    # A leak that is not sure is only reported.
    sure: bool
    evidence: str


def leak_values(cells: pd.Series, column: Column) -> Array:
    """A feature's values. A number that is filled in but unusable is no gap, and is marked as infinite."""
    values, unusable = read_column(cells, column)
    return np.where(unusable, np.inf, values) if column.kind == "number" and unusable.any() else values


def find_leaks(
    columns: Iterable[Column], values: Iterable[Array], labels: Array
) -> Iterator[tuple[Column, Leak]]:
    """The features that leak, judged one at a time on the labelled rows."""
    classes = [np.flatnonzero(labels == label) for label in (1, 0)]
    if not all(map(len, classes)):
        return
    ill_rows, well_rows = (rows[:: 1 + len(rows) // ENOUGH_ROWS] for rows in classes)
    for column, cells in zip(columns, values, strict=True):
        ill, well = cells[ill_rows], cells[well_rows]
        found = _in_gaps(ill, well), _in_values(column, ill, well), _in_one_class(column, ill, well)
        if leaks := list(filter(None, (*found, _in_unusable(ill, well)))):
            yield column, max(leaks, key=lambda leak: leak.sure)


def separation(ill: Array, well: Array) -> float:
    """The AUC of some numbers, in whichever direction is the better."""
    ill, well = np.sort(ill), np.sort(well)
    twice_below = np.searchsorted(well, ill, "left").sum() + np.searchsorted(well, ill, "right").sum()
    auc = float(twice_below) / (2 * len(ill) * len(well))
    return max(auc, 1 - auc)


def _in_gaps(ill: Array, well: Array) -> Leak | None:
    filled = [float(np.mean(~np.isnan(cells))) for cells in (ill, well)]
    auc = 0.5 + abs(filled[0] - filled[1]) / 2
    if auc < SUSPECT_GAPS or not _surely_above(0.6, auc, len(ill), len(well)):
        return None
    # As with the size of a stent: only one class ever has it. Three in a hundred rows bound a rate of zero.
    rarer = int(np.argmin(filled))
    one_sided = filled[rarer] <= 0.01 and len((ill, well)[rarer]) >= 100 and auc >= 0.75
    return Leak(
        one_sided or (auc >= SURE_GAPS and _surely_above(0.75, auc, len(ill), len(well))),
        f"it is filled in for {filled[0]:.0%} of the rows with the outcome and {filled[1]:.0%} of the others",
    )


def _in_unusable(ill: Array, well: Array) -> Leak | None:
    """Words among numbers may be results, such as `negative`, or may say that no test was done."""
    shares = [float(np.isinf(cells).mean()) for cells in (ill, well)]
    auc = 0.5 + abs(shares[0] - shares[1]) / 2
    if auc < SUSPECT_GAPS or not _surely_above(0.6, auc, len(ill), len(well)):
        return None
    return Leak(
        False,
        f"it is unusable in {shares[0]:.0%} of the rows with the outcome and {shares[1]:.0%} of the others",
    )


def _in_values(column: Column, ill: Array, well: Array) -> Leak | None:
    rows = len(ill) + len(well)
    if column.kind == "category":
        auc = _category_auc(ill, well, len(column.levels))
    else:
        ill, well = ill[np.isfinite(ill)], well[np.isfinite(well)]
        auc = separation(ill, well) if len(ill) and len(well) else 0.5
    if auc < SUSPECT_VALUES or not _surely_above(0.65, auc, len(ill), len(well)):
        return None
    common = 2 * (len(ill) + len(well)) >= rows
    sure = common and auc >= SURE_VALUES and _surely_above(0.8, auc, len(ill), len(well))
    return Leak(sure, f"by itself it has an AUC of {auc:.2f}")


def _in_one_class(column: Column, ill: Array, well: Array) -> Leak | None:
    """A treatment looks like this, but so does a very specific sign."""
    for level in range(len(column.levels) if len(well) >= 100 else 0):
        if (
            (share := np.mean(ill == level)) >= 0.5
            and share * len(ill) >= 10
            and np.mean(well == level) <= 0.005
        ):
            return Leak(
                False, f"{share:.0%} of the rows with the outcome have a value that almost no other has"
            )
    return None


def _category_auc(ill: Array, well: Array, levels: int) -> float:
    """Each pair of rows is ranked by the outcome's rate in the other rows of their levels.

    Counting the pair itself would make any column with many levels look like a leak.
    """
    events, others = (
        np.bincount(np.nan_to_num(cells, nan=levels).astype(np.intp), minlength=levels + 1)
        for cells in (ill, well)
    )
    prior, sizes = len(ill) / (len(ill) + len(well)), np.maximum(events + others, 1)
    ahead = np.sign(((events - 1 + prior) / sizes)[:, None] - (events + prior) / sizes)
    np.fill_diagonal(ahead, 0)
    return 0.5 + float(events @ ahead @ others) / (2 * len(ill) * len(well))


def _surely_above(floor: float, auc: float, ill: int, well: int) -> bool:
    """A one-sided test at 5%, with the variance of Hanley and McNeil (Radiology, 1982)."""
    pairs = (ill - 1) * (floor / (2 - floor) - floor**2) + (well - 1) * (
        2 * floor**2 / (1 + floor) - floor**2
    )
    return auc - floor > 1.645 * sqrt((floor * (1 - floor) + pairs) / (ill * well))
