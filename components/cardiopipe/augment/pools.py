"""One pool of synthetic patients for each training set."""

from collections.abc import Iterable

import numpy as np

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.recipe import AugmentSettings
from cardiopipe.features.derived import complete
from cardiopipe.features.menus import MOST_REAL, Pool

MOST_ROWS = 20_000


def make_pools(training_sets: Iterable[Cohort], settings: AugmentSettings, seed: int) -> tuple[Pool, ...]:
    sets: Iterable[tuple[Cohort, int]] = ((rows, len(rows)) for rows in training_sets)
    if settings.method == "gan":
        from cardiopipe.augment import gan

        # All are held at once, so each keeps only the rows that its GAN reads.
        sets = [(rows.take(np.arange(min(count, MOST_REAL))), count) for rows, count in sets]
        generators = gan.fit_generators([rows for rows, _ in sets], settings, seed)
    else:
        from cardiopipe.augment.smote import smote

    pools = []
    for index, (rows, count) in enumerate(sets):
        rng, ratio = np.random.default_rng([seed, index, 1]), settings.ratio
        if settings.method == "gan":
            # The rows are shuffled, so any prefix of the pool has about the real prevalence.
            labels = np.resize(rows.labels, min(MOST_ROWS, max(1, round(ratio * count))))
            values = generators[index].sample(labels, rng)
        else:
            to_parity = abs(2 * float(rows.labels.mean()) - 1)
            ratio = min(ratio, to_parity)
            values, labels = smote(rows, min(MOST_ROWS, round(ratio * count)), settings.neighbours, rng)
        pools.append(Pool(values=complete(values, rows.about), labels=labels, per_real_row=ratio))
    return tuple(pools)
