"""mealpy's Harris hawks around scikit-learn's logistic regression, with our fitness and folds."""

from contextlib import suppress
from itertools import count

import numpy as np
from mealpy import HHO, FloatVar
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from benchmarks.sides import Found, repeated


class _SpentError(Exception):
    pass


def search(box: float, evaluations: int, population: int, size_weight: float, fits: list[int]) -> Found:
    """Neither side scores a mask twice. A search starts again until it has scored as many as ours, `fits`."""
    matrix, labels, owners, folds = map(np.load("selection.npz").get, ("matrix", "labels", "owners", "folds"))
    features = owners.max() + 1

    def score(mask: np.ndarray) -> float:
        model, split = LogisticRegression(), PredefinedSplit(folds)
        risk = cross_val_predict(model, matrix[:, mask[owners]], labels, cv=split, method="predict_proba")[
            :, 1
        ]
        return (1 - size_weight) * np.mean((risk - labels) ** 2) / (
            4 * labels.var()
        ) + size_weight * mask.mean()

    def best_mask(seed: int) -> tuple[bool, ...]:
        known = {}

        def fitness(position: np.ndarray) -> float:
            # mealpy's own limit is looked at only between generations.
            if len(known) == fits[seed]:
                raise _SpentError
            mask = position > 0 if (position > 0).any() else position == position.max()
            if (key := tuple(mask.tolist())) not in known:
                known[key] = score(mask)
            return known[key]

        bounds = FloatVar([-box] * features, [box] * features)
        problem = {"obj_func": fitness, "bounds": bounds, "minmax": "min", "log_to": None}
        with suppress(_SpentError):
            for start in count(1000 * seed):
                HHO.OriginalHHO(evaluations // population, population).solve(problem, seed=start)
        return min(known, key=known.__getitem__)

    seconds, masks = repeated(best_mask, len(fits))
    return {"seconds": seconds, "masks": masks}
