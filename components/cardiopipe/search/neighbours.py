"""Scores a feature mask by the five nearest neighbours, on rows that no earlier step learned from."""

import numpy as np

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.records import Array
from cardiopipe.features.inputs import Design
from cardiopipe.search.selection import MaskScorer

NEIGHBOURS = 5
MOST_KNOWN, MOST_JUDGED = 2000, 600


class NeighbourScorer(MaskScorer):
    def __init__(self, known: Cohort, judged: Cohort, design: Design, error: str) -> None:
        self.known = design.matrix(known.values[:MOST_KNOWN]).astype(np.float32)
        self.judged = design.matrix(judged.values[:MOST_JUDGED]).astype(np.float32)
        self.votes, self.labels = known.labels[:MOST_KNOWN], judged.labels[:MOST_JUDGED].astype(float)
        self.owners, self.measure, self.errors = design.owners, error, {}

    def error(self, mask: Array) -> float:
        key = tuple(mask.tolist())
        if key not in self.errors:
            columns = np.isin(self.owners, np.flatnonzero(mask))
            known, judged = self.known[:, columns], self.judged[:, columns]
            # The squared distance, less the judged row's own length, which does not change the order.
            distances = (known * known).sum(axis=1) - 2 * judged @ known.T
            count = min(NEIGHBOURS, len(known))
            risk = self.votes[np.argpartition(distances, count - 1)[:, :count]].mean(axis=1)
            self.errors[key] = self._measured(risk)
        return self.errors[key]

    def _measured(self, risk: Array) -> float:
        if self.measure == "brier":
            return float(((risk - self.labels) ** 2).mean() / max(4 * self.labels.var(), 1e-9))
        missed = (risk > self.votes.mean()) != self.labels
        return float(np.mean([missed[self.labels == label].mean() for label in np.unique(self.labels)]))
