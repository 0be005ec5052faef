"""Blending and calibration in one step: a logistic regression on the parts' inner-fold logits."""

from collections.abc import Mapping
from typing import Protocol, Self

import numpy as np

from cardiopipe.core.cohort import whole_rows
from cardiopipe.core.records import Array, Record
from cardiopipe.models.baselines import Boosted, Logistic
from cardiopipe.models.fitted import FittedNetwork
from cardiopipe.models.logistic import log_losses, sigmoid

# The parts agree so closely that a few hundred rows cannot tell their weights apart, so priors hold them.
# The flexible parts' share of the weights, and their room to move, are half grown at this many patients of
# the rarer class. With fewer, logistic regression varies least from sample to sample, and takes the rest.
HALF_GROWN, LEAST_GROWN = 100, 0.15
# The weights once grown. On a few thousand patients, trees add most to a linear model.
SHARES = {"network": 0.15, "logistic": 0.3, "boosted": 0.55}
# The priors' scales: of each weight, and of the weights' sum about 1, with and without logistic regression.
WEIGHT_SCALE, SUM_SCALE, LOOSE_SUM_SCALE = 0.2, 0.1, 0.5
# Student's t has heavy tails, so a part that is plainly better overrules the priors on few rows too.
FREEDOM = 4


class Part(Protocol):
    def logits(self, values: Array) -> Array: ...


class Blend(Record):
    weights: dict[str, float]
    intercept: float

    @classmethod
    def fit(cls, logits: dict[str, Array], labels: Array, worth: float = 1.0) -> Self:
        """`worth` is that of a row as evidence, which is below 1 where patients repeat."""
        from scipy.optimize import minimize

        parts, linear = np.column_stack(list(logits.values())), np.array(list(logits)) == "logistic"
        count, rarer = parts.shape[1], worth * max(1, min(labels.sum(), len(labels) - labels.sum()))
        grown = 1 - (1 - LEAST_GROWN) * linear.any() / (1 + (rarer / HALF_GROWN) ** 2)
        usual = np.array([SHARES.get(name, 1) for name in logits])
        shares = grown * usual / usual.sum() + (1 - grown) * linear
        # `gaps @ weights − targets` is each weight's distance from its share, then their sum's from 1.
        scales = np.append(
            np.full(count, WEIGHT_SCALE * grown), SUM_SCALE if linear.any() else LOOSE_SUM_SCALE
        )
        gaps = np.vstack([np.eye(count) - shares[:, None], np.ones(count)]) / scales[:, None]
        targets = np.append(np.zeros(count), 1) / scales

        def cost(point: Array) -> tuple[float, Array]:
            blended, off = parts @ point[:-1] + point[-1], gaps @ point[:-1] - targets
            # The shares are one t variable, and the sum is another.
            squares = np.array([off[:-1] @ off[:-1], off[-1] ** 2])
            value = (
                worth * log_losses(blended, labels).sum()
                + (FREEDOM + 1) / 2 * np.log1p(squares / FREEDOM).sum()
            )
            pull = (FREEDOM + 1) * off / (FREEDOM + np.repeat(squares, [count, 1]))
            misses = worth * (sigmoid(blended) - labels)
            return value, np.append(misses @ parts + pull @ gaps, misses.sum())

        # Such priors can make two minima: one near the shares, and one that the rows prefer.
        starts, bounds = (shares, np.full(count, 1 / count)), [(0, None)] * count + [(None, None)]
        found = (minimize(cost, np.append(start, 0), jac=True, bounds=bounds, tol=1e-12) for start in starts)
        *weights, intercept = min(found, key=lambda each: each.fun).x.tolist()
        return cls(weights=dict(zip(logits, weights, strict=True)), intercept=intercept)

    def logits(self, parts: Mapping[str, Part], values: Array) -> Array:
        logits = np.full(len(values), self.intercept)
        for name, weight in self.weights.items():
            if weight:
                logits += weight * parts[name].logits(values)
        return logits


class RiskModel(Record):
    """From features to a calibrated risk: what is scored in each fold, and what is served."""

    network: FittedNetwork
    logistic: Logistic
    boosted: Boosted
    blend: Blend
    threshold: float
    # From `stand_ins_of`. A row that lacks a vital sign gets its mean risk over these.
    stand_ins: Array | None = None

    def risk(self, values: Array) -> Array:
        if self.stand_ins is None:
            return self._plain_risk(values)
        # Vital signs are few and coarse, so many rows are alike, and more so with gaps.
        _, first, places = np.unique(whole_rows(values), return_index=True, return_inverse=True)
        values = values[first]
        risk, gaps = self._plain_risk(values), np.isnan(values) & ~np.isnan(self.stand_ins[0])
        if (lacking := gaps.any(axis=1)).any():
            filled = (np.where(gaps[lacking], each, values[lacking]) for each in self.stand_ins)
            risk[lacking] = np.mean(list(map(self._plain_risk, filled)), axis=0)
        return risk[places]

    def _plain_risk(self, values: Array) -> Array:
        return sigmoid(self.blend.logits(vars(self), values))
