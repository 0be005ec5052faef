"""The optimizers by themselves, through ask and tell."""

import numpy as np
import pytest

from cardiopipe.core.errors import UserError
from cardiopipe.samplers.catalog import SWARM_SAMPLERS
from cardiopipe.samplers.gwo import GreyWolf
from cardiopipe.samplers.schedule import Schedule
from cardiopipe.samplers.swarm import Move

every_optimizer = pytest.mark.parametrize(
    "optimizer", [sampler.optimizer for sampler in SWARM_SAMPLERS.values()], ids=list(SWARM_SAMPLERS)
)


@every_optimizer
@pytest.mark.parametrize("mode", ["unbiased", "faithful"])
def test_points_stay_in_the_box_and_the_best_is_kept(optimizer, mode):
    lower, upper = [0, -500, 3], [1e-3, 20, 3]
    swarm = optimizer(lower, upper, seed=1, budget=100, mode=mode)
    points = []
    while len(points) < 200:
        wave = swarm.ask()
        swarm.tell(wave.sum(axis=1))
        points += wave.tolist()
    assert (np.clip(points, lower, upper) == points).all()
    assert swarm.best_value == np.sum(points, axis=1).min() == swarm.best_point.sum()


@every_optimizer
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mode", ["unbiased", "faithful"])
@pytest.mark.parametrize("population", [4, 25])
def test_extreme_values_never_spoil_a_point(optimizer, mode, population):
    rng = np.random.default_rng(0)
    swarm = optimizer([0, 0], [1, 1], seed=0, population=population, mode=mode)
    for values in [[np.nan]] * 2 + [[np.nan] * 9 + [0]] * 5 + [[np.nan, np.inf, -np.inf, 1e308, 0, 1]] * 30:
        wave = swarm.ask()
        assert ((wave >= 0) & (wave <= 1)).all()
        swarm.tell(rng.choice(values, len(wave)))


@every_optimizer
def test_feature_masks_come_closer_than_random_ones(optimizer):
    found, by_chance = [], []
    for seed in range(8):
        rng = np.random.default_rng([seed, 1])
        weights, wanted = rng.exponential(size=14), rng.random(14) < 0.5
        swarm = optimizer([-10] * 14, [10] * 14, seed=seed, budget=260)
        while swarm.spent < 260:
            swarm.tell(((swarm.ask() > 0) != wanted) @ weights)
        found.append(swarm.best_value)
        by_chance.append((((rng.random((260, 14)) < 0.5) != wanted) @ weights).min())
    assert np.mean(found) < np.mean(by_chance)


@pytest.mark.parametrize(("accept", "taken"), [("always", [0, 1, 2]), ("no worse", [0, 1]), ("better", [0])])
def test_which_results_an_agent_accepts(accept, taken):
    swarm = GreyWolf([0], [1], population=4)
    swarm.values[:] = 1
    for agent, value in enumerate([0, 1, 2, np.nan]):
        swarm.record(Move(agent, np.ones(1), accept), value)
    assert np.flatnonzero(swarm.positions).tolist() == taken


def test_asking_twice_gives_the_same_wave():
    swarm = GreyWolf([0], [1])
    assert (swarm.ask() == swarm.ask()).all()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: GreyWolf([0, 0], [1]), "one finite bound per coordinate"),
        (lambda: GreyWolf([1], [0]), "lower first"),
        (lambda: GreyWolf([0], [np.inf]), "finite"),
        (lambda: GreyWolf([], []), "per coordinate"),
        (lambda: GreyWolf([0], [1]).tell([1.0]), "each of the 0 points from ask"),
        (lambda: GreyWolf([0], [1]).best_point, "no best point yet"),
    ],
)
def test_misuse_is_explained(mistake, message):
    with pytest.raises(UserError, match=message):
        mistake()


def taus(schedule, waves):
    for number, results in enumerate(waves, start=1):
        for improved in results:
            schedule.record(improved)
        yield schedule.next_wave(10 * number)


def test_only_a_fruitless_wave_narrows_the_search():
    waves = [[False, True], [False, False], [], [True], [False]]
    assert list(taus(Schedule(None, published=False), waves)) == pytest.approx([0, 0.07, 0.07, 0.07, 0.1351])


def test_a_search_that_has_frozen_widens_again():
    history = list(taus(Schedule(None, published=False), [[False]] * 100))
    assert history[history.index(0) - 1] == max(history) > 0.99


@pytest.mark.parametrize(("published", "expected"), [(True, [1 / 3, 2 / 3]), (False, [1 / 81, 16 / 81])])
def test_a_budget_narrows_the_search_until_it_is_spent(published, expected):
    assert list(taus(Schedule(30, published=published), [[True]] * 4)) == pytest.approx([*expected, 0, 0])
