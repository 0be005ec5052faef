"""Fits an outer fold's blend on its inner folds, and carries the calibration over to its own models."""

from collections.abc import Mapping

import numpy as np

from cardiopipe.cohorts.folds import FoldPlan, Outer
from cardiopipe.core.cohort import Cohort
from cardiopipe.models.blend import Blend, Part
from cardiopipe.models.logistic import log_odds, matching_intercept

# Rows of one group count as one patient, down to this: where features are coarse, many patients look alike.
LEAST_WORTH = 0.1
# Enough rows to tell a model's mean risk.
MEAN_ROWS = 20_000


def blend_for(
    cohort: Cohort, plan: FoldPlan, outer: Outer, parts: Mapping[int, Mapping[str, Part]]
) -> tuple[Blend, float]:
    """The blend, and the inner folds' prevalence. `parts` has the models of the outer and the inner sets."""
    own = plan.set_without(outer)
    inner = [(index, plan.inner_rows(index, fold)) for index, fold in plan.inner(outer)]
    logits = {
        name: np.concatenate([parts[index][name].logits(cohort.values[rows]) for index, rows in inner])
        for name in parts[own]
    }
    scored = np.concatenate([rows for _, rows in inner])
    worth = max(LEAST_WORTH, len(np.unique(plan.groups[scored])) / len(scored))
    blend = Blend.fit(logits, cohort.labels[scored], worth)

    def shortfall(index: int) -> float:
        rows = plan.sets[index].rows
        found = blend.logits(parts[index], cohort.values[rows[:MEAN_ROWS]])
        return matching_intercept(found, log_odds(cohort.labels[rows]))

    # A network's mean risk depends on where it stopped, so the inner networks' intercept need not suit the
    # outer one. It moves by as much as their mean risks differ on their own training rows.
    shift = shortfall(own) - np.mean([shortfall(index) for index, _ in inner])
    moved = Blend(weights=blend.weights, intercept=blend.intercept + shift)
    return moved, float(cohort.labels[scored].mean())
