"""Against the worked examples of Riley et al., BMJ 2020, and of their `pmsampsize` package."""

import pytest

from cardiopipe.checks.sample_size import patients_needed


@pytest.mark.parametrize(("prevalence", "patients"), [(0.5, 385), (0.2, 246), (0.1, 139)])
def test_the_overall_risk(prevalence, patients):
    assert patients_needed(10, prevalence).overall_risk == patients


def test_the_mean_error():
    assert patients_needed(10, 0.3).mean_error == 461


def test_the_pre_eclampsia_example():
    needed = patients_needed(30, 0.05, r_squared=0.05)
    assert (needed.overall_risk, needed.mean_error, max(needed)) == (73, 544, 5249)


def test_the_chagas_example():
    needed = patients_needed(24, 0.174, r_squared=0.288)
    assert (needed.shrinkage, needed.optimism, needed.overall_risk) == (623, 662, 221)


def test_it_does_not_matter_which_class_is_the_event():
    assert patients_needed(12, 0.9) == patients_needed(12, 0.1)
