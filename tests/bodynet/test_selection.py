from itertools import permutations

import numpy as np
import pytest

from cardiopipe.bodynet.objective import Objective
from cardiopipe.bodynet.selection import best_unshared
from cardiopipe.bodynet.simulation import Radio
from cardiopipe.bodynet.spectrum import Sensing
from cardiopipe.core.recipe import SAMPLER_NAMES
from tests.bodynet.support import settings


def test_the_objective_follows_its_equations():
    busy, instability, errors = np.array([0.1, 0.7, 0.3]), np.array([0.2, 0.9, 0.5]), np.full((3, 3), 0.05)
    objective = Objective(Sensing(busy, instability), errors, settings(hubs=3, channels=3))

    def cost(channel, hubs):
        success = (1 - busy[channel]) * 0.95 * 0.6 ** (hubs - 1)
        delivery = 1 - (1 - success) ** 4
        attempts = delivery / success
        delay = attempts * (2.5 * 0.145 / (1 - busy[channel]) + hubs * (0.357 + 376 / 485.7))
        return 0.4 * (1 - delivery) + 0.2 * ((attempts - 1) / 3 + min(1, delay / 20) + instability[channel])

    assert objective.candidates.tolist() == [0, 2]
    assert objective(np.array([0, 1, 0])) == pytest.approx((2 * cost(0, 2) + cost(2, 1)) / 3)


def test_the_reference_is_the_best_unshared_choice():
    objective = Radio.plan(settings(hubs=4, channels=7, busy_limit=1), 0).objective
    every = np.array(list(permutations(range(len(objective.candidates)), 4)))
    assert objective(best_unshared(objective)) == pytest.approx(objective(every).min())


def test_too_few_channels_are_shared_evenly():
    objective = Radio.plan(settings(channels=4, occupancy=0.1), 0).objective
    assert np.bincount(best_unshared(objective)).tolist() == [2, 2, 2, 2]


def test_selected_channels_beat_random_ones_and_come_near_the_reference():
    network = settings()
    found = [Radio.plan(network, seed).objectives() for seed in range(20)]
    assert all(each["selected"] <= each["sampler"] < each["random"] for each in found)
    assert np.median([each["selected"] / each["assignment"] for each in found]) < 1.02


def test_every_sampler_selects_at_equal_evaluations():
    radio = Radio.plan(settings(selection={"evaluations": 25, "refine": False, "compare": SAMPLER_NAMES}), 0)
    assert {name: len(best) for name, best in radio.convergence.items()} == dict.fromkeys(SAMPLER_NAMES, 25)
    assert radio.objectives()["selected"] == radio.convergence["hho"][-1]
