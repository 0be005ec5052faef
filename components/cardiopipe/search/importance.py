"""Permutation importance: each fold's own model scores its held-out rows with one feature shuffled."""

from collections.abc import Callable, Sequence

import numpy as np

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.evidence import Shuffles
from cardiopipe.core.records import Array
from cardiopipe.features.derived import complete

# Rows scored for each feature, and for all features together. A small cohort is shuffled several times.
MOST_ROWS, MOST_IN_ALL, LEAST_ROWS = 4000, 100_000, 200
MOST_REPEATS, ENOUGH_ROWS = 5, 1500


def shuffle_features(
    cohort: Cohort, folds: Array, models: Sequence[Callable[[Array], Array]], seed: int
) -> Shuffles:
    """`models[k]` gives risks, and never saw the rows of fold k."""
    random, schema = np.random.default_rng(seed), cohort.about
    measured = cohort.values[:, : len(schema.measured)]
    most = int(np.clip(MOST_IN_ALL // measured.shape[1], LEAST_ROWS, MOST_ROWS))
    # The AUC does not depend on the prevalence, so the rarer class is kept whole where it fits.
    rare, common = sorted((np.flatnonzero(cohort.labels == label) for label in (0, 1)), key=len)
    rare = random.permutation(rare)[: most // 2]
    chosen = np.concatenate([rare, random.permutation(common)[: most - len(rare)]])
    repeats = int(np.clip(min(most, ENOUGH_ROWS) // len(chosen), 1, MOST_REPEATS))

    places, risks = [], []
    for fold, risk in enumerate(models):
        rows, whole = chosen[folds[chosen] == fold], np.flatnonzero(folds == fold)
        if not len(rows):
            continue
        # Values come from the whole fold, in which the classes have their real shares.
        donors = np.concatenate([random.permutation(whole)[: len(rows)] for _ in range(repeats)])
        places.append(np.tile(rows, repeats))
        by_feature = []
        for feature in range(measured.shape[1]):
            values = measured[places[-1]]
            values[:, feature] = measured[donors, feature]
            by_feature.append(risk(complete(values, schema)))
        risks.append(by_feature)
    names = (column.name for column in schema.measured)
    return Shuffles(places=np.concatenate(places), risks=dict(zip(names, np.hstack(risks), strict=True)))
