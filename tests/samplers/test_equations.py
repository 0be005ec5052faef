"""Every update equation, with scripted random numbers and results worked out on paper."""

import math

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from cardiopipe.samplers.aoa import Arithmetic
from cardiopipe.samplers.catalog import SWARM_SAMPLERS
from cardiopipe.samplers.dox import Dingo
from cardiopipe.samplers.dragonfly import Dragonfly
from cardiopipe.samplers.gwo import GreyWolf
from cardiopipe.samplers.hho import HarrisHawks
from cardiopipe.samplers.idox import ImprovedDingo
from cardiopipe.samplers.sailfish import Sailfish
from cardiopipe.samplers.sailfish_tunicate import SailfishTunicate
from cardiopipe.samplers.stork import Stork
from cardiopipe.samplers.swarm import Move
from cardiopipe.samplers.tunicate import Tunicate

POSITIONS = [[1, 2], [3, -2], [-1, 4], [5, 0]]  # The mean is (2, 1).
VALUES = [2, 1, 3, 5]
BEST = [2, -1]
LOW, HIGH = 0.1, 0.9  # Draws that decide a coin or a sign: heads and +, tails and −.


class Script:
    """Stands in for a NumPy generator, and hands out the given numbers in order."""

    def __init__(self, *numbers):
        self.left = [float(n) for part in numbers for n in np.ravel(part)]

    def random(self, size=None):
        if size is None:
            return self.left.pop(0)
        return np.array([self.left.pop(0) for _ in range(np.prod(size))]).reshape(size)

    standard_normal = random

    def integers(self, high):
        assert self.left[0] < high
        return int(self.random())

    def permutation(self, count):
        order = self.random(count).astype(int)
        assert sorted(order) == list(range(count))
        return order


def posed(optimizer, *, mode="faithful", shift=0, **state):
    swarm = optimizer([-10, -10], [10, 10], seed=0, population=4, mode=mode)
    for agent, (position, value) in enumerate([*zip(POSITIONS, VALUES, strict=True)]):
        swarm.record(Move(agent, np.array(position, dtype=float) + shift), value)
    swarm.best, swarm.best_value = np.array(BEST, dtype=float) + shift, 0.5
    vars(swarm).update({"tau": 0.25, "waves": 1, **state})
    return swarm


def play(swarm, action, *numbers):
    swarm.rng = Script(*numbers)
    result = action()
    assert swarm.rng.left == []
    return result


def moved(swarm, *numbers, agent=0):
    move = play(swarm, lambda: swarm.move(agent), *numbers)
    assert move.agent == agent
    return move.position.tolist(), move.accept


def noise_for(origin, tau):
    return (np.array(origin) - BEST) / (2 * (1 - tau) ** 2)


def test_the_unbiased_origin_is_the_best_point_plus_shrinking_noise():
    swarm = posed(HarrisHawks, mode="unbiased", tau=0.5)
    assert play(swarm, swarm.origin, [2, -4]) == approx([3, -3])


@pytest.mark.parametrize(
    ("numbers", "expected", "accept"),
    [
        # With τ = 0.25 the first number makes E = 1.2, ±0.75 or 0.3; the second makes J = 1.5.
        ([0.9, 0.75, LOW, 1, 0.5, 0.25], [1.75, -3.5], "always"),
        ([0.9, 0.75, HIGH, 0.5, 0.75], [-2.5, -4.5], "always"),
        ([0.75, 0.75, LOW], [-0.5, -5.625], "always"),
        ([0.25, 0.75, LOW], [2.5, -0.375], "always"),
        ([0.75, 0.75, HIGH], [0.5, -3.625], "better"),
        ([0.6, 0.75, LOW], [1.7, -1.9], "always"),
        ([0.6, 0.75, HIGH], [1.7, -1.75], "better"),
    ],
)
def test_hawk_moves(numbers, expected, accept):
    assert moved(posed(HarrisHawks), numbers) == (approx(expected), accept)


def test_only_a_missed_dive_is_followed_by_one_levy_flight():
    swarm = posed(HarrisHawks)
    swarm.record(play(swarm, lambda: swarm.move(0), 0.75, 0.75, HIGH), 9)
    flight = play(swarm, lambda: swarm.move(0), [0.5, 1], [1, -2], [1, 8])
    assert (flight.position, flight.accept) == (approx([0.5 + 0.3483, -3.625 - 0.3483]), "better")
    swarm.record(flight, 9)
    swarm.record(play(swarm, lambda: swarm.move(0), 0.75, 0.75, HIGH), 1.5)
    assert swarm.positions[0] == approx([0.5, -3.625])
    assert swarm.missed_dives == {}


