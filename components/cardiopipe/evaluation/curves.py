"""The points of the ROC, precision-recall and calibration curves, as named columns."""

import numpy as np

from cardiopipe.core.records import Array
from cardiopipe.evaluation.metrics import checked, ratio

MOST_POINTS = 400
_Z = 1.959964


def _flagged(labels: Array, risk: Array) -> tuple[Array, Array, Array]:
    """Thresholds from the highest down, with the true and the false positives at each."""
    event, risk = checked(labels, risk)
    order = np.argsort(-risk, kind="stable")
    risk, true = risk[order], np.cumsum(event[order])
    ends = np.flatnonzero(np.append(np.diff(risk) != 0, True))
    if len(ends) > MOST_POINTS:
        # Even steps along the ROC curve, so that a rare class keeps its share of the points.
        length = true[ends] / max(true[-1], 1) + (ends + 1 - true[ends]) / max(len(risk) - true[-1], 1)
        ends = ends[np.unique(np.searchsorted(length, np.linspace(length[0], length[-1], MOST_POINTS)))]
    return risk[ends], true[ends], ends + 1 - true[ends]


def roc(labels: Array, risk: Array) -> dict[str, Array]:
    _, true, false = _flagged(labels, risk)
    return {
        "false_positive_rate": ratio(np.append(0, false), false[-1]),
        "sensitivity": ratio(np.append(0, true), true[-1]),
    }


def precision_recall(labels: Array, risk: Array) -> dict[str, Array]:
    thresholds, true, false = _flagged(labels, risk)
    return {"recall": ratio(true, true[-1]), "precision": true / (true + false), "threshold": thresholds}


def calibration(labels: Array, risk: Array, groups: Array) -> dict[str, Array]:
    """Observed against predicted risk, in up to ten bins of equal size. Equal risks share a bin.

    The interval is Wilson's. It counts a group's rows in a bin as one patient, so it errs on the wide side.
    """
    event, risk = checked(labels, risk)
    wanted = int(np.clip(len(risk) // 25, 2, 10))
    edges = np.quantile(risk, np.linspace(0, 1, wanted + 1)[1:-1])
    _, bins = np.unique(np.searchsorted(edges, risk), return_inverse=True)
    patients = np.bincount(bins)
    observed = np.bincount(bins, event) / patients
    n = np.array([len(np.unique(groups[bins == index])) for index in range(len(patients))])
    centre = (n * observed + _Z**2 / 2) / (n + _Z**2)
    half = _Z * np.sqrt(n * observed * (1 - observed) + _Z**2 / 4) / (n + _Z**2)
    return {
        "predicted": np.bincount(bins, risk) / patients,
        "observed": observed,
        "low": np.clip(centre - half, 0, observed),
        "high": np.clip(centre + half, observed, 1),
        "patients": patients,
    }
