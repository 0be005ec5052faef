"""Blending and calibration in one step: a logistic regression on the parts' inner-fold logits."""

from typing import Self

import numpy as np

from cardiopipe.core.records import Array, Record
from cardiopipe.models.baselines import Boosted, Logistic
from cardiopipe.models.fitted import FittedNetwork
from cardiopipe.models.logistic import log_losses, sigmoid

# The parts agree so closely that a few hundred rows cannot tell their weights apart. Priors hold the
# weights near one another (SD 0.15) and, loosely, their sum near 1 (SD 0.5); more rows outweigh both.
EVENNESS, UNIT_SUM = 1 / 0.15**2, 1 / 0.5**2


class Blend(Record):
    weights: dict[str, float]
    intercept: float

    @classmethod
    def fit(cls, logits: dict[str, Array], labels: Array) -> Self:
        from scipy.optimize import minimize

        parts = np.column_stack(list(logits.values()))
        count = parts.shape[1]

        def cost(point: Array) -> tuple[float, Array]:
            weights, intercept = point[:-1], point[-1]
            blended = parts @ weights + intercept
            uneven, excess, misses = weights - weights.mean(), weights.sum() - 1, sigmoid(blended) - labels
            value = (
                log_losses(blended, labels).sum() + (EVENNESS * uneven @ uneven + UNIT_SUM * excess**2) / 2
            )
            slope = np.append(misses @ parts + EVENNESS * uneven + UNIT_SUM * excess, misses.sum())
            return value, slope

        start, bounds = np.append(np.full(count, 1 / count), 0), [(0, None)] * count + [(None, None)]
        *weights, intercept = minimize(cost, start, jac=True, bounds=bounds, tol=1e-12).x.tolist()
        return cls(weights=dict(zip(logits, weights, strict=True)), intercept=intercept)


class RiskModel(Record):
    """From features to a calibrated risk: what is scored in each fold, and what is served."""

    network: FittedNetwork
    logistic: Logistic
    boosted: Boosted
    blend: Blend
    threshold: float

    def risk(self, values: Array) -> Array:
        logits = np.full(len(values), self.blend.intercept)
        for name, weight in self.blend.weights.items():
            if weight:
                logits += weight * getattr(self, name).logits(values)
        return sigmoid(logits)
