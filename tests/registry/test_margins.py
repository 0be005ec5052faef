import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from cardiopipe.core.release import GateSettings
from cardiopipe.models.logistic import sigmoid
from cardiopipe.registry.margins import compare
from tests.planted import draw_labels

SPREAD = 2.2


def rivals(rows, seed, error, shift=0):
    """Calibrated models that see the true logit through their own errors. The champion's AUC is 0.87."""
    rng = np.random.default_rng(seed)
    truth = SPREAD * rng.standard_normal(rows)

    def logits(error):
        kept = SPREAD**2 / (SPREAD**2 + error**2)
        return kept * (truth + error * rng.standard_normal(rows)) / np.sqrt(1 + np.pi * kept * error**2 / 8)

    return draw_labels(truth, rng).astype(int), sigmoid(logits(error) + shift), sigmoid(logits(0.5))


def pass_rate(rows, trials, **challenger):
    cohorts = (rivals(rows, seed, **challenger) for seed in range(trials))
    results = [compare(labels, np.arange(rows), *risks, GateSettings()) for labels, *risks in cohorts]
    return np.mean([all(check.passed for check in checks) for checks in results])


def test_an_equal_model_passes_on_300_rows():
    assert pass_rate(300, 30, error=0.5) >= 0.9


@pytest.mark.parametrize(
    "fault", [{"error": 1.6}, {"error": 0.5, "shift": 1}], ids=["blunt", "miscalibrated"]
)
def test_a_clearly_worse_model_fails_on_300_rows(fault):
    assert pass_rate(300, 20, **fault) <= 0.1


def test_the_figures_agree_with_scikit_learn():
    labels, ours, theirs = rivals(300, 0, error=1, shift=0.5)
    ranking, calibration = compare(labels, np.arange(300) // 2, ours, theirs, GateSettings())
    assert ranking.shortfall == pytest.approx(roc_auc_score(labels, theirs) - roc_auc_score(labels, ours))
    logits = np.log(ours / (1 - ours))[:, None]
    curve = LogisticRegression(C=1e9, tol=1e-9).fit(logits, labels).predict_proba(logits)[:, 1]
    assert calibration.challenger == pytest.approx(np.abs(curve - ours).mean(), abs=1e-5)
