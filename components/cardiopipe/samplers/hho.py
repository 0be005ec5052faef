"""Harris hawks optimization (Heidari et al., 2019)."""

from dataclasses import dataclass

import numpy as np

from cardiopipe.samplers.adapter import SwarmSampler
from cardiopipe.samplers.swarm import LOW, WIDTH, Move, Swarm, Vector


@dataclass
class Dive(Move):
    """The first try Y of a rapid dive."""


class HarrisHawks(Swarm):
    """Hawks explore while the prey's energy E is high, and besiege it as E falls."""

    name = "hho"

    def start(self) -> None:
        self.missed_dives: dict[int, Vector] = {}

    def move(self, agent: int) -> Move:
        if agent in self.missed_dives:
            # Z = Y + r·Λ takes the hawk's next turn, so that second tries need no wave of their own.
            return Move(agent, self.missed_dives.pop(agent) + self.rs() * self.levy(), "better")

        o = self.origin()
        x, b, mean = self.positions[agent] - o, self.best - o, self.positions.mean(axis=0) - o
        energy = 2 * (2 * self.r() - 1) * (1 - self.tau)
        jump = 2 * self.r()
        heads = self.r() < 0.5

        if abs(energy) >= 1:
            if heads:
                other = self.positions[self.rng.integers(self.population)] - o
                return Move(agent, o + other - self.r() * np.abs(other - 2 * self.r() * x))
            return Move(agent, o + (b - mean) - self.r() * (LOW + self.r() * WIDTH))

        soft = abs(energy) >= 0.5
        if not heads:
            return Dive(agent, o + b - energy * np.abs(jump * b - (x if soft else mean)), "better")
        if soft:
            return Move(agent, o + (b - x) - energy * np.abs(jump * b - x))
        return Move(agent, o + b - energy * np.abs(b - x))

    def observe(self, move: Move, value: float, accepted: bool) -> None:
        if isinstance(move, Dive) and not accepted:
            self.missed_dives[move.agent] = move.position


class HHOSampler(SwarmSampler):
    """Harris hawks optimization as an Optuna sampler."""

    optimizer = HarrisHawks
