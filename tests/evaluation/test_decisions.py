import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from cardiopipe.evaluation.decisions import score_decisions
from cardiopipe.evaluation.intervals import Bootstrap
from tests.evaluation.studies import predictions


def decisions(labels, risk, groups, logistic=None):
    bootstrap = Bootstrap(labels, groups, resamples=100, seed=3)
    return {each.threshold: each for each in score_decisions(bootstrap, risk, logistic)}


def test_net_benefit_matches_dcurves():
    # From `dca` of dcurves 1.1.7 on these rows. It needs pandas 2, so it cannot be installed here.
    thresholds = (0.05, 0.2, 0.5, 0.8)
    model, everyone = (0.3921052632, 0.3, 0.185, 0.04), (0.3947368421, 0.28125, -0.15, -1.875)
    place = np.arange(200)
    risk = (place * 37 % 101 + 0.5) / 102
    found = decisions((place * 53 % 97 / 97 < risk**1.5).astype(int), risk, place)
    assert [found[each].benefit.value for each in thresholds] == pytest.approx(model)
    assert [found[each].flag_all_benefit.value for each in thresholds] == pytest.approx(everyone)


@pytest.mark.parametrize("threshold", [0.3, 0.7])
def test_a_threshold_matches_scikit_learn_on_a_plain_bootstrap_of_groups(threshold):
    own, members = predictions(200), np.arange(200).reshape(100, 2)
    # Rounded, so that some risks equal the threshold.
    risk, logistic, odds = own.risk.round(1), own.others["logistic"], threshold / (1 - threshold)

    def figures(rows):
        tn, fp, fn, tp = confusion_matrix(own.labels[rows], risk[rows] >= threshold, normalize="all").ravel()
        _, their_fp, _, their_tp = (
            confusion_matrix(own.labels[rows], logistic[rows] >= threshold).ravel() / 200
        )
        benefit, everyone = tp - fp * odds, tp + fn - (tn + fp) * odds
        rates = tp + fp, tp / (tp + fn), tn / (tn + fp), tp / (tp + fp), tn / (tn + fn)
        return *rates, benefit, their_tp - their_fp * odds, everyone, benefit - max(everyone, 0)

    random = np.random.default_rng(3)
    drawn = [figures(members[random.integers(100, size=100)].ravel()) for _ in range(100)]
    expected = np.vstack([figures(np.arange(200)), np.quantile(drawn, [0.025, 0.975], axis=0)]).T
    found = decisions(own.labels, risk, np.arange(200) // 2, logistic)[threshold]
    np.testing.assert_allclose(
        [figure for name, figure in found if name != "threshold"], expected, atol=1e-12
    )


def test_missing_nobody_among_a_few_cleared_patients_is_no_clear_gain():
    labels = (np.arange(100) >= 50).astype(int)
    found = decisions(labels, np.where(np.arange(100) < 20, 0.001, 0.6), np.arange(100))
    assert found[0.01].gain.low < 0 < found[0.01].gain.value
    assert found[0.5].gain.low > 0
