"""The machine-readable files of a study's report."""

import csv
import json
from pathlib import Path

import numpy as np

from cardiopipe.core.evidence import Predictions
from cardiopipe.core.records import Array
from cardiopipe.evaluation import curves
from cardiopipe.evaluation.scores import Scores


def write_table(path: Path, columns: dict[str, Array]) -> None:
    """Numbers are written with every digit, so that reading them back gives the same floats."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*(column.tolist() for column in columns.values()), strict=True))


def write_metrics(path: Path, scores: Scores) -> None:
    path.write_text(json.dumps(scores.flat(), indent=2, allow_nan=False) + "\n", encoding="utf-8")


def write_predictions(path: Path, predictions: Predictions) -> None:
    if predictions.folds is None:
        raise ValueError("Out-of-fold predictions need their folds.")
    columns = {
        "row": predictions.rows,
        "fold": predictions.folds + 1,
        "label": predictions.labels.astype(int),
        "risk": predictions.risk,
    } | {f"risk_{name.replace(':', '_')}": risk for name, risk in predictions.others.items()}
    order = np.argsort(predictions.rows, kind="stable")
    write_table(path, {name: column[order] for name, column in columns.items()})


def write_curves(folder: Path, predictions: Predictions) -> None:
    labels, risk = predictions.labels, predictions.risk
    write_table(folder / "roc.csv", curves.roc(labels, risk))
    write_table(folder / "precision_recall.csv", curves.precision_recall(labels, risk))
    write_table(folder / "calibration.csv", curves.calibration(labels, risk, predictions.groups))
