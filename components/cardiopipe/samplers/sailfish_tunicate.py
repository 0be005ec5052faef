"""The sailfish-tunicate hybrid. It was published without equations, so this is a reconstruction."""

from cardiopipe.samplers.adapter import SwarmSampler
from cardiopipe.samplers.sailfish import Sailfish
from cardiopipe.samplers.swarm import Move
from cardiopipe.samplers.tunicate import jet, social_force


class SailfishTunicate(Sailfish):
    """The sailfish optimizer, in which half of the moves are a tunicate's jet instead."""

    name = "sailfish-tunicate"

    def wave(self) -> list[Move]:
        self.force = social_force(self)
        return super().wave()

    def move(self, agent: int) -> Move:
        return Move(agent, jet(self, agent, self.force)) if self.r() < 0.5 else super().move(agent)


class SailfishTunicateSampler(SwarmSampler):
    """The sailfish-tunicate hybrid as an Optuna sampler."""

    optimizer = SailfishTunicate
