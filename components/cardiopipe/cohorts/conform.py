"""From a table to the arrays that its schema describes. Training and prediction share every line of it."""

import logging
from collections.abc import Iterable

import numpy as np
import pandas as pd

from cardiopipe.cohorts.cells import find_columns, first_row, spell, token
from cardiopipe.cohorts.keys import cell_keys, content_keys
from cardiopipe.cohorts.limits import check_levels
from cardiopipe.cohorts.names import SITE_WORDS, name_words
from cardiopipe.cohorts.numbers import read_numbers
from cardiopipe.cohorts.times import read_sites, read_times
from cardiopipe.core.cohort import UNLABELLED, Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array
from cardiopipe.core.schema import ROLES, Column, Outcome, Schema

# This many unusable cells, if they outnumber the usable ones, are no slips of the pen.
MANY_CELLS = 10
# A feature that is missing in more of the rows than this is reported.
MAX_MISSING_SHARE = 0.2

log = logging.getLogger(__name__)


def read_features(frame: pd.DataFrame, schema: Schema) -> Array:
    """Rows × measured features, as float64. A category is its level's index; an unusable cell is NaN."""
    values, unusable = read_cells(frame, schema)
    for column, cells in zip(schema.measured, unusable.T, strict=True):
        if cells.any():
            message = "'%s' is unusable in %d of %d rows (first in row %d), and counts as missing there."
            log.warning(message, column.name, cells.sum(), len(cells), first_row(cells))
    return values


def read_cohort(frame: pd.DataFrame, schema: Schema) -> Cohort:
    """The table's patients, in an order that does not depend on the file's."""
    check_levels(schema)
    schema = without_absent_roles(schema, frame, ("time", "site"))
    columns = required_columns(frame, schema.columns, schema)
    values, _ = read_cells(frame, schema)
    labels = read_labels(columns[schema.outcome.name], schema.outcome)
    contents = content_keys(values, schema)
    keys = cell_keys(columns[schema.id], contents) if schema.id else contents
    groups = cell_keys(columns[schema.group], keys) if schema.group else keys
    rows = np.arange(1, len(frame) + 1, dtype=np.int64)
    times = read_times(columns[schema.time]) if schema.time else None
    sites, site_names = read_sites(columns[schema.site]) if schema.site else (None, ())
    cohort = Cohort(
        about=schema,
        values=values,
        labels=labels,
        rows=rows,
        keys=keys,
        groups=groups,
        times=times,
        sites=sites,
        site_names=site_names,
    )
    order = np.argsort(keys)
    if (np.diff(keys[order]) == 0).any():
        ties = [part for part in (sites, times) if part is not None]
        order = np.lexsort((*ties, groups, contents, labels, keys))
    return cohort.take(order)


def without_absent_roles(schema: Schema, frame: pd.DataFrame, roles: Iterable[str] = ROLES) -> Schema:
    """Rows that are only scored, as in an external cohort, need none of the roles."""
    absent = [role for role in roles if (name := getattr(schema, role)) and not find_columns(frame, [name])]
    return schema.model_copy(update=dict.fromkeys(absent))


def read_labels(cells: pd.Series, outcome: Outcome) -> Array:
    """1, 0 or UNLABELLED for each row, in the table's order."""
    meaning = {"": UNLABELLED} | dict.fromkeys(outcome.negative, 0) | dict.fromkeys(outcome.positive, 1)
    places, words = spell(cells, outcome.negative + outcome.positive)
    strange = np.array([word not in meaning for word in words])[places]
    if strange.any():
        raise strange_outcome(outcome, strange)
    return np.array([meaning.get(word, UNLABELLED) for word in words], np.int8)[places]


def required_columns(frame: pd.DataFrame, names: Iterable[str], schema: Schema) -> dict[str, pd.Series]:
    names = list(names)
    found = find_columns(frame, names)
    if absent := [name for name in names if name not in found]:
        raise missing_columns(absent, schema)
    return found


def missing_columns(names: list[str], schema: Schema) -> UserError:
    several = len(names) > 1
    return UserError(
        f"The table lacks the column{'s' * several} {', '.join(map(repr, names))}, which '{schema.name}' "
        f"needs. Add {'them' if several else 'it'}, or correct the header."
    )


def strange_outcome(outcome: Outcome, strange: Array) -> UserError:
    return UserError(
        f"The outcome '{outcome.name}' is neither positive ({', '.join(outcome.positive)}) nor negative "
        f"({', '.join(outcome.negative)}) in {strange.sum():,} of {len(strange):,} rows, first in row "
        f"{first_row(strange)}. Correct those cells, or empty them."
    )


def read_column(cells: pd.Series, column: Column) -> tuple[Array, Array]:
    """A feature's values before any cross-column rule, and a mask of the filled cells that were unusable."""
    if column.kind == "category":
        meaning: dict[str, float] = {level: index for index, level in enumerate(column.levels)}
        meaning |= dict.fromkeys(["", *map(token, column.missing_codes)], np.nan)
        places, words = spell(cells, column.levels)
        values = np.array([meaning.get(word, np.nan) for word in words], np.float64)[places]
        return values, np.array([word not in meaning for word in words])[places]
    numbers, unreadable = read_numbers(cells, column.unit)
    coded = np.isin(numbers, column.missing_codes)
    low, high = column.bounds
    implausible = ((numbers < low) | (numbers > high)) & ~coded
    return np.where(coded | implausible, np.nan, numbers + 0.0), unreadable | implausible


def read_cells(frame: pd.DataFrame, schema: Schema, *, strict: bool = True) -> tuple[Array, Array]:
    """The measured features, and a mask of the filled cells that were unusable.

    If strict, a column in another unit or coding is refused. Otherwise its cells count as missing.
    """
    names = [column.name for column in schema.measured]
    columns = required_columns(frame, names, schema)
    values = np.empty((len(frame), len(names)), order="F")
    unusable = np.empty(values.shape, bool, order="F")
    for place, column in enumerate(schema.measured):
        values[:, place], unusable[:, place] = read_column(columns[column.name], column)
        if strict:
            refuse_other_coding(column, values[:, place], unusable[:, place])
    pairs = [(names.index(rule.greater), names.index(rule.lesser)) for rule in schema.rules]
    for greater, lesser in pairs:
        broken = values[:, greater] <= values[:, lesser]
        if strict and broken.sum() >= MANY_CELLS and broken.mean() > 0.5:
            raise UserError(
                f"'{names[greater]}' must be above '{names[lesser]}', and is not in most rows. "
                "Check whether the two columns are swapped."
            )
        unusable[:, [greater, lesser]] |= broken[:, None]
    values[unusable] = np.nan
    return np.ascontiguousarray(values), unusable


def refuse_other_coding(column: Column, values: Array, unusable: Array) -> None:
    bad = int(unusable.sum())
    good = int((~np.isnan(values)).sum())
    if not ((good == 0 and 2 * bad > len(values)) or (bad >= MANY_CELLS and bad > good)):
        return
    if column.kind == "category":
        expected, cure = f"one of {', '.join(column.levels)}", "Recode the column"
    else:
        expected, cure = f"a number {column.range_in_words}".strip(), "Check the column's unit and format"
    hint = ""
    if SITE_WORDS.intersection(name_words(column.name)) and column.kind == "category":
        hint = " If it says where patients were seen, add the study with it as --site, not as a feature."
    raise UserError(
        f"'{column.name}' must be {expected}, and is not in {bad:,} of its {bad + good:,} filled cells, "
        f"first in row {first_row(unusable)}. {cure}, or leave unknown cells empty.{hint}"
    )
