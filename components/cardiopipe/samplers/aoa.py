"""The arithmetic optimization algorithm (Abualigah et al., 2021)."""

import numpy as np

from cardiopipe.samplers.adapter import SwarmSampler
from cardiopipe.samplers.swarm import LOW, WIDTH, Move, Swarm

ALPHA, MU = 5, 0.499


class Arithmetic(Swarm):
    """Each coordinate of the best point is divided or multiplied (exploring), or added to (exploiting)."""

    name = "aoa"

    def move(self, agent: int) -> Move:
        o = self.origin()
        b = self.best - o
        moa = 0.2 + 0.8 * self.tau
        mop = 1 - self.tau ** (1 / ALPHA)
        # The published w = μW + lb is almost zero in a box centred on zero.
        w = MU if self.unbiased else MU * WIDTH + LOW
        step = MU * WIDTH * self.rs() if self.unbiased else w

        explore = self.rs() > moa
        scaled = np.where(self.rs() < 0.5, b * w / (mop + 1e-12), b * w * mop)
        shifted = b + self.signs() * mop * step
        return Move(agent, o + np.where(explore, scaled, shifted), "better")


class AOASampler(SwarmSampler):
    """The arithmetic optimization algorithm as an Optuna sampler."""

    optimizer = Arithmetic
