"""What a choice of channels costs, judged from sensing alone."""

import numpy as np

from cardiopipe.bodynet.csma import SLOT_MS
from cardiopipe.bodynet.spectrum import Sensing
from cardiopipe.core.bodynet import BodyNetwork
from cardiopipe.core.records import Array

# The mean of a backoff drawn from 1 to 4, and the least idle share that a delay is reckoned with.
MEAN_BACKOFF, LEAST_IDLE = 2.5, 0.05


class Objective:
    """A choice gives each hub a place among `candidates`: the channels that were mostly idle."""

    def __init__(self, sensing: Sensing, frame_errors: Array, network: BodyNetwork) -> None:
        idle = np.flatnonzero(sensing.busy < network.busy_limit)
        candidates = idle if len(idle) else sensing.busy.argmin(axis=0, keepdims=True)
        costs = _costs(sensing, frame_errors, network)[:, candidates]
        # From the best on average to the worst, so that a sampler's small step leads to a like channel.
        order = np.argsort(costs[..., 0].mean(axis=0), kind="stable")
        self.candidates: Array = candidates[order]
        # Hubs × candidates × other hubs on the same channel.
        self.costs: Array = costs[:, order]
        self.hubs = network.hubs

    def __call__(self, choices: Array) -> Array:
        """The mean cost over the hubs, which are the last dimension."""
        others = (choices[..., None] == choices[..., None, :]).sum(axis=-1) - 1
        return self.costs[np.arange(self.hubs), choices, others].mean(axis=-1)


def _costs(sensing: Sensing, frame_errors: Array, network: BodyNetwork) -> Array:
    idle, others, weights = 1 - sensing.busy[:, None], np.arange(network.hubs), network.weights
    failure = 1 - idle * (1 - frame_errors[..., None]) * network.sharing**others
    # Attempt k + 1 is made if the first k failed. The sum is (1 − failureᴬ) / success, without its 0/0.
    attempts = sum(failure**made for made in range(network.attempts))
    delay = attempts * (
        MEAN_BACKOFF * SLOT_MS / np.maximum(idle, LEAST_IDLE) + (others + 1) * network.frame_ms
    )
    return (
        weights.loss * failure**network.attempts
        + weights.attempts * (attempts - 1) / max(1, network.attempts - 1)
        + weights.delay * np.minimum(1, delay / network.slow_ms)
        + weights.instability * sensing.instability[:, None]
    )
