"""Ridge logistic regression by Newton's method, for several row weightings at once.

Feature selection fits thousands of these, and scikit-learn spends longer checking each than this takes.
"""

import numpy as np

from cardiopipe.core.records import Array

MOST_ITERATIONS = 50


def sigmoid(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def log_odds(labels: Array) -> float:
    """Of the outcome, finite even if a class is absent."""
    return float(np.log((labels.sum() + 0.5) / (len(labels) - labels.sum() + 0.5)))


def log_losses(logits: Array, labels: Array) -> Array:
    return np.logaddexp(0, logits) - labels * logits


def balanced_misses(logits: Array, labels: Array, prior: float) -> Array:
    """Each row's part in the mean of the two classes' error rates, at a threshold of the prior log-odds.

    With equal classes this is the papers' error. For a rare outcome, theirs is least for flagging nobody.
    """
    return ((logits >= prior) != labels) / (2 * sigmoid(np.where(labels, prior, -prior)))


def with_intercept(matrix: Array) -> Array:
    return np.column_stack([matrix, np.ones(len(matrix))])


def fit_logistic(matrix: Array, labels: Array, weights: Array, tolerance: float = 1e-8) -> Array:
    """Coefficients for each row of `weights`, penalised as by scikit-learn's C = 1.

    The matrix's last column is the intercept's, which is all but free.
    """
    penalty = np.append(np.ones(matrix.shape[1] - 1), 1e-6)
    columns = np.ascontiguousarray(matrix.T)
    coefficients = np.zeros((len(weights), len(columns)))
    for _ in range(MOST_ITERATIONS):
        risk = sigmoid(coefficients @ columns)
        gradient = (weights * (risk - labels)) @ matrix + penalty * coefficients
        curvature = (columns * (weights * risk * (1 - risk))[:, None]) @ matrix + np.diag(penalty)
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        # A full step can overshoot where the classes all but separate.
        size = np.abs(step).max(axis=1, keepdims=True)
        coefficients -= step / np.maximum(1, size / 2)
        if size.max() < tolerance:
            break
    return coefficients
