"""What `ingest` hands to `validate`: a Parquet table for each cohort, and a record of their schemas."""

from pathlib import Path

import pandas as pd

from cardiopipe.cohorts.cells import find_columns
from cardiopipe.core.findings import Finding
from cardiopipe.core.records import Record
from cardiopipe.core.schema import Schema


class Ingested(Record):
    own: Schema
    external: tuple[Schema, ...]
    findings: tuple[Finding, ...]


def table_path(folder: Path, external: Schema | None = None) -> Path:
    return folder / (f"external-{external.name}.parquet" if external else "own.parquet")


def save_table(frame: pd.DataFrame, schema: Schema, path: Path) -> None:
    """Only the schema's columns are stored, so that names and notes do not reach the cache."""
    columns = find_columns(frame, schema.columns)
    pd.DataFrame(columns, index=frame.index).to_parquet(path, index=False)
