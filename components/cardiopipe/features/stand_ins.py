"""Values that a missing vital sign could have had. Its median would make a critical patient look well."""

import numpy as np

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.records import Array

STAND_INS = 20


def stand_ins_of(cohort: Cohort, training: Array) -> Array | None:
    """STAND_INS × features: each vital's quantiles in the training rows, and NaN for any other feature.

    Each vital has an order of its own, so that two gaps are filled independently.
    """
    stand_ins, rng = np.full((STAND_INS, len(cohort.about.features)), np.nan), np.random.default_rng(0)
    for place, column in enumerate(cohort.about.features):
        if column.vital and not np.isnan(readings := cohort.values[training, place]).all():
            stand_ins[:, place] = np.nanquantile(readings, (rng.permutation(STAND_INS) + 0.5) / STAND_INS)
    return None if np.isnan(stand_ins).all() else stand_ins
