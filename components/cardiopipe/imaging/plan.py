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
FEWEST_PATIENTS = 6


def plan_hold_out(cohort: Cohort, settings: SplitSettings, seed: int) -> FoldPlan:
    rows = deal_parts(cohort.about.name, cohort.labels == 1, cohort.groups, settings, seed)
    groups = np.unique(cohort.groups, return_inverse=True)[1]
    stop = np.flatnonzero(rows == TRAINING)
    sets = (
        TrainingSet(left_out=(), fit=np.flatnonzero(rows != TRAINING), stop=stop),
        TrainingSet(left_out=(HELD_OUT, VALIDATION), fit=np.flatnonzero(rows > TRAINING), stop=stop),
    )
    folds = np.minimum(rows, TRAINING).astype(np.int8)
    return FoldPlan(count=3, folds=folds, groups=groups, sets=sets, search_rows=None, holdouts=(), skipped=())


def deal_parts(name: str, low: Array, hashes: Array, settings: SplitSettings, seed: int) -> Array:
    """Each patient's part: the hold-out, validation, early stopping or fitting.

    Groups queue by their hashes, so that nearly all keep their part when patients are added.
    """
    distinct, groups = np.unique(hashes, return_inverse=True)
    ranks = np.array([blake2b(f"{seed} {group}".encode()).hexdigest() for group in distinct.tolist()])
    sizes, has_low = np.bincount(groups), np.bincount(groups, low) > 0
    rest = 1 - 1 / settings.folds
    shares = (1 - rest, rest * settings.stop_share, rest * (1 - settings.stop_share) * settings.stop_share)
    parts = np.full(len(distinct), len(shares))
    # A group that is larger than the whole hold-out can only train.
    fits = sizes <= max(shares[0] * len(low), np.median(sizes))
    for stratum in (fits & has_low, fits & ~has_low):
        queue = np.flatnonzero(stratum)[np.argsort(ranks[stratum])].tolist()
        total = sizes[stratum].sum()
        for part, share in enumerate(shares):
            room, taken = share * total, []
            for group in queue:
                # A group that would overshoot by much is left for a later part.
                if room > 0.5 and sizes[group] <= room + max(1, 0.25 * share * total):
                    room -= sizes[group]
                    taken.append(group)
            if not taken and len(queue) > len(shares) - part:
                taken = [min(queue, key=sizes.__getitem__)]
            parts[taken] = part
            queue = [group for group in queue if parts[group] == len(shares)]
    for side, patients in (("below", low), ("at or above", ~low)):
        if patients.sum() < FEWEST_PATIENTS or len(np.unique(parts[groups[patients]])) <= len(shares):
            raise UserError(
                f"'{name}' has {patients.sum():,} with an EF {side} the threshold, in "
                f"{len(np.unique(groups[patients])):,} groups. That is too few to share among training, "
                "validation and the hold-out. Add patients, use smaller groups, "
                "or change prepare.scans.threshold."
            )
    return parts[groups]
