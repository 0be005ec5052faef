"""One grouped hold-out, in place of outer folds: a U-Net for each would take five times as long."""

from hashlib import blake2b

import numpy as np

from cardiopipe.cohorts.folds import FoldPlan, TrainingSet
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.params import SplitSettings
from cardiopipe.core.records import Array

# The hold-out gives the reported scores. Validation tunes, calibrates, and picks the model to serve.
HELD_OUT, VALIDATION, TRAINING = range(3)
FEWEST_GROUPS = 6


def plan_hold_out(cohort: Cohort, settings: SplitSettings, seed: int) -> FoldPlan:
    """Groups queue by their hashes, so that nearly all keep their part when patients are added."""
    require_enough(cohort.about.name, cohort.labels == 1, cohort.groups)
    distinct, groups = np.unique(cohort.groups, return_inverse=True)
    ranks = np.array([blake2b(f"{seed} {group}".encode()).hexdigest() for group in distinct.tolist()])
    has_positive, sizes = np.bincount(groups, cohort.labels) > 0, np.bincount(groups)
    rest = 1 - 1 / settings.folds
    shares = (1 - rest, rest * settings.stop_share, rest * (1 - settings.stop_share) * settings.stop_share)
    parts = np.full(len(distinct), len(shares))
    for stratum in (has_positive, ~has_positive):
        queue = np.flatnonzero(stratum)[np.argsort(ranks[stratum])]
        total = sizes[queue].sum()
        for part, share in enumerate(shares):
            wanted = np.searchsorted(np.cumsum(sizes[queue]), share * total - 0.5) + 1
            count = min(wanted, len(queue) - (len(shares) - part))
            parts[queue[:count]], queue = part, queue[count:]
    rows = parts[groups]
    stop = np.flatnonzero(rows == TRAINING)
    sets = (
        TrainingSet(left_out=(), fit=np.flatnonzero(rows != TRAINING), stop=stop),
        TrainingSet(left_out=(HELD_OUT, VALIDATION), fit=np.flatnonzero(rows > TRAINING), stop=stop),
    )
    folds = np.minimum(rows, TRAINING).astype(np.int8)
    return FoldPlan(count=3, folds=folds, groups=groups, sets=sets, search_rows=None, holdouts=(), skipped=())


def require_enough(name: str, low: Array, groups: Array) -> None:
    below = len(np.unique(groups[low]))
    for count, side in ((below, "below"), (len(np.unique(groups)) - below, "above")):
        if count < FEWEST_GROUPS:
            raise UserError(
                f"Too few patients: '{name}' has {count} with an EF {side} the threshold, and "
                f"{FEWEST_GROUPS} are needed. Those of one group count once. Add patients, "
                "or change prepare.scans.threshold."
            )
