"""The grey wolf optimizer (Mirjalili et al., 2014)."""

import math

import numpy as np

from cardiopipe.samplers.adapter import SwarmSampler
from cardiopipe.samplers.swarm import Move, Swarm, Vector


class GreyWolf(Swarm):
    """Each wolf moves to the mean of three points, one near each of the three best found so far."""

    name = "gwo"

    def start(self) -> None:
        self.leaders: list[tuple[float, Vector]] = []

    def move(self, agent: int) -> Move:
        o = self.origin()
        x = self.positions[agent] - o
        leaders = np.array([position for _, position in self.leaders]) - o
        a = 2 * (1 - self.tau)
        r1, r2 = self.rng.random(leaders.shape), self.rng.random(leaders.shape)
        return Move(agent, o + (leaders - a * (2 * r1 - 1) * np.abs(2 * r2 * leaders - x)).mean(axis=0))

    def observe(self, move: Move, value: float, accepted: bool) -> None:
        if value < math.inf:
            self.leaders = sorted([*self.leaders, (value, move.position)], key=lambda found: found[0])[:3]


class GWOSampler(SwarmSampler):
    """The grey wolf optimizer as an Optuna sampler."""

    optimizer = GreyWolf
