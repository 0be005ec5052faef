"""The dingo optimization algorithm (Peraza-Vázquez et al., 2021)."""

import math

import numpy as np

from cardiopipe.samplers.adapter import SwarmSampler
from cardiopipe.samplers.swarm import Move, Swarm, Vector

HUNT, GROUP_ATTACK, LOW_SURVIVAL = 0.5, 0.7, 0.3


class Dingo(Swarm):
    """Dingoes attack in groups, chase or scavenge; the weakest are replaced near the best point."""

    name = "dox"

    def start(self) -> None:
        self.beta1, self.beta2 = 4 * self.r() - 2, 2 * self.r() - 1
        self.attackers = round(2 + (self.population / 2 - 2) * self.r())

    def betas(self) -> tuple[float, float]:
        """β₁ and β₂, which are drawn once for the whole run."""
        return self.beta1, self.beta2

    def scored(self) -> Vector:
        """The values of the dingoes that have one."""
        return self.values[np.isfinite(self.values)]

    def survival(self, agent: int) -> float:
        if self.values[agent] == math.inf:
            return 0.0
        values = self.scored()
        best, worst = values.min(), values.max()
        return (worst - self.values[agent]) / (worst - best) if worst > best else 1.0

    def move(self, agent: int) -> Move:
        o = self.origin()
        x, b = self.positions[agent] - o, self.best - o
        pack = self.positions[self.rng.permutation(self.population)[: self.attackers]] - o
        beta1, beta2 = self.betas()

        if self.survival(agent) <= LOW_SURVIVAL:
            new = b + (pack[0] + self.sign() * pack[1]) / 2
        elif self.r() >= HUNT:
            new = (math.exp(beta2) * pack[0] + self.sign() * x) / 2
        elif self.r() < GROUP_ATTACK:
            # −b mirrors the best point through the origin, as the authors' code does.
            new = beta1 * (pack.mean(axis=0) - x) - b
        else:
            new = b + beta1 * math.exp(beta2) * (pack[0] - x)
        return Move(agent, o + new, "no worse")


class DOXSampler(SwarmSampler):
    """The dingo optimization algorithm as an Optuna sampler."""

    optimizer = Dingo
