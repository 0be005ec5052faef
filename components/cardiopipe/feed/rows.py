"""Rows in one spelling, so that those of different files can be compared and joined."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cardiopipe.cohorts.cells import distinct, find_columns, spell, spell_ids, token
from cardiopipe.cohorts.conform import read_cells, read_labels, required_columns
from cardiopipe.cohorts.keys import content_keys
from cardiopipe.cohorts.numbers import read_numbers
from cardiopipe.cohorts.times import read_times
from cardiopipe.core.feed import DAY
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Outcome, Schema


def standard_rows(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """The schema's columns: numbers as floats, the rest as text, and unusable cells empty."""
    given = required_columns(frame, schema.columns, schema)
    rows = {name: as_text(given[name]) for role, name in schema.roles.items() if role != "time"}
    if schema.time:
        rows[schema.time] = standard_times(given[schema.time])
    rows[schema.outcome.name] = standard_outcomes(given[schema.outcome.name], schema.outcome)
    for column, cells in zip(schema.measured, values_of(frame, schema).T, strict=True):
        codes = np.nan_to_num(cells, nan=-1).astype(int) if column.levels else None
        rows[column.name] = pd.Series(cells) if codes is None else _texts(codes, [*column.levels, ""])
    return pd.DataFrame(rows)


def with_blanks(frame: pd.DataFrame, *optional: str | None) -> pd.DataFrame:
    """With an empty column for each optional one that the table lacks."""
    return frame.assign(**{name: np.nan for name in optional if name and not find_columns(frame, [name])})


def values_of(rows: pd.DataFrame, schema: Schema) -> Array:
    return read_cells(rows, schema, strict=False)[0]


def as_text(cells: pd.Series) -> pd.Series:
    places, texts = distinct(cells)
    return _texts(places, [text if token(text) else "" for text in texts])


def tokens(cells: pd.Series) -> list[str]:
    places, words = spell_ids(cells)
    return [words[place] for place in places]


def standard_outcomes(cells: pd.Series, outcome: Outcome) -> pd.Series:
    """Refuses a value that is neither positive nor negative."""
    read_labels(cells, outcome)
    return _texts(*spell(cells, outcome.negative + outcome.positive))


def standard_times(cells: pd.Series) -> pd.Series:
    """Dates in ISO form, since each file has its own order of day and month. Plain numbers stay."""
    times = read_times(cells)
    if cells.dtype.kind != "M" and np.array_equal(times, read_numbers(cells)[0], equal_nan=True):
        return as_text(pd.Series(times))
    return pd.Series(
        pd.to_datetime((times * DAY).round(), unit="s").strftime("%Y-%m-%dT%H:%M:%S"), dtype="str"
    )


def contents(rows: pd.DataFrame, schema: Schema) -> list[str]:
    """What each standard row says, apart from its id and its outcome."""
    parts = [list(map(str, content_keys(values_of(rows, schema), schema).tolist()))]
    parts += [tokens(rows[name]) for name in (schema.group, schema.time, schema.site) if name]
    return ["\t".join(cells) for cells in zip(*parts, strict=True)]


def id_key(name: str) -> str:
    return f"id\t{name}"


def row_keys(rows: pd.DataFrame, schema: Schema, copies: Sequence[int] | None = None) -> list[str]:
    """A standard row is known by its id or, without one, by its contents and which copy of them it is.

    So two patients of one file who happen to be alike stay two, and the same file again adds neither.
    """
    said = pd.Series(contents(rows, schema), dtype="str")
    ids = pd.Series(tokens(rows[schema.id]) if schema.id else [""] * len(rows), dtype="str")
    if copies is None:
        # Labelled copies come first, so that the order of a file's rows does not matter.
        order = np.argsort(-read_labels(rows[schema.outcome.name], schema.outcome), kind="stable")
        ranked = said.iloc[order]
        copies = ranked.groupby([ranked, ids.iloc[order]]).cumcount().sort_index().tolist()
    return [
        id_key(name) if name else f"row\t{text}\t{copy}"
        for name, text, copy in zip(ids.tolist(), said.tolist(), copies, strict=True)
    ]


def copy_of(key: str) -> int:
    return int(key.rpartition("\t")[2]) if key.startswith("row") else 0


def _texts(places: Array, words: Sequence[str]) -> pd.Series:
    return pd.Series(np.array([word or None for word in words], object)[places], dtype="str")
