"""The sailfish optimizer (Shadravan et al., 2019)."""

import math

import numpy as np

from cardiopipe.samplers.adapter import SwarmSampler
from cardiopipe.samplers.swarm import Move, Swarm

# PD, the sardines' share of the population.
PREY_DENSITY = 0.7


class Sailfish(Swarm):
    """The first agents are sailfish. They hunt the rest, sardines, and take the place of a better one."""

    name = "sailfish"

    def start(self) -> None:
        self.hunters = self.population - round(PREY_DENSITY * self.population)
        self.best_sardine, self.best_sardine_value = self.best, math.inf

    def attack_power(self) -> float:
        return 4 * (1 - (self.tau if self.unbiased else 0.002 * self.waves))

    def moving(self, count: int) -> list[int]:
        """Which of `count` sardines or coordinates move: all, or the share AP once that is under half."""
        power = self.attack_power()
        if power >= 0.5:
            return list(range(count))
        return self.rng.permutation(count)[: max(1, int(power * count))].tolist()

    def wave(self) -> list[Move]:
        weakest = int(self.values[: self.hunters].argmax())
        prey = self.hunters + int(self.values[self.hunters :].argmin())
        caught = self.values[prey] < self.values[weakest]
        if caught:
            self.positions[weakest], self.values[weakest] = self.positions[prey], self.values[prey]
            self.values[prey] = math.inf

        sardines = [self.hunters + index for index in self.moving(self.population - self.hunters)]
        moves = [self.move(fish) for fish in [*range(self.hunters), *sardines] if not caught or fish != prey]
        # The new sardine takes the caught one's turn, so that it needs no wave of its own.
        return [*moves, Move(prey, self.anywhere())] if caught else moves

    def move(self, agent: int) -> Move:
        o = self.origin()
        x, b = self.positions[agent] - o, self.best - o
        if agent < self.hunters:
            z = self.best_sardine - o if self.best_sardine_value < math.inf else b
            return Move(agent, o + b - (2 * self.r() - 1) * PREY_DENSITY * (self.r() * (b + z) / 2 - x))

        # As published, AP pushes every coordinate the same way.
        push = self.attack_power() * (self.signs() if self.unbiased else 1.0)
        fled = o + self.r() * (b - x + push)
        position, coordinates = np.array(self.positions[agent]), self.moving(self.dimension)
        position[coordinates] = fled[coordinates]
        return Move(agent, position)

    def observe(self, move: Move, value: float, accepted: bool) -> None:
        if move.agent >= self.hunters and value < self.best_sardine_value:
            self.best_sardine, self.best_sardine_value = move.position, value


class SailfishSampler(SwarmSampler):
    """The sailfish optimizer as an Optuna sampler."""

    optimizer = Sailfish
