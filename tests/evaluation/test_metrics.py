import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as oracle
from sklearn.calibration import calibration_curve

from cardiopipe.evaluation import curves
from cardiopipe.evaluation.metrics import Ranking, roc_auc
from cardiopipe.evaluation.scores import score_cohort
from tests.evaluation.studies import predictions


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6), st.integers(0, 3)), max_size=40))
def test_areas_match_scikit_learn_with_ties_and_weights(patients):
    labels, risk, weights = np.array([(1, 3, 1), (0, 2, 1), *patients]).T
    areas = Ranking(labels, risk / 6, np.arange(len(labels))).areas(weights[None].astype(np.int32))
    labels, risk = labels.repeat(weights), risk.repeat(weights)
    assert areas["roc_auc"][0] == pytest.approx(oracle.roc_auc_score(labels, risk))
    assert areas["pr_auc"][0] == pytest.approx(oracle.average_precision_score(labels, risk))


@pytest.mark.parametrize("threshold", [0.2, 0.5])
def test_every_score_matches_scikit_learn(threshold):
    # Rounding puts risks on the threshold, and at exactly 0 and 1.
    own = predictions(signal=1.2, threshold=threshold)
    labels, risk = own.labels, np.append(1 - own.labels[:2], own.risk[2:].round(1))
    flagged = risk >= threshold
    recall, precision = oracle.recall_score(labels, flagged), oracle.precision_score(labels, flagged)
    specificity = oracle.recall_score(labels, flagged, pos_label=0)
    model = score_cohort(own.model_copy(update={"risk": risk}), resamples=100, seed=0).model
    assert {name: figure.value for name, figure in model.metrics.items()} == pytest.approx(
        {
            "roc_auc": oracle.roc_auc_score(labels, risk),
            "pr_auc": oracle.average_precision_score(labels, risk),
            "accuracy": oracle.accuracy_score(labels, flagged),
            "sensitivity": recall,
            "specificity": specificity,
            "precision": precision,
            "npv": oracle.precision_score(labels, flagged, pos_label=0),
            "f1": oracle.f1_score(labels, flagged),
            "mcc": oracle.matthews_corrcoef(labels, flagged),
            "g_measure": (precision * recall) ** 0.5,
            "fnr": 1 - recall,
            "fpr": 1 - specificity,
            "fdr": 1 - precision,
            "brier": oracle.brier_score_loss(labels, risk),
            "log_loss": oracle.log_loss(labels, risk),
        }
    )
    cells = oracle.confusion_matrix(labels, flagged).ravel()
    assert model.counts == dict(zip(("tn", "fp", "fn", "tp"), cells, strict=True))


def test_auc_of_many_patients_does_not_overflow():
    own = predictions(200_000, others=())
    assert roc_auc(own.labels, own.risk) == pytest.approx(oracle.roc_auc_score(own.labels, own.risk))


def test_auc_of_one_class_is_undefined():
    assert np.isnan(roc_auc(np.ones(3), np.array([0.1, 0.2, 0.3])))


@pytest.mark.parametrize(
    ("labels", "risk", "cause"),
    [([0, 1], [0.2, np.nan], "finite"), ([-1, 1], [0.2, 0.3], "0 or 1"), ([0, 1], [0.2], "one risk per")],
)
def test_broken_predictions_get_no_score(labels, risk, cause):
    with pytest.raises(ValueError, match=cause):
        roc_auc(np.array(labels), np.array(risk))


def test_curves_match_scikit_learn():
    own = predictions()
    labels, risk = own.labels, own.risk.round(2)
    false, true, _ = oracle.roc_curve(labels, risk, drop_intermediate=False)
    np.testing.assert_allclose(list(curves.roc(labels, risk).values()), [false, true])
    precision, recall, thresholds = oracle.precision_recall_curve(labels, risk)
    expected = [recall[-2::-1], precision[-2::-1], thresholds[::-1]]
    np.testing.assert_allclose(list(curves.precision_recall(labels, risk).values()), expected)


def test_calibration_matches_scikit_learn_and_wilson():
    own = predictions()
    bins = curves.calibration(own.labels, own.risk, own.groups)
    expected = calibration_curve(own.labels, own.risk, n_bins=10, strategy="quantile")
    np.testing.assert_allclose([bins["observed"], bins["predicted"]], expected)
    wilson = [binomtest(round(share * 30), 30).proportion_ci(method="wilson") for share in bins["observed"]]
    np.testing.assert_allclose(np.column_stack([bins["low"], bins["high"]]), wilson, atol=1e-6)


def test_a_constant_risk_is_one_bin():
    bins = curves.calibration(np.arange(100) % 2, np.full(100, 0.3), np.arange(100))
    assert (bins["patients"].tolist(), bins["observed"].tolist()) == ([100], [0.5])


def test_a_thinned_curve_keeps_its_ends_and_its_area():
    own = predictions(50_000, others=())
    false, true = curves.roc(own.labels, own.risk).values()
    assert len(false) <= curves.MOST_POINTS + 1
    assert (false[0], true[0], false[-1], true[-1]) == (0, 0, 1, 1)
    assert np.trapezoid(true, false) == pytest.approx(roc_auc(own.labels, own.risk), abs=2e-4)
