"""How well outlines, EFs and grades agree with the reference, each with its interval."""

from collections.abc import Callable

import numpy as np

from cardiopipe.core.records import Array
from cardiopipe.evaluation.intervals import Estimate, auc_interval, estimate
from cardiopipe.imaging.ejection import EDGES, grades
from cardiopipe.imaging.evidence import Scored
from cardiopipe.imaging.model import NO_GRADE, EchoModel

# Cut-offs of EF that guidelines and trials use.
CUT_OFFS = (40, 45, 50)
# Bland and Altman's limits of agreement, in standard deviations.
LIMITS = 1.96


def agreement(scored: Scored, model: EchoModel, resamples: int, seed: int) -> dict[str, Estimate]:
    """By their names in metrics.json. A score that these patients do not define is left out."""
    found, ef, groups = scored.found, scored.scans.ef, scored.cohort.groups
    distinct, units = np.unique(groups, return_inverse=True)
    draws = np.random.default_rng(seed).multinomial(
        len(distinct), np.full(len(distinct), 1 / len(distinct)), resamples
    )
    # Samples × patients: how often each is drawn. The first sample is the cohort itself.
    weights = np.vstack([np.ones(len(distinct)), draws])[:, units]

    def mean(values: Array) -> Array:
        """Over every value that is there, of patients × …."""
        cells = values.reshape(len(ef), -1)
        return weights @ np.nansum(cells, axis=1) / (weights @ np.isfinite(cells).sum(axis=1))

    def covariance(first: Array, second: Array) -> Array:
        return mean(first * second) - mean(first) * mean(second)

    error, truth = found.ef - ef, grades(ef)
    with np.errstate(invalid="ignore", divide="ignore"):
        spread = np.sqrt(covariance(error, error))
        samples = {
            "dice": mean(scored.dice),
            "dice_ed": mean(scored.dice[:, :, 0]),
            "dice_es": mean(scored.dice[:, :, 1]),
            "ef_correlation": covariance(found.ef, ef)
            / np.sqrt(covariance(found.ef, found.ef) * covariance(ef, ef)),
            "ef_mean_absolute_error": mean(np.abs(error)),
            "ef_bias": mean(error),
            "ef_lower_limit": mean(error) - LIMITS * spread,
            "ef_upper_limit": mean(error) + LIMITS * spread,
        }
        if model.ventricle:
            samples["grade_macro_f1_unet"] = _macro_f1(truth, grades(found.ef), mean)
        if model.grader:
            low = truth < len(EDGES)
            samples["grade_macro_f1_dcnn"] = _macro_f1(np.where(low, truth, NO_GRADE), found.severity, mean)
            cascade = model.cascade(found.risks["prcnn"], found.severity)
            samples["grade_macro_f1_cascade"] = _macro_f1(
                np.where(cascade == NO_GRADE, NO_GRADE, truth), cascade, mean
            )
    scores = {name: estimate(values) for name, values in samples.items()}
    for cut_off in CUT_OFFS if model.ventricle else ():
        below = (ef < cut_off).astype(np.int8)
        scores[f"roc_auc_ef_below_{cut_off}"] = auc_interval(
            below, -found.ef, groups, resamples=resamples, seed=seed
        )
    return {name: score for name, score in scores.items() if score.defined}


def _macro_f1(truth: Array, found: Array, mean: Callable[[Array], Array]) -> Array:
    """Over the grades that the reference has. Patients whose truth is NO_GRADE do not count."""
    counted = truth != NO_GRADE
    scores = [
        2
        * mean((truth == grade) & (found == grade))
        / (mean(truth == grade) + mean(counted & (found == grade)))
        for grade in np.unique(truth[counted])
    ]
    return np.mean(scores, axis=0) if scores else np.array([np.nan])
