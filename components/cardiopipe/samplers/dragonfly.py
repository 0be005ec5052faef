"""The dragonfly algorithm (Mirjalili, 2016)."""

import math

import numpy as np

from cardiopipe.samplers.adapter import SwarmSampler
from cardiopipe.samplers.swarm import WIDTH, Move, Swarm

TOP_SPEED = WIDTH / 10


class Dragonfly(Swarm):
    """Velocities follow separation, alignment and cohesion, the best point (food) and the worst (enemy)."""

    name = "dragonfly"

    def start(self) -> None:
        self.velocities = TOP_SPEED * (2 * self.rng.random(self.positions.shape) - 1)
        self.worst, self.worst_value = np.zeros(self.dimension), -math.inf

    def wave(self) -> list[Move]:
        k = self.enemy_weight = max(0.0, 0.1 - 0.2 * self.tau)
        self.weights = 2 * k * self.r(), 2 * k * self.r(), 2 * k * self.r(), 2 * self.r()
        self.last_velocities = self.velocities.copy()
        return super().wave()

    def move(self, agent: int) -> Move:
        o = self.origin()
        swarm = self.positions - o
        x, b, enemy, v = swarm[agent], self.best - o, self.worst - o, self.last_velocities[agent]
        radius = WIDTH * (0.25 + 2 * self.tau)
        inertia = 0.9 - 0.5 * self.tau

        near = np.abs(swarm - x).max(axis=1) <= radius
        near[agent] = False
        in_company = near.sum() >= 2
        separation = -(swarm[near] - x).sum(axis=0) if in_company else 0.0
        alignment = self.last_velocities[near].mean(axis=0) if in_company else v
        cohesion = swarm[near].mean(axis=0) - x if in_company else 0.0

        if np.abs(b - x).max() <= radius:
            s, a, c, food = self.weights
            flight = enemy + x if np.abs(enemy - x).max() <= radius else 0.0
            v = inertia * v + s * separation + a * alignment + c * cohesion
            v += food * (b - x) + self.enemy_weight * flight
        elif in_company:
            v = inertia * v + self.rs() * alignment + self.rs() * cohesion + self.rs() * separation
        else:
            self.velocities[agent] = 0
            return Move(agent, o + x + 0.01 * self.levy() * x)
        self.velocities[agent] = v.clip(-TOP_SPEED, TOP_SPEED)
        return Move(agent, o + x + self.velocities[agent])

    def observe(self, move: Move, value: float, accepted: bool) -> None:
        if self.worst_value < value < math.inf:
            self.worst, self.worst_value = move.position, value


class DragonflySampler(SwarmSampler):
    """The dragonfly algorithm as an Optuna sampler."""

    optimizer = Dragonfly
