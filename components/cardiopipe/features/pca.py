"""Principal components, scaled to unit variance."""

from typing import Self

import numpy as np

from cardiopipe.core.records import Array, Record


class Basis(Record):
    mean: Array
    axes: Array

    @classmethod
    def fit(cls, mean: Array, covariance: Array, components: int | float) -> Self:
        """From moments and not rows, so that one pass over the rows serves every choice of columns."""
        variances, axes = np.linalg.eigh(covariance)
        variances, axes = variances[::-1], axes[:, ::-1]
        if isinstance(components, float):
            components = int(np.searchsorted(np.cumsum(variances), components * variances.sum())) + 1
        # Directions with no variance would be rounding noise, scaled up.
        count = max(1, min(components, int((variances > 1e-9).sum())))
        axes = axes[:, :count] / np.sqrt(np.maximum(variances[:count], 1e-9))
        signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(count)])
        return cls(mean=mean, axes=axes * signs)

    def project(self, matrix: Array) -> Array:
        return (matrix - self.mean) @ self.axes
