"""Whether a challenger trails the champion, on the same patients, by more than a margin and noise explain."""

from typing import NamedTuple

import numpy as np

from cardiopipe.core.records import Array
from cardiopipe.core.release import GateSettings
from cardiopipe.evaluation.metrics import Ranking
from cardiopipe.models.logistic import fit_logistic, sigmoid, with_intercept

# One-sided 95%, in standard errors of the paired difference.
NOISE_ERRORS = 1.645
# Large cohorts get fewer samples. Their noise is small beside the margin.
FEWEST_SAMPLES, MOST_SAMPLES, SAMPLED_ROWS = 20, 200, 1_000_000


class Check(NamedTuple):
    quality: str
    measure: str
    challenger: float
    champion: float
    shortfall: float
    margin: float
    noise: float

    @property
    def passed(self) -> bool:
        return self.shortfall <= self.margin + self.noise

    def describe(self, rival: str) -> str:
        return (
            f"{self.quality.capitalize()}: its {self.measure} is {self.challenger:.3f}, and that of {rival} "
            f"is {self.champion:.3f}. It may be worse by the margin of {self.margin:g}, plus "
            f"{self.noise:.3f} for sampling noise. {'Passed' if self.passed else 'Failed'}."
        )


def compare(
    labels: Array, groups: Array, challenger: Array, champion: Array, settings: GateSettings
) -> tuple[Check, Check]:
    distinct, units = np.unique(groups, return_inverse=True)
    count, rng = len(distinct), np.random.default_rng(0)
    samples = int(np.clip(SAMPLED_ROWS // len(labels), FEWEST_SAMPLES, MOST_SAMPLES))
    # How often each group is drawn. The first sample is the cohort itself.
    weights = np.ones((1 + samples, count), dtype=np.int32)
    for sample in weights[1:]:
        sample[:] = np.bincount(rng.integers(count, size=count), minlength=count)

    aucs, errors = np.empty((2, 2, len(weights)))
    for model, risk in enumerate((challenger, champion)):
        ranking = Ranking(labels, risk, units)
        aucs[model] = [ranking.areas(sample[None])["roc_auc"][0] for sample in weights]
        errors[model] = [calibration_error(labels, risk, sample[units]) for sample in weights]
    return (
        _check(
            "discrimination", "AUC", aucs, aucs[1] - aucs[0], settings.auc_margin, settings.noise_allowance
        ),
        _check(
            "calibration",
            "calibration error",
            errors,
            errors[0] - errors[1],
            settings.calibration_margin,
            settings.noise_allowance,
        ),
    )


def calibration_error(labels: Array, risk: Array, weights: Array) -> float:
    """The mean gap between the risks and their logistic calibration curve, which has no bins to add noise."""
    risk = np.clip(risk, 1e-6, 1 - 1e-6)
    # On this scale the fit's ridge penalty is negligible.
    matrix = with_intercept(100 * np.log(risk / (1 - risk)))
    coefficients = fit_logistic(matrix, labels, weights[None], tolerance=1e-5)[0]
    return float(np.average(np.abs(sigmoid(matrix @ coefficients) - risk), weights=weights))


def _check(
    quality: str, measure: str, draws: Array, shortfalls: Array, margin: float, allowance: float
) -> Check:
    noise = min(allowance, NOISE_ERRORS * float(np.nanstd(shortfalls[1:], ddof=1)))
    challenger, champion = draws[:, 0].tolist()
    return Check(quality, measure, challenger, champion, float(shortfalls[0]), margin, noise)
