from collections import Counter

import numpy as np
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from cardiopipe.samplers.space import Space


def decoded(distribution, coordinates):
    space = Space()
    space.include({"p": distribution})
    return [space.decode(np.array([coordinate]), "p", distribution)[1] for coordinate in coordinates]


@pytest.mark.parametrize(
    ("distribution", "expected"),
    [
        (FloatDistribution(2, 4), [2, 3, 4]),
        (FloatDistribution(1e-4, 1, log=True), [1e-4, 1e-2, 1]),
        (FloatDistribution(-1e308, 1e308), [-1e308, 0, 1e308]),
        (IntDistribution(1, 200, log=True), [1, 10, 200]),
    ],
)
def test_the_box_spans_the_range(distribution, expected):
    assert decoded(distribution, [-10, 0, 10]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("distribution", "values"),
    [
        (CategoricalDistribution(["a", None, 3, 0.5]), ["a", None, 3, 0.5]),
        (IntDistribution(-3, 6, step=3), [-3, 0, 3, 6]),
        (FloatDistribution(0, 0.75, step=0.25), [0, 0.25, 0.5, 0.75]),
    ],
)
def test_every_value_has_an_equal_bin(distribution, values):
    assert Counter(decoded(distribution, np.linspace(-9.9, 9.9, 100))) == dict.fromkeys(values, 25)


def test_a_position_changes_only_where_the_trial_departed_from_it():
    distributions = {name: IntDistribution(0, 9) for name in "abc"}
    space = Space()
    space.include(distributions)
    position = space.encode(np.array([0.3, 0.3, 0.3]), {"a": 5, "b": 9}, distributions)
    assert position == pytest.approx([0.3, 9, 0.3])
