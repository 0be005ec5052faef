"""The improved dingo optimizer. Its published formula is incomplete, so this is a reconstruction."""

import numpy as np

from cardiopipe.samplers.adapter import SwarmSampler
from cardiopipe.samplers.dox import Dingo


class ImprovedDingo(Dingo):
    """Dingoes whose stride follows the spread of the pack's values."""

    name = "idox"

    def betas(self) -> tuple[float, float]:
        """β₁ = ±2u with u = min(1, α·r/X), and β₂ ~ U(−1, 1), both afresh for each move."""
        values = self.scored()
        best, worst = values.min(), values.max()
        u = self.r()
        if worst > best:
            alpha = (worst - best) / (abs(worst) + abs(best))
            x = np.abs(values - worst).sum() / np.abs(values - best).sum()
            u = min(1.0, alpha * u / x)
        return self.sign() * 2 * u, 2 * self.r() - 1


class IDOXSampler(SwarmSampler):
    """The improved dingo optimizer as an Optuna sampler."""

    optimizer = ImprovedDingo
