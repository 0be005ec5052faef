"""Ways to give each hub a channel: a sampler, a local search after it, and the Hungarian reference."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from optuna.distributions import BaseDistribution, IntDistribution
from scipy.optimize import linear_sum_assignment

from cardiopipe.bodynet.objective import Objective
from cardiopipe.core.recipe import ChannelSearch
from cardiopipe.core.records import Array
from cardiopipe.search.rounds import Search


class Found(NamedTuple):
    choice: Array
    # The objective of each choice that was tried, in order.
    values: Array


def search_channels(objective: Objective, settings: ChannelSearch, seed: int) -> Found:
    if len(objective.candidates) == 1:
        only = np.zeros(objective.hubs, dtype=int)
        return Found(only, objective(only[None]))
    places = IntDistribution(0, len(objective.candidates) - 1)
    space: dict[str, BaseDistribution] = {f"hub{hub}": places for hub in range(objective.hubs)}
    search, tried = Search(settings, space, settings.evaluations, seed), []
    while trials := search.ask():
        for trial in trials:
            proposed = trial.params
            tried.append(np.array([proposed[name] for name in space]))
            search.tell(trial, float(objective(tried[-1])))
    values = objective(np.array(tried))
    return Found(tried[values.argmin()], values)


def refine(objective: Objective, choice: Array) -> tuple[Array, int]:
    """Makes the best move or swap until none gains. Also returns the number of choices that it tried."""
    tried = 0
    while True:
        near = _neighbours(choice, len(objective.candidates))
        values = objective(near)
        tried += len(near)
        if values.min() >= objective(choice) - 1e-12:
            return choice, tried
        choice = near[values.argmin()]


def _neighbours(choice: Array, candidates: int) -> Array:
    hubs = len(choice)
    moves = np.where(np.eye(hubs, dtype=bool)[:, None], np.arange(candidates)[:, None], choice)
    swaps = np.tile(choice, (hubs * (hubs - 1) // 2, 1))
    for swap, (first, second) in zip(swaps, combinations(range(hubs), 2), strict=True):
        swap[first], swap[second] = choice[second], choice[first]
    return np.vstack([moves.reshape(-1, hubs), swaps])


def best_unshared(objective: Objective) -> Array:
    """The Hungarian assignment. With fewer candidates than hubs, each takes as few hubs as it can."""
    count = len(objective.candidates)
    each = -(-objective.hubs // count)
    return linear_sum_assignment(np.hstack([objective.costs[..., i] for i in range(each)]))[1] % count
