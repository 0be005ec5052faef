import numpy as np
import pytest
from statsmodels.api import GLM, add_constant, families

from cardiopipe.evaluation.calibration import score_calibration
from cardiopipe.evaluation.intervals import Bootstrap
from tests.evaluation.studies import predictions

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def by_statsmodels(labels, risk):
    logits = np.log(risk / (1 - risk))
    intercept = GLM(labels, np.ones(len(labels)), families.Binomial(), offset=logits).fit().params[0]
    slope = GLM(labels, add_constant(logits), families.Binomial()).fit().params[1]
    return labels.mean(), risk.mean(), intercept, slope


def ours(labels, risk, groups):
    found = score_calibration(Bootstrap(labels, groups, resamples=100, seed=3), risk)
    return np.array([found.observed, found.predicted, found.intercept, found.slope])


# The larger cohort's samples are refitted on bins.
@pytest.mark.parametrize(("rows", "tolerance"), [(150, 1e-6), (2000, 2e-3)])
def test_figures_and_intervals_match_statsmodels_on_a_plain_bootstrap_of_groups(rows, tolerance):
    own, count = predictions(rows), rows // 2
    risk, members = own.risk**2.5, np.arange(rows).reshape(count, 2)
    random = np.random.default_rng(3)
    samples = [members[random.integers(count, size=count)].ravel() for _ in range(100)]
    drawn = [by_statsmodels(own.labels[sample], risk[sample]) for sample in samples]
    found = ours(own.labels, risk, np.arange(rows) // 2)
    np.testing.assert_allclose(found[:, 0], by_statsmodels(own.labels, risk), atol=1e-6)
    np.testing.assert_allclose(found[:, 1:], np.quantile(drawn, [0.025, 0.975], axis=0).T, atol=tolerance)


def test_a_slope_that_the_rows_do_not_define_is_not_invented():
    labels, groups = np.arange(40) % 2, np.arange(40)
    separated = ours(labels, 0.2 + 0.5 * labels + groups / 400, groups)
    constant = ours(labels, np.full(40, 0.2), groups)
    assert np.isnan([separated[3], constant[3]]).all()
    assert constant[2, 0] == pytest.approx(np.log(4))
    assert np.isnan(ours(np.ones(40), groups / 40, groups)[2:]).all()
