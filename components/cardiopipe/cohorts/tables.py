"""What `ingest` hands to `validate`: a Parquet table for each cohort, and a record of their schemas."""

from pathlib import Path

import pandas as pd

from cardiopipe.cohorts.cells import find_columns
from cardiopipe.core.findings import Finding
from cardiopipe.core.records import Array, Record
from cardiopipe.core.schema import Schema


class Ingested(Record):
    own: Schema
    external: tuple[Schema, ...]
    findings: tuple[Finding, ...]
    # The files of data/accepted that were joined to the source.
    releases: tuple[str, ...] = ()


def table_path(folder: Path, external: Schema | None = None) -> Path:
    return folder / (f"external-{external.name}.parquet" if external else "own.parquet")


def save_table(frame: pd.DataFrame, schema: Schema, path: Path) -> None:
    """Only the schema's columns are stored, so that names and notes do not reach the cache.

    The frame's index is each row's number less one.
    """
    columns = find_columns(frame, schema.columns)
    pd.DataFrame(columns, index=frame.index).to_parquet(path)


def load_own(folder: Path) -> tuple[pd.DataFrame, Array]:
    """The study's table, and each row's number in its files. Rows that are not in the table leave gaps."""
    table = pd.read_parquet(table_path(folder))
    return table.reset_index(drop=True), table.index.to_numpy("int64") + 1
