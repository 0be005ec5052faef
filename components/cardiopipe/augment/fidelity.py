"""How useful, how lifelike and how private synthetic rows are, judged against held-out real patients."""

from typing import Literal

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import pairwise_distances_argmin_min

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.evidence import Fidelity
from cardiopipe.core.parallel import parallel_map
from cardiopipe.core.records import Array
from cardiopipe.evaluation.metrics import roc_auc
from cardiopipe.features.menus import MOST_REAL, Pool
from cardiopipe.models.baselines import Logistic, standard_encoder

MOST_COMPARED = 2000


def score_fidelity(
    folds: list[tuple[Cohort, Pool, Cohort]], method: Literal["gan", "smote"], seed: int
) -> Fidelity:
    """From each outer fold's (rows that made the pool, pool, held-out rows). NaN is what cannot be scored."""
    scores = parallel_map(lambda fold: _score(*fold, seed), folds)
    names = [name for name in Fidelity.model_fields if name != "method"]
    return Fidelity(
        method=method, **{name: np.array([each.get(name, np.nan) for each in scores]) for name in names}
    )


def sources(cohort: Cohort, rows: Array) -> Cohort:
    """Those of a training set's rows that its pool can have been made from."""
    labels = cohort.labels[rows]
    place_in_class = np.where(labels, labels.cumsum(dtype=int), (1 - labels).cumsum(dtype=int))
    return cohort.take(rows[place_in_class <= MOST_REAL])


def detection_auc(real: Array, synthetic: Array, seed: int) -> float:
    """How well a random forest tells the two apart, on the rows that each tree never saw."""
    is_fake = np.repeat([0, 1], [len(real), len(synthetic)])
    forest = RandomForestClassifier(100, min_samples_leaf=2, oob_score=True, random_state=seed)
    # The forest works in single precision.
    both = np.clip(np.vstack([real, synthetic]), -1e30, 1e30)
    return roc_auc(is_fake, forest.fit(both, is_fake).oob_decision_function_[:, 1])


def _score(real: Cohort, pool: Pool, held_out: Cohort, seed: int) -> dict[str, float]:
    if not len(pool.labels):
        return {}
    scores = {"trained_on_real": roc_auc(held_out.labels, Logistic.fit(real).logits(held_out.values))}
    classes = np.unique(pool.labels)
    if len(classes) == 2:
        synthetic = real.model_copy(update={"values": pool.values, "labels": pool.labels})
        scores["trained_on_synthetic"] = roc_auc(
            held_out.labels, Logistic.fit(synthetic).logits(held_out.values)
        )

    # SMOTE makes one class, so it is compared with that class.
    alike = held_out.values[np.isin(held_out.labels, classes)][:MOST_COMPARED]
    if not len(alike):
        return scores
    fakes = pool.values[:MOST_COMPARED]
    scores["detection"] = detection_auc(alike, fakes[: 3 * len(alike)], seed)
    encoder = standard_encoder(real)
    # With both in C order, scikit-learn finds the nearest rows without holding every distance.
    training = np.ascontiguousarray(encoder.transform(real.values))
    for name, values in (("synthetic", fakes), ("held_out", alike)):
        _, distances = pairwise_distances_argmin_min(
            np.ascontiguousarray(encoder.transform(values)), training
        )
        scores[f"{name}_distance"] = float(np.median(distances))
        scores[f"{name}_copies"] = float(np.mean(distances < 1e-5))
    return scores
