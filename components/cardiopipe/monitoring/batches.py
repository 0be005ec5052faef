"""A verdict on a file of new patients."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from cardiopipe.cohorts.cells import find_columns
from cardiopipe.cohorts.conform import read_cells
from cardiopipe.cohorts.keys import cell_keys, content_keys
from cardiopipe.cohorts.reading import read_table
from cardiopipe.core.feed import MonitorSettings
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Schema
from cardiopipe.monitoring.drift import Monitor, Tabular
from cardiopipe.monitoring.verdict import Verdict

if TYPE_CHECKING:
    from cardiopipe.registry.bundle import Model
    from cardiopipe.registry.scan_bundle import ScanModel

log = logging.getLogger(__name__)


def judge_file(model: "Model | ScanModel", path: Path, settings: MonitorSettings) -> Verdict:
    if not isinstance(model, Tabular):
        return Monitor(model, settings).judge(*model.batch(path))
    return Monitor(model, settings).judge(*read_batch(read_table(path, model.schema), model.schema))


def read_batch(frame: pd.DataFrame, schema: Schema) -> tuple[Array, Array | None]:
    """The measured features and, where the table has the study's group column, each row's group.

    Prediction refuses a column in another unit or coding. Here its cells count as missing, which is drift.
    """
    names = [column.name for column in schema.measured]
    values, unusable = read_cells(frame, schema, strict=False)
    for name, count in zip(names, unusable.sum(axis=0), strict=True):
        if count:
            log.warning(
                "'%s' is unusable in %d of %d rows, and counts as missing there.", name, count, len(values)
            )
    group = find_columns(frame, [schema.group]).get(schema.group) if schema.group else None
    return values, None if group is None else cell_keys(group, content_keys(values, schema))
