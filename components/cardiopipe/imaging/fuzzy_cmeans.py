"""Fuzzy C-means (Bezdek, 1981) of grey levels.

Pixels of one level have the same memberships, so the sums run over 256 levels, weighted by their counts.
"""

import numpy as np

from cardiopipe.core.records import Array, Record


class Segments(Record):
    # From dark to bright, in [0, 1].
    centres: Array
    # float32, 256 × clusters. `memberships.take(levels, axis=0)` gives every pixel's.
    memberships: Array


def fuzzy_cmeans(
    levels: Array, clusters: int = 3, fuzziness: float = 2.0, tolerance: float = 1e-8, iterations: int = 300
) -> Segments:
    """Minimises J = Σᵢ Σⱼ uᵢⱼᵐ (xᵢ − vⱼ)² over uint8 levels, until J falls by less than `tolerance` of it."""
    shares = np.bincount(levels.ravel(), minlength=256) / levels.size
    greys = np.arange(256) / 255
    average = shares @ greys
    # Random memberships would start every centre at the mean. Here they start around it, with no chance.
    centres = average + np.sqrt(shares @ (greys - average) ** 2) * np.linspace(-1, 1, clusters)
    previous = np.inf
    for _ in range(iterations):
        memberships, squares = _memberships(greys, centres, fuzziness)
        weights = memberships**fuzziness * shares
        centres = weights @ greys / weights.sum(axis=1)
        objective = float(np.vdot(weights, squares))
        if previous - objective <= tolerance * objective:
            break
        previous = objective
    centres = np.sort(centres.clip(0, 1))
    table = _memberships(greys, centres, fuzziness)[0].T
    return Segments(centres=centres, memberships=np.ascontiguousarray(table, np.float32))


def _memberships(greys: Array, centres: Array, fuzziness: float) -> tuple[Array, Array]:
    """uᵢⱼ = 1 / Σₖ (|xᵢ − vⱼ| / |xᵢ − vₖ|)^(2/(m−1)), and the squared distances: clusters × levels."""
    # The floor gives a level at a centre all of its membership, shared where centres coincide.
    squares = np.maximum((greys - centres[:, None]) ** 2, 1e-20)
    nearness = (squares.min(axis=0) / squares) ** (1 / (fuzziness - 1))
    return nearness / nearness.sum(axis=0), squares
