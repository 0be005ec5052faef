"""The tunicate swarm algorithm (Kaur et al., 2020)."""

from itertools import pairwise

import numpy as np

from cardiopipe.samplers.adapter import SwarmSampler
from cardiopipe.samplers.swarm import Move, Swarm, Vector


def social_force(swarm: Swarm) -> int:
    """M, drawn from 1, 2 and 3 once a wave."""
    return 1 + int(swarm.rng.integers(3))


def jet(swarm: Swarm, agent: int, force: int) -> Vector:
    """p = b + ((r + r − 2r)/M)·|b − r·x|."""
    o = swarm.origin()
    x, b = swarm.positions[agent] - o, swarm.best - o
    return o + b + (swarm.rs() + swarm.rs() - 2 * swarm.rs()) / force * np.abs(b - swarm.rs() * x)


class Tunicate(Swarm):
    """Each tunicate jets towards the best point, and ends halfway to the tunicate before it."""

    name = "tunicate"
    # Dividing by M and averaging along the chain both shrink the steps, so they must start wider.
    noise = 1.0

    def wave(self) -> list[Move]:
        self.force = social_force(self)
        moves = super().wave()
        for ahead, behind in pairwise(moves):
            behind.position = (behind.position + ahead.position) / 2
        return moves

    def move(self, agent: int) -> Move:
        return Move(agent, jet(self, agent, self.force))


class TunicateSampler(SwarmSampler):
    """The tunicate swarm algorithm as an Optuna sampler."""

    optimizer = Tunicate
