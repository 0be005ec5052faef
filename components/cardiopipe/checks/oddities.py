"""Cells and values that may not mean what they seem to."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from cardiopipe.cohorts.cells import token
from cardiopipe.cohorts.numbers import bounded_cells
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Column

# A finding without its cohort: check, column, rows, action, message.
Note = tuple[str, str | None, int, str, str]


def odd_cells(column: Column, cells: pd.Series) -> Iterator[Note]:
    if column.kind == "number" and (count := int(bounded_cells(cells, column.unit).sum())):
        message = f"{column.name} gives only a bound, with < or >, in {count:,} of {len(cells):,} rows."
        yield "bounds", column.name, count, "read as the bound", message
    levels = list(map(token, column.levels))
    # I and III are grades, and A and AB are blood groups.
    words = [level for level in levels if len(level) > 2 and not re.fullmatch("[ivx]+[a-c]?", level)]
    letters = [level for level in levels if len(level) == 1 and level.isalpha()]
    if any(word.startswith(letter) for word in words for letter in letters):
        message = (
            f"{column.name} has a level that is the initial of another, and they count as different. "
            "If they mean the same, spell them alike in the file."
        )
        yield "spellings", column.name, len(cells), "kept", message


def odd_numbers(column: Column, values: Array) -> Iterator[Note]:
    """Suspicions only: no value changes until the schema says so."""
    zeros = int((values == 0).sum())
    others = values[(values != 0) & ~np.isnan(values)]
    if len(others) < 20 or column.low is not None or column.high is not None:
        return
    yield from _codes(column, values[~np.isnan(values)])
    # The rows are in the order of their hashes, so the first ones are a fair sample.
    lowest, low, middle, high = np.quantile(others[:50_000], [0.01, 0.05, 0.5, 0.95])
    # A score or a count runs down to zero. A pressure or a cholesterol stops well short of it.
    if zeros and lowest > middle / 4 > 0 and len(pd.unique(others[:10_000])) > 10:
        message = (
            f"{column.name} is zero in {zeros:,} of {len(values):,} rows, far below its other values. "
            "If zero means missing, give it `missing_codes: [0]` in the schema."
        )
        yield "zeros", column.name, zeros, "kept", message
    reach = 5 * (high - low)
    if reach and (far := int(((others < low - reach) | (others > high + reach)).sum())):
        message = (
            f"{column.name} is far from its other values in {far:,} of {len(values):,} rows. "
            "If those are errors, give it `low` and `high` in the schema."
        )
        yield "far values", column.name, far, "kept", message


def _codes(column: Column, values: Array) -> Iterator[Note]:
    """A repeated extreme that stands apart, or is the only negative value, as 999 and −1 often are."""
    for end, code in (("lowest", values.min()), ("highest", values.max())):
        count = int((values == code).sum())
        if code == 0 or count < max(3, len(values) / 200):
            continue
        rest = values[values != code]
        if len(pd.unique(rest[:10_000])) < 3:
            continue
        low, high = np.quantile(rest[:50_000], [0.05, 0.95])
        if np.abs(rest - code).min() > high - low > 0 or code < 0 <= rest.min():
            message = (
                f"{column.name} has its {end} value in {count:,} rows, apart from all its others. "
                "If that is a code for missing, list it under `missing_codes` in the schema."
            )
            yield "codes", column.name, count, "kept", message