def test_arithmetic_moves():
    # τ = 1/32 makes MOP = 0.5 and MOA = 0.225; w = −0.02.
    swarm = posed(Arithmetic, tau=1 / 32)
    assert moved(swarm, [0.23, 0.23], [LOW, HIGH], [LOW, LOW]) == (approx([-0.08, 0.01]), "better")
    assert moved(swarm, [0.22, 0.22], [LOW, LOW], [LOW, HIGH]) == (approx([1.99, -0.99]), "better")


def test_unbiased_arithmetic_moves():
    swarm = posed(Arithmetic, mode="unbiased", tau=1 / 32)
    position, _ = moved(swarm, noise_for([1, 1], 1 / 32), [0.5, 0.5], [0.23, 0.22], [LOW, LOW], [LOW, HIGH])
    assert position == approx([1 + 0.499 / 0.5, -1 - 0.5 * 0.499 * 20 * 0.5])


def test_storks_migrate_towards_a_better_stork_and_the_best_uses_itself():
    swarm = posed(Stork)
    assert moved(swarm, 0, [0.25, 1], [LOW, HIGH]) == (approx([2, 8]), "better")
    assert moved(swarm, 1, [0.25, 1], [LOW, HIGH], agent=2) == (approx([1, 14]), "better")
    assert moved(swarm, [0.25, 1], [LOW, HIGH], agent=1) == (approx([3, -4]), "better")


def test_unbiased_storks_migrate_by_r():
    swarm = posed(Stork, mode="unbiased")
    assert moved(swarm, noise_for([1, 1], 0.25), 0, [0.25, 1], [LOW, HIGH])[0] == approx([1.5, -3])


def test_storks_hunt_in_every_second_wave():
    assert moved(posed(Stork, waves=6), [0.25, 1]) == (approx([1.125, 1.5]), "better")


@pytest.mark.parametrize(
    ("agent", "numbers", "expected"),
    [
        (3, [LOW], [3, 0]),
        (3, [HIGH], [4, -4]),
        (0, [0.49, 0.69], [-2, -0.5]),
        (0, [0.49, 0.71], [8, -13]),
        (0, [0.51, LOW], [3.5, -1]),
        (0, [0.51, HIGH], [2.5, -3]),
    ],
)
def test_dingo_moves(agent, numbers, expected):
    swarm = posed(Dingo, beta1=1.5, beta2=math.log(2))
    assert moved(swarm, [1, 2, 0, 3], numbers, agent=agent) == (approx(expected), "no worse")


def test_dingo_constants_and_survival():
    swarm = Dingo([0], [1], population=20)
    play(swarm, swarm.start, 0.75, 0.25, 0.5)
    assert (swarm.beta1, swarm.beta2, swarm.attackers) == (1, -0.5, 6)
    assert [posed(Dingo).survival(agent) for agent in range(4)] == [0.75, 1, 0.5, 0]
    assert posed(Dingo, values=np.ones(4)).survival(2) == 1


@pytest.mark.parametrize(
    ("values", "u"),
    [(VALUES, (4 / 6) * 0.6 / (9 / 7)), ([7, 7, 7, 7], 0.6), ([-1, 1, 1, 1], 1)],
)
def test_improved_dingo_betas(values, u):
    swarm = posed(ImprovedDingo, values=np.array(values, dtype=float))
    assert play(swarm, swarm.betas, 0.6, HIGH, 0.75) == approx((-2 * u, 0.5))


def test_improved_dingoes_move_with_their_own_betas():
    swarm = posed(ImprovedDingo, values=np.ones(4))
    assert moved(swarm, [1, 2, 0, 3], 0.25, LOW, 0.5, 0.49, 0.71)[0] == approx([3, -3])


def test_wolves_follow_the_three_best_points():
    # The leaders are (3, −2), (1, 2) and (−1, 4), and a = 1.5. They offer (0, −2), (1, 3.5) and (−1, 1).
    r1, r2 = [[1, 0.5], [0.5, 0], [0.5, 1]], [[0.5, 0.5], [0.5, 0.25], [0.5, 0.5]]
    assert moved(posed(GreyWolf), r1, r2) == (approx([0, 2.5 / 3]), "always")


def dragonflies(**state):
    velocities = np.array([[1.0, 0], [0, 1], [1, 1], [-1, 1]])
    settings = {"weights": (0.1, 0.2, 0.3, 0.4), "enemy_weight": 0.05, **state}
    return posed(Dragonfly, last_velocities=velocities, **settings)


def test_a_dragonfly_near_food():
    # All are neighbours: S = (−4, 4), A = (0, 1), C = (4/3, −4/3), b − x = (1, −3), Q = (6, 2).
    velocity = [0.775 - 0.4 + 0 + 0.4 + 0.4 + 0.3, 0 + 0.4 + 0.2 - 0.4 - 1.2 + 0.1]
    swarm = dragonflies()
    assert moved(swarm) == (approx(np.add([1, 2], velocity)), "always")
    assert swarm.velocities[0] == approx(velocity)


