"""Scores of risks against outcomes. A score that the rows do not define is NaN.

A bootstrap sample only changes how often each patient counts, so the risks are sorted once and every
score is written for weights, samples × units. A unit is a patient or a group of patients.
"""

import numpy as np

from cardiopipe.core.records import Array

# Each share's numerator and the rest of its denominator, as cells of the confusion matrix.
SHARES = {
    "accuracy": (("tp", "tn"), ("fp", "fn")),
    "sensitivity": (("tp",), ("fn",)),
    "specificity": (("tn",), ("fp",)),
    "precision": (("tp",), ("fp",)),
    "npv": (("tn",), ("fn",)),
    "fnr": (("fn",), ("tp",)),
    "fpr": (("fp",), ("tn",)),
    "fdr": (("fp",), ("tp",)),
}
CELLS = ("tp", "fp", "tn", "fn")


def ratio(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom != 0)


def checked(labels: Array, risk: Array) -> tuple[Array, Array]:
    """Who had the outcome, and the risks as float64. A NaN would sort as the highest risk of all."""
    labels, risk = np.asarray(labels), np.asarray(risk, dtype=np.float64)
    if labels.ndim != 1 or labels.shape != risk.shape:
        raise ValueError(f"Expected one risk per label, got shapes {risk.shape} and {labels.shape}.")
    if not np.isin(labels, (0, 1)).all():
        raise ValueError("Labels must be 0 or 1.")
    if not np.isfinite(risk).all():
        raise ValueError("Risks must be finite.")
    return labels == 1, risk


class Ranking:
    """One model's patients, from the highest risk down. `units` gives each patient's column of weights."""

    def __init__(self, labels: Array, risk: Array, units: Array) -> None:
        event, risk = checked(labels, risk)
        order = np.argsort(-risk, kind="stable")
        cases, controls = order[event[order]], order[~event[order]]
        self._cases, self._controls = units[cases], units[controls]
        # For each case, the number of patients whose risk is above, or at least, its own.
        self._controls_above = np.searchsorted(-risk[controls], -risk[cases], side="left")
        self._controls_from = np.searchsorted(-risk[controls], -risk[cases], side="right")
        self._cases_from = np.searchsorted(-risk[cases], -risk[cases], side="right")

    def areas(self, weights: Array) -> dict[str, Array]:
        """ROC area, with ties counted as half, and average precision. The weights are whole numbers."""
        cases = weights.take(self._cases, axis=1)
        running_cases = _running(cases)
        running_controls = _running(weights.take(self._controls, axis=1))
        events, others = running_cases[:, -1].astype(float), running_controls[:, -1].astype(float)
        true = running_cases.take(self._cases_from, axis=1)
        false = running_controls.take(self._controls_from, axis=1)
        twice_above = false + running_controls.take(self._controls_above, axis=1)
        # Where nobody is flagged yet, the case itself has no weight.
        precision = true / np.maximum(true + false, 1)
        counted = cases.astype(float)
        return {
            "roc_auc": 1 - ratio(np.vecdot(counted, twice_above), 2 * events * others),
            "pr_auc": ratio(np.vecdot(counted, precision), events * (others > 0)),
        }


def _running(weights: Array) -> Array:
    """Column k is the sum of the first k weights."""
    sums = np.zeros((len(weights), weights.shape[1] + 1), dtype=weights.dtype)
    np.cumsum(weights, axis=1, out=sums[:, 1:], dtype=weights.dtype)
    return sums


def roc_auc(labels: Array, risk: Array) -> float:
    """The chance that a patient with the outcome has a higher risk than one without."""
    ranking = Ranking(labels, risk, np.arange(len(labels)))
    return float(ranking.areas(np.ones((1, len(labels)), dtype=np.int32))["roc_auc"][0])


def terms(labels: Array, risk: Array, threshold: float | Array) -> dict[str, Array]:
    """What each patient adds to the sums from which every score but the two areas follows."""
    event, risk = checked(labels, risk)
    flagged = risk >= threshold
    return {
        "tp": event & flagged,
        "fp": ~event & flagged,
        "tn": ~event & ~flagged,
        "fn": event & ~flagged,
        "brier": (risk - event) ** 2,
        "log_loss": -np.log(np.maximum(np.where(event, risk, 1 - risk), np.finfo(float).eps)),
    }


def from_sums(sums: dict[str, Array]) -> dict[str, Array]:
    tp, fp, tn, fn = (sums[cell] for cell in CELLS)
    shares = {
        name: ratio(np.sum([sums[c] for c in top], axis=0), np.sum([sums[c] for c in top + rest], axis=0))
        for name, (top, rest) in SHARES.items()
    }
    return shares | {
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "mcc": ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        "g_measure": np.sqrt(shares["precision"] * shares["sensitivity"]),
        "brier": ratio(sums["brier"], tp + fp + tn + fn),
        "log_loss": ratio(sums["log_loss"], tp + fp + tn + fn),
    }
