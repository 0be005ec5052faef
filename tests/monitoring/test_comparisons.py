import numpy as np
import pytest
from scipy import stats

from cardiopipe.monitoring.comparisons import compare_levels, compare_numbers


@pytest.mark.parametrize("shift", [0.2, 0.6, 1.0])
def test_numbers_match_scipy_and_err_on_the_safe_side(shift):
    random = np.random.default_rng(0)
    reference, batch = random.normal(size=300).round(1), random.normal(shift, size=60).round(1)
    exact, ours = stats.ks_2samp(reference, batch), compare_numbers(reference, batch)
    assert ours.distance == pytest.approx(exact.statistic)
    assert exact.pvalue <= ours.p_value
    assert np.log(ours.p_value) == pytest.approx(np.log(exact.pvalue), rel=0.1, abs=0.1)


def test_two_levels_match_fishers_test():
    ours = compare_levels(np.repeat([0, 1], [200, 100]), np.repeat([0, 1], [25, 35]))
    one_sided = stats.fisher_exact([[200, 100], [25, 35]], alternative="greater").pvalue
    assert ours == pytest.approx((0.25, 2 * one_sided))


def test_two_patients_in_an_unseen_level_are_no_evidence():
    table = np.array([[500, 500, 0], [29, 29, 2]])
    assert stats.chi2_contingency(table).pvalue < 1e-6
    assert compare_levels(*(np.repeat([0, 1, 2], row) for row in table)).p_value > 0.01


@pytest.mark.parametrize("compare", [compare_levels, compare_numbers])
def test_a_batch_counts_for_no_more_rows_than_the_reference(compare):
    reference, batch = np.repeat([0, 1], [50, 50]), np.repeat([0, 1], [35, 65])
    assert compare(reference, np.tile(batch, 100)) == pytest.approx(compare(reference, batch))


def test_a_batch_between_two_references_is_no_distance_away():
    values = np.linspace(0, 1, 101)
    assert compare_numbers(values, values + 0.2, values + 0.4).distance == 0
    assert compare_numbers(values, values + 0.7, values + 0.4).distance == pytest.approx(0.3, abs=0.02)
