"""Each feature's part in a patient's risk: Shapley values against a typical training patient.

They are estimated from orders of the features (Štrumbelj and Kononenko, 2014), which needs nothing of the
model but its risks. In any one order the parts add up to the patient's risk less the typical patient's.
"""

from collections.abc import Callable, Sequence

import numpy as np

from cardiopipe.core.records import Array

# Each is also walked backwards, which makes the values exact for interactions between two features.
ORDERS = 8
CELLS_AT_ONCE = 2**20
MAIN_FEATURES = 3
LEAST_PART = 0.005


def contributions(risk: Callable[[Array], Array], values: Array, typical: Array) -> Array:
    """Rows × features. Every row gets the same orders, so its parts do not depend on the other rows."""
    count = values.shape[1]
    rng = np.random.default_rng(0)
    forwards = np.array([rng.permutation(count) for _ in range(ORDERS)])
    parts = np.zeros(values.shape)
    step = max(1, CELLS_AT_ONCE // (count * (count + 1)))
    for turns in (*forwards, *(count - 1 - forwards)):
        # At step k of the walk, the features whose turn is before k are the patient's own.
        own = turns < np.arange(count + 1)[:, None]
        for start in range(0, len(values), step):
            walks = np.where(own, values[start : start + step, None], typical)
            risks = risk(walks.reshape(-1, count)).reshape(-1, count + 1)
            parts[start : start + step] += np.diff(risks, axis=1)[:, turns]
    return parts / (2 * ORDERS)


def main_parts(names: Sequence[str], parts: Array) -> dict[str, float]:
    """One row's largest parts, largest first."""
    largest = np.argsort(-np.abs(parts), kind="stable")[:MAIN_FEATURES]
    return {names[i]: float(parts[i]) for i in largest if abs(parts[i]) >= LEAST_PART}


def in_words(names: Sequence[str], parts: Array, values: Array) -> str:
    """A gap has a part too, since the model does not take it for the typical value."""
    labels = [
        f"{name} (no value)" if gap else name for name, gap in zip(names, np.isnan(values), strict=True)
    ]
    return "; ".join(f"{label} {part:+.2f}" for label, part in main_parts(labels, parts).items())
