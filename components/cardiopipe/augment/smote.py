"""SMOTE: new rows of the smaller class, on the lines between its nearest neighbours."""

import numpy as np
from imblearn.over_sampling import SMOTE

from cardiopipe.augment.codec import Codec
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.records import Array

# The search for neighbours is quadratic in the rows.
MOST_ROWS = 20_000


def smote(rows: Cohort, count: int, neighbours: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Up to `count` rows' measured features, and their labels. A category takes the nearer parent's level."""
    minority = int(rows.labels.mean() < 0.5)
    parents = rows.values[rows.labels == minority][:MOST_ROWS]
    if len(parents) < 2 or not count:
        return np.empty((0, len(rows.about.measured))), rows.labels[:0]
    codec = Codec(rows.values, rows.about, "min-max")
    # The library wants both classes, though it reads only one.
    vectors = codec.encode(np.vstack([parents, parents[:1]]), rng)
    sampler = SMOTE(
        sampling_strategy={1: len(parents) + count},
        k_neighbors=min(neighbours, len(parents) - 1),
        random_state=int(rng.integers(2**31)),
    )
    resampled, _ = sampler.fit_resample(vectors, np.append(np.ones(len(parents), dtype=int), 0))
    return codec.decode(resampled[len(vectors) :]), np.full(count, minority, dtype=rows.labels.dtype)
