"""Ridge logistic regression by Newton's method, for several row weightings at once.

Feature selection fits thousands of these, and scikit-learn spends longer checking each than this takes.
"""

import numpy as np

from cardiopipe.core.records import Array

MOST_ITERATIONS = 50
# The prior of scikit-learn's C: its median, and the spread of its logarithm.
TYPICAL_C, C_SPREAD = 0.4, 0.6
# From this many rows the penalty no longer matters, and past this many columns each further fit is dear.
FEW_ROWS, FEW_COLUMNS = 5000, 128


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
    penalty, columns = _penalty(matrix), np.ascontiguousarray(matrix.T)
    coefficients = np.zeros((len(weights), len(columns)))
    for _ in range(MOST_ITERATIONS):
        risk = sigmoid(coefficients @ columns)
        gradient = (weights * (risk - labels)) @ matrix + penalty * coefficients
        curvature = _curvature(matrix, columns, weights * risk * (1 - risk))
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        # A full step can overshoot where the classes all but separate.
        size = np.abs(step).max(axis=1, keepdims=True)
        coefficients -= step / np.maximum(1, size / 2)
        if size.max() < tolerance:
            break
    return coefficients


def is_small(matrix: Array) -> bool:
    return len(matrix) < FEW_ROWS and matrix.shape[1] <= FEW_COLUMNS


def fit_averaged(matrix: Array, labels: Array) -> Array:
    """Coefficients averaged over penalties by their posterior, so that a weak signal is shrunk more."""
    steps = np.arange(-3, 4) if is_small(matrix) else np.zeros(1)
    inverse = TYPICAL_C * np.exp(C_SPREAD * steps)
    coefficients = fit_logistic(matrix, labels, np.outer(inverse, np.ones(len(labels))))
    if len(steps) == 1:
        return coefficients[0]
    logits = coefficients @ matrix.T
    curvature = _curvature(matrix, matrix.T, inverse[:, None] * sigmoid(logits) * sigmoid(-logits))
    # Laplace: −2 log p(y | C) = 2·loss + |β|²/C + log det(C·XᵀWX + I) − log C, the last for the intercept.
    surprise = 2 * log_losses(logits, labels).sum(axis=1) + (coefficients[:, :-1] ** 2).sum(axis=1) / inverse
    surprise += np.linalg.slogdet(curvature)[1] - np.log(inverse) + steps**2
    return np.average(coefficients, axis=0, weights=np.exp((surprise.min() - surprise) / 2))


def matching_intercept(logits: Array, prior: float) -> float:
    """What to add to the logits for their mean risk to have the prior log-odds."""
    from scipy.optimize import brentq
    from scipy.special import expit

    reach = np.abs(logits - prior).max() + 1
    return brentq(lambda shift: sigmoid(logits + shift).mean() - expit(prior), -reach, reach)


def _penalty(matrix: Array) -> Array:
    return np.append(np.ones(matrix.shape[1] - 1), 1e-6)


def _curvature(matrix: Array, columns: Array, spreads: Array) -> Array:
    return (columns * spreads[:, None]) @ matrix + np.diag(_penalty(matrix))
