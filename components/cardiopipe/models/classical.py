"""The papers' own baselines, from scikit-learn. They are scored, and never stored or served."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.recipe import Baseline
from cardiopipe.core.records import Array
from cardiopipe.models.baselines import standard_encoder

# A kernel machine's time is quadratic in the rows; the others' is not worth more rows than this.
MOST_KERNEL_ROWS, MOST_ROWS = 5000, 50_000
KERNELS = ("linear", "poly", "rbf", "sigmoid")


def classical_risks(name: Baseline, fit: Cohort, stop: Cohort, values: Array, seed: int) -> Array:
    """Risks for `values`. `stop` picks the SVM's kernel."""
    encoder = standard_encoder(fit)
    count = MOST_KERNEL_ROWS if name == "svm" else MOST_ROWS
    matrix = encoder.transform(np.vstack([fit.values, stop.values])[:count])
    labels = np.concatenate([fit.labels, stop.labels])[:count]

    def best_svm() -> SVC:
        def accuracy(kernel: str) -> float:
            trial = SVC(kernel=kernel).fit(matrix[: len(fit)], labels[: len(fit)])
            return float(trial.score(encoder.transform(stop.values), stop.labels))

        return SVC(kernel=max(KERNELS, key=accuracy))

    makers: dict[Baseline, Callable[[], Any]] = {
        "svm": best_svm,
        "linear-svm": lambda: LinearSVC(random_state=seed),
        # About as many updates on any cohort.
        "ann": lambda: MLPClassifier(
            (64, 32), max_iter=int(np.clip(2e5 // len(labels), 10, 100)), random_state=seed
        ),
        "forest": lambda: RandomForestClassifier(random_state=seed),
        "knn": lambda: KNeighborsClassifier(min(5, len(labels))),
        "bagging": lambda: BaggingClassifier(random_state=seed),
    }
    model = makers[name]()
    if "svm" in name:
        splits = min(3, int(np.bincount(labels).min()))
        if splits < 2:
            return np.full(len(values), labels.mean())
        # A margin is no risk, and its zero is no threshold for a rare outcome.
        model = CalibratedClassifierCV(model, cv=splits, ensemble=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return model.fit(matrix, labels).predict_proba(encoder.transform(values))[:, 1]
