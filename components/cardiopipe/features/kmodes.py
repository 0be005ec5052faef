"""K-modes (Huang 1998) on distinct rows with weights. The cost is the count of mismatched cells."""

import numpy as np

from cardiopipe.core.records import Array

MOST_ITERATIONS = 100
# For each cluster.
POLISH_PASSES = 12
# Centres are modes, which a sample of this size fixes as well as more rows would.
MOST_ROWS, MOST_CELLS = 100_000, 1_500_000


def fit_kmodes(codes: Array, clusters: int, restarts: int, rng: np.random.Generator) -> Array:
    """The cheapest centres of all restarts, largest cluster first. `codes` are whole numbers from 0."""
    if len(codes) > (most := min(MOST_ROWS, MOST_CELLS // codes.shape[1])):
        codes = codes[rng.choice(len(codes), most, replace=False)]
    table = _Table(*_distinct(codes))
    starts = (table.spread_centres(min(clusters, len(table.rows)), rng) for _ in range(restarts))
    runs = [table.polish(table.descend(centres)) for centres in starts]
    _, centres = min(runs, key=lambda run: run[0])
    sizes = np.bincount(assign(table.rows, centres), table.weights, len(centres))
    return centres[np.argsort(-sizes, kind="stable")]


def assign(codes: Array, centres: Array) -> Array:
    return _nearest(mismatches(codes, centres))


def mismatches(codes: Array, centres: Array) -> Array:
    """Centres × rows."""
    counts = np.zeros((len(centres), len(codes)), dtype=np.int16)
    for cells, modes in zip(np.ascontiguousarray(codes.T), centres.T, strict=True):
        counts += cells != modes[:, None]
    return counts


def _nearest(distances: Array) -> Array:
    """`argmin(axis=0)`, which goes row by row, and takes several times as long as `min`."""
    bits = len(distances).bit_length()
    ranked = distances.astype(np.int32)
    ranked <<= bits
    ranked += np.arange(len(distances), dtype=np.int32)[:, None]
    return (ranked.min(axis=0) & (2**bits - 1)).astype(np.intp)


def _distinct(codes: Array) -> tuple[Array, Array]:
    """The distinct rows in order, and their counts. Each row becomes one number, which sorts far faster."""
    numbers, bound = np.zeros(len(codes), np.int64), 1
    for cells in np.ascontiguousarray(codes.T):
        levels = int(cells.max()) + 1
        if bound * levels >= 2**63:
            numbers, bound = np.unique(numbers, return_inverse=True)[1], len(codes)
        numbers *= levels
        numbers += cells
        bound *= levels
    order = numbers.argsort()
    starts = np.flatnonzero(np.diff(numbers[order], prepend=-1))
    return codes[order[starts]], np.diff(starts, append=len(codes))


class _Table:
    def __init__(self, rows: Array, weights: Array) -> None:
        self.rows, self.weights = np.asfortranarray(rows), weights.astype(float)
        self.levels = int(rows.max()) + 1
        self.cells = rows + self.levels * np.arange(rows.shape[1])
        self.cell_weights = np.repeat(self.weights, rows.shape[1])

    def spread_centres(self, clusters: int, rng: np.random.Generator) -> Array:
        """Greedy k-means++ seeding: of a few rows drawn by their cost, each centre is the most useful."""
        nearest = np.full(len(self.rows), self.rows.shape[1])
        centres = []
        for _ in range(clusters):
            cost = np.cumsum(nearest * self.weights)
            drawn = self.rows[np.searchsorted(cost, rng.random(16) * cost[-1], side="right")]
            outcomes = np.minimum(mismatches(self.rows, drawn), nearest)
            best = (outcomes @ self.weights).argmin()
            nearest = outcomes[best]
            centres.append(drawn[best])
        return np.array(centres)

    def descend(self, centres: Array) -> Array:
        """Assigns rows and moves each centre to its columns' modes, for as long as the cost falls."""
        clusters, columns = centres.shape
        best = (np.inf, centres)
        for _ in range(MOST_ITERATIONS):
            distances = mismatches(self.rows, centres)
            cost = float(distances.min(axis=0) @ self.weights)
            if cost >= best[0]:
                break
            best = (cost, centres)
            slots = self.cells + _nearest(distances)[:, None] * (columns * self.levels)
            counts = np.bincount(slots.ravel(), self.cell_weights, clusters * columns * self.levels)
            counts = counts.reshape(clusters, columns, self.levels)
            centres = np.where(counts.any(axis=2), counts.argmax(axis=2), centres).astype(centres.dtype)
        return best[1]

    def polish(self, centres: Array) -> tuple[float, Array]:
        """Changes one cell at a time while that lowers the cost, counting the rows that would change sides.

        Many rows are equally near two centres. `descend` gives each to one of them, and so stops short.
        """
        clusters, columns = centres.shape
        distances = np.vstack(
            [mismatches(self.rows, centres), np.full(len(self.rows), columns + 1, np.int16)]
        )
        settled = cluster = 0
        # A wide table has a trifling gain in almost every cell, and each costs a pass over the rows.
        for _ in range(POLISH_PASSES * clusters):
            if settled == clusters:
                break
            lead = np.delete(distances, cluster, axis=0).min(axis=0) - distances[cluster]
            near = np.flatnonzero(lead >= 0)
            weights = self.weights[near]
            won = np.bincount(self.cells[near].ravel(), np.repeat(weights, columns), columns * self.levels)
            kept = self.rows[near] == centres[cluster]
            gains = won.reshape(columns, -1) - ((weights * (lead[near] > 0)) @ kept)[:, None]
            gains[np.arange(columns), centres[cluster]] = 0
            if gains.max() > 0:
                column, level = divmod(int(gains.argmax()), self.levels)
                centres[cluster, column] = level
                distances[cluster], settled = mismatches(self.rows, centres[[cluster]])[0], 0
            else:
                settled, cluster = settled + 1, (cluster + 1) % clusters
        return float(distances.min(axis=0) @ self.weights), centres
