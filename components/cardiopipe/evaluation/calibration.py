"""Whether risks can be taken at face value: the calibration intercept and slope of Cox (1958)."""

import numpy as np

from cardiopipe.core.records import Array, Record
from cardiopipe.evaluation.intervals import Bootstrap, Estimate, estimate, share_estimate
from cardiopipe.evaluation.metrics import checked, ratio

# Bootstrap samples are refitted on at most this many bins of risk, so their cost does not grow with rows.
MOST_BINS = 400
_MOST_STEPS = 25
_LEAST_RISK = 1e-12


class Calibration(Record):
    observed: Estimate
    predicted: Estimate
    # With the slope held at 1. Above 0, the risks are too low.
    intercept: Estimate
    # Below 1, the risks are too extreme.
    slope: Estimate


def score_calibration(bootstrap: Bootstrap, risk: Array) -> Calibration:
    event, risk = checked(bootstrap.labels, risk)
    held = np.clip(risk, _LEAST_RISK, 1 - _LEAST_RISK)
    logits = np.log(held / (1 - held))
    distinct, bins = np.unique(logits, return_inverse=True)
    if len(distinct) > MOST_BINS:
        steps = np.linspace(distinct[0], distinct[-1], MOST_BINS)
        _, bins = np.unique(np.searchsorted(steps, logits), return_inverse=True)
    sizes = np.bincount(bins)
    ((events, patients),) = bootstrap.tallies([bins], len(sizes))

    def coefficient(*, slope: bool) -> Estimate:
        draws = _fit(np.bincount(bins, logits) / sizes, events, patients, slope=slope)
        exact = _fit(logits, event[None], np.ones((1, len(event))), slope=slope)
        return estimate(draws - draws[0] + exact)

    total = patients.sum(axis=1)
    return Calibration(
        observed=share_estimate(ratio(events.sum(axis=1), total), bootstrap.size),
        predicted=estimate(ratio(patients @ (np.bincount(bins, risk) / sizes), total)),
        intercept=coefficient(slope=False),
        slope=coefficient(slope=True),
    )


def _fit(logits: Array, events: Array, patients: Array, *, slope: bool) -> Array:
    """For each sample, b of logit P = a + b·logits or, without a slope, a of logit P = a + logits.

    Newton's method. Where the likelihood has no maximum, as when the classes separate, the result is NaN.
    """
    found = np.full(len(events), np.nan)
    if len(np.unique(logits)) <= slope:
        return found
    x = logits - logits.mean() if slope else logits
    active = np.flatnonzero(events.any(axis=1) & (patients > events).any(axis=1))
    a, b = np.zeros(len(events)), np.full(len(events), float(not slope))
    for _ in range(_MOST_STEPS):
        risk = 0.5 + 0.5 * np.tanh(0.5 * (a[active, None] + b[active, None] * x))
        expected = patients[active] * risk
        misses, spread = events[active] - expected, expected * (1 - risk)
        g0, h0 = misses.sum(axis=1), spread.sum(axis=1)
        if slope:
            g1, h1, h2 = misses @ x, spread @ x, spread @ x**2
            determinant = h0 * h2 - h1**2
            da, db = ratio(h2 * g0 - h1 * g1, determinant), ratio(h0 * g1 - h1 * g0, determinant)
        else:
            da, db = ratio(g0, h0), np.zeros(len(active))
        # The step's typical change in log-odds. A long one can overshoot.
        size = np.abs(da) + np.abs(db) * x.std()
        a[active] += da / np.maximum(1, size / 2)
        b[active] += db / np.maximum(1, size / 2)
        done = active[size < 1e-6]
        found[done] = (b if slope else a)[done]
        active = active[size >= 1e-6]
        if not len(active):
            break
    return found
