"""The stork optimization algorithm (Alomari et al., 2024)."""

import numpy as np

from cardiopipe.samplers.adapter import SwarmSampler
from cardiopipe.samplers.swarm import Move, Swarm


class Stork(Swarm):
    """Waves alternate: storks migrate towards a better stork, then hunt where they are."""

    name = "stork"

    def move(self, agent: int) -> Move:
        o = self.origin()
        x = self.positions[agent] - o
        if self.waves % 2 == 0:
            t = self.waves // 2
            return Move(agent, o + x * (1 + (1 - 2 * self.rs()) / (t + 1)), "better")

        better = np.flatnonzero(self.values < self.values[agent])
        s = self.positions[better[self.rng.integers(better.size)] if better.size else agent] - o
        # The published factor 1 − 2r averages zero, so a stork would not approach s.
        factor = self.rs() if self.unbiased else 1 - 2 * self.rs()
        intensity = np.where(self.rs() < 0.5, 1, 2)
        return Move(agent, o + x + factor * (s - intensity * x), "better")


class StorkSampler(SwarmSampler):
    """The stork optimization algorithm as an Optuna sampler."""

    optimizer = Stork
