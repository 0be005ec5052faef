"""Tells an image that is unlike the training scans, by its embedding's Mahalanobis distance from theirs."""

from typing import Self

import numpy as np

from cardiopipe.core.records import Array, Record

# The share of the mean variance that is added in every direction. A few hundred frames leave most empty.
RIDGE = 0.1
# A frame is unlike the others beyond both of these multiples: of the median distance of unseen patients'
# frames, and of the distance that holds all but one in a thousand known frames. Real scans have a long tail.
# Against CAMUS, another scanner's heart lies at about 3.3 medians, and a lymph node at 5.3.
OF_USUAL, OF_FARTHEST = 3.6, 1.6


class Novelty(Record):
    centre: Array
    whitening: Array
    limit: float

    @classmethod
    def fit(cls, training: Array, unseen: Array) -> Self:
        """Both are … × features."""
        frames = training.reshape(-1, training.shape[-1]).astype(float)
        variances, axes = np.linalg.eigh(np.cov(frames, rowvar=False))
        whitening = axes / np.sqrt(variances + RIDGE * variances.mean() + 1e-12)
        raw = cls(centre=frames.mean(axis=0), whitening=whitening.astype(np.float32), limit=np.inf)
        farthest = np.quantile(np.append(raw.distances(frames), raw.distances(unseen)), 0.999)
        limit = max(OF_USUAL * np.median(raw.distances(unseen)), OF_FARTHEST * farthest)
        return raw.model_copy(update={"limit": float(limit)})

    def distances(self, embeddings: Array) -> Array:
        return np.linalg.norm((embeddings - self.centre) @ self.whitening, axis=-1)

    def unlike(self, embeddings: Array) -> Array:
        return self.distances(embeddings) > self.limit