def test_a_lone_dragonfly_near_food_keeps_its_heading_under_the_speed_limit():
    far = np.array([[1.0, 2], [9, 9], [9, 9], [9, 9]])
    swarm = dragonflies(tau=0, positions=far, worst=far[1], weights=(0.1, 0.2, 0.3, 0.8))
    assert moved(swarm)[0] == approx([1 + 0.9 + 0.2 + 0.8, 2 - 2])


def test_a_dragonfly_far_from_food_flocks():
    swarm = dragonflies(tau=0, best=np.array([9.0, 9]))
    position, _ = moved(swarm, [0.5, 0.5], [0.75, 0.75], [0.125, 0.25])
    assert position == approx([1 + 0.9 + 0 + 1 - 0.5, 2 + 0 + 0.5 - 1 + 1])


def test_a_lone_dragonfly_far_from_food_takes_a_levy_flight():
    far = np.array([[1.0, 2], [9, 9], [9, 9], [9, 9]])
    swarm = dragonflies(tau=0, positions=far, best=far[1])
    assert moved(swarm, [1, -2], [1, 8])[0] == approx([1.006966, 2 - 0.006966])
    assert swarm.velocities[0].tolist() == [0, 0]


def test_dragonfly_weights():
    swarm = posed(Dragonfly)
    play(swarm, swarm.wave, 0.1, 0.2, 0.3, 0.4)
    assert (*swarm.weights, swarm.enemy_weight) == approx((0.01, 0.02, 0.03, 0.8, 0.05))


def test_sailfish_and_sardine_moves():
    # One sailfish and three sardines, of which the best is (3, −2). AP = 2.
    swarm = posed(Sailfish, waves=250)
    assert moved(swarm, 0.75, 0.8) == (approx([2 - 0.35 * 1, -1 + 0.35 * 3.2]), "always")
    assert moved(swarm, 0.5, agent=2) == (approx([2.5, -1.5]), "always")


def test_unbiased_sardines_flee_either_way():
    swarm = posed(Sailfish, mode="unbiased")
    assert moved(swarm, noise_for([1, 1], 0.25), [LOW, HIGH], 0.5, agent=2)[0] == approx([4, -3])


def test_a_weak_attack_moves_few_sardines_in_few_coordinates():
    swarm = posed(Sailfish, waves=450, values=np.array([0.7, 1, 3, 5]))  # AP = 0.4
    _, sardine = play(swarm, swarm.wave, [1, 0, 2], 0.5, 0.5, 0.5, [1, 0])
    assert (sardine.agent, sardine.position) == (2, approx([-1, -2.3]))


def test_a_caught_sardine_replaces_the_worst_sailfish_and_is_born_again():
    swarm = posed(Sailfish)
    moves = play(swarm, swarm.wave, 0.5, 0.5, 0.5, 0.5, [0.25, 1])
    assert (swarm.positions[0].tolist(), swarm.values[0]) == ([3, -2], 1)
    assert [move.agent for move in moves] == [0, 2, 3, 1]
    assert moves[-1].position == approx([-5, 10])


JET = [[1, 0.5], [1, 0.5], [0.5, 1], [1, 0.5]]  # With M = 2: b + (0.5, −0.5)·|b − (1, 0.5)·x|


def test_each_tunicate_ends_halfway_to_the_one_before():
    # Their jets are (2.5, −2), (2.5, −1), (3.5, −2.5) and (3.5, −1.5).
    swarm = posed(Tunicate)
    moves = play(swarm, swarm.wave, 1, *[JET] * 4)
    assert [move.position.tolist() for move in moves] == [[2.5, -2], [2.5, -1.5], [3, -2], [3.25, -1.75]]
    assert {move.accept for move in moves} == {"always"}


def test_the_hybrid_tosses_a_coin_between_its_parents():
    swarm = posed(SailfishTunicate, force=2)
    assert moved(swarm, 0.49, JET)[0] == approx([2.5, -2])
    assert moved(swarm, 0.51, 0.75, 0.8)[0] == approx([1.65, 0.12])


@pytest.mark.parametrize("name", SWARM_SAMPLERS)
@pytest.mark.parametrize("mode", ["unbiased", "faithful"])
def test_only_the_published_equations_care_where_zero_is(name, mode):
    def waves(shift):
        # The sailfish is the best fish, since a newborn sardine is placed by the box and not by the swarm.
        swarm = posed(SWARM_SAMPLERS[name].optimizer, mode=mode, shift=shift, values=np.array([0.7, 1, 3, 5]))
        return np.array([move.position for swarm.waves in range(1, 30) for move in swarm.wave()]) - shift

    assert np.allclose(waves(0), waves(3), atol=1e-9) == (mode == "unbiased")
