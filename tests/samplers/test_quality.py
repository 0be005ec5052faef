"""Off-centre optima in ten dimensions, through a plain `study.optimize` with default arguments."""

from functools import cache

import numpy as np
import pytest
from optuna.samplers import RandomSampler, TPESampler

from benchmarks.sampler_quality import PROBLEMS, optimize
from cardiopipe.samplers.catalog import SWARM_SAMPLERS


@cache
def median_error(make, problem, seeds=5):
    return np.median([optimize(make(seed=seed), PROBLEMS[problem], seed)[0][-1] for seed in range(seeds)])


@pytest.mark.parametrize(
    "problem",
    ["Sphere", *(pytest.param(name, marks=pytest.mark.slow) for name in ("Rastrigin", "Rosenbrock"))],
)
def test_every_sampler_beats_random_search(sampler, problem):
    assert median_error(sampler, problem) < median_error(RandomSampler, problem)


@pytest.mark.slow
def test_the_best_sampler_has_at_most_half_the_error_of_tpe():
    best = min(median_error(sampler, "Sphere") for sampler in SWARM_SAMPLERS.values())
    assert best <= median_error(TPESampler, "Sphere") / 2
