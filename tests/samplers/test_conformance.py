"""Optuna's own suite for single-objective samplers."""

from functools import partial

import pytest
from optuna.testing import pytest_samplers


class TestSampler(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.SingleOnlySamplerTestCase,
):
    @pytest.fixture
    def sampler(self, sampler):
        # The smallest population, so that the suite's ten trials reach the update equations.
        return partial(sampler, seed=0, population=4)
