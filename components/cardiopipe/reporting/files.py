"""The machine-readable files of a study's report."""

import csv
import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from cardiopipe.core.evidence import Predictions
from cardiopipe.core.records import Array
from cardiopipe.core.spreadsheet import as_text
from cardiopipe.evaluation import curves
from cardiopipe.reporting.table import Table


def _write_rows(path: Path, rows: Iterable[Sequence[object]], encoding: str) -> None:
    """Numbers are written with every digit, so that reading them back gives the same floats."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def write_columns(path: Path, columns: dict[str, Array]) -> None:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    _write_rows(path, chain([list(columns)], rows), "utf-8")


def write_table(path: Path, table: Table) -> None:
    """For a spreadsheet: Excel needs the byte-order mark to read UTF-8."""
    _write_rows(path, (list(map(as_text, record)) for record in table.records()), "utf-8-sig")


def write_files(
    folder: Path,
    tables: Mapping[str, Table],
    figures: Mapping[str, str],
    metrics: dict[str, float],
    predictions: Predictions,
    network: dict[str, Any] | None = None,
) -> None:
    for part in (folder / "tables", folder / "figures"):
        # An earlier run may have had sections that this one lacks.
        shutil.rmtree(part, ignore_errors=True)
        part.mkdir(parents=True)
    for name, table in tables.items():
        write_table(folder / "tables" / f"{name}.csv", table)
    for name, svg in figures.items():
        (folder / "figures" / f"{name}.svg").write_text(svg, encoding="utf-8")
    # All studies share one list of outputs, so one without a radio network writes an empty file.
    for name, tree in (("metrics.json", metrics), ("network.json", network or {})):
        (folder / name).write_text(json.dumps(tree, indent=2, allow_nan=False) + "\n", encoding="utf-8")
    write_predictions(folder / "predictions.csv", predictions)
    write_curves(folder / "plots", predictions)


def write_predictions(path: Path, predictions: Predictions) -> None:
    if predictions.folds is None:
        raise ValueError("Out-of-fold predictions need their folds.")
    columns = {
        "row": predictions.rows,
        "fold": predictions.folds + 1,
        "label": predictions.labels.astype(int),
        "risk": predictions.risk,
        "prediction": (predictions.risk >= predictions.thresholds).astype(int),
    } | {f"risk_{name.replace(':', '_')}": risk for name, risk in predictions.others.items()}
    columns |= predictions.extra
    order = np.argsort(predictions.rows, kind="stable")
    write_columns(path, {name: column[order] for name, column in columns.items()})


def write_curves(folder: Path, predictions: Predictions) -> None:
    labels, risk = predictions.labels, predictions.risk
    write_columns(folder / "roc.csv", curves.roc(labels, risk))
    write_columns(folder / "precision_recall.csv", curves.precision_recall(labels, risk))
    write_columns(folder / "calibration.csv", curves.calibration(labels, risk, predictions.groups))
