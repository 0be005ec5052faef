"""The labelled rows that have been released for training, and how they join a study's source.

Each release is a Parquet file of changes, named by its place in the sequence and its hash. The place matters:
a correction may restore what an earlier release said, to the byte.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from cardiopipe.cohorts.conform import required_columns
from cardiopipe.cohorts.keys import content_keys
from cardiopipe.cohorts.numbers import read_numbers
from cardiopipe.core.errors import UserError
from cardiopipe.core.schema import Schema
from cardiopipe.feed.rows import as_text, id_key, row_keys, standard_rows, standard_times, tokens, values_of

# A patient's place among all who have arrived, counted from 1. It is 0 for a patient of the source.
ARRIVAL = "cardiopipe:arrival"
COPY = "cardiopipe:copy"


def releases(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]*-*.parquet"))


def read_releases(files: list[Path], schema: Schema) -> pd.DataFrame:
    """Every record, oldest first. A column that the schema has gained since is empty."""
    frames = []
    for file in files:
        try:
            frames.append(pd.read_parquet(file).reindex(columns=[*schema.columns, ARRIVAL, COPY]))
        except pa.ArrowException:
            raise UserError(f"{file} is damaged. Restore it from a backup.") from None
    records = pd.concat(frames, ignore_index=True)
    return standard_rows(records, schema).join(records[[ARRIVAL, COPY]])


def joined(source: pd.DataFrame, records: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """The source with each patient's last record, indexed by row number less one.

    A record takes the place of the row that it corrects, and a new patient continues the count.
    """
    keys = pd.Series(row_keys(records, schema, records[COPY].tolist()))
    last = ~keys.duplicated(keep="last")
    records, keys = records[last], keys[last]
    theirs = pd.Series(row_keys(standard_rows(source, schema), schema))
    places = keys.map(dict(zip(theirs, theirs.index, strict=True)))
    arrivals = records[ARRIVAL].copy()
    # The patient was in the source when corrected, and the source has since been replaced by one without.
    records = records[places.notna() | (arrivals > 0)]
    places = places.fillna(len(source) + arrivals - 1)[records.index].astype("int64")
    kept = np.flatnonzero(~theirs.isin(keys))
    table = {}
    for name, cells in required_columns(source.reset_index(drop=True), schema.columns, schema).items():
        before, after = _alike(cells, records[name], name == schema.time)
        table[name] = pd.concat([before.iloc[kept], after], ignore_index=True)
    return pd.DataFrame(table).set_axis(np.concatenate([kept, places])).sort_index(kind="stable")


def among(table: pd.DataFrame, records: pd.DataFrame, schema: Schema) -> pd.Series:
    """Which rows of an external table have the features, or the id, of any of the records."""
    ours, theirs = (content_keys(values_of(each, schema), schema) for each in (records, table))
    found = np.isin(theirs, ours)
    if schema.id and schema.id in records:
        ids = {id_key(name) for name in tokens(records[schema.id]) if name}
        cells = required_columns(table, [schema.id], schema)[schema.id]
        found |= np.array([id_key(name) in ids for name in tokens(cells)])
    return pd.Series(found, index=table.index)


def _alike(source: pd.Series, standard: pd.Series, is_time: bool) -> tuple[pd.Series, pd.Series]:
    """Two columns of one type. The source's unusable cells stay, for validation to report."""
    if is_time:
        return standard_times(source), standard
    if standard.dtype.kind != "f":
        return as_text(source), standard
    numbers, unreadable = read_numbers(source)
    if not unreadable.any():
        return pd.Series(numbers), standard
    return as_text(source).where(unreadable, as_text(pd.Series(numbers))), as_text(standard)
