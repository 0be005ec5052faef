import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import binomtest, norm
from sklearn.metrics import brier_score_loss, roc_auc_score

from cardiopipe.evaluation import intervals
from cardiopipe.evaluation.intervals import auc_difference, auc_interval
from cardiopipe.evaluation.scores import score_cohort
from tests.evaluation.studies import predictions

OPTIONS = {"resamples": 200, "seed": 3}


def test_intervals_match_a_plain_bootstrap_of_groups():
    own = predictions(120, groups=np.arange(120) % 47)
    random, found = np.random.default_rng(OPTIONS["seed"]), []
    for _ in range(OPTIONS["resamples"]):
        rows = np.concatenate([np.flatnonzero(own.groups == group) for group in random.integers(47, size=47)])
        labels, risk = own.labels[rows], own.risk[rows]
        auc, baseline = roc_auc_score(labels, risk), roc_auc_score(labels, own.others["logistic"][rows])
        found.append((auc, auc - baseline, brier_score_loss(labels, risk), np.mean((risk >= 0.5) == labels)))
    model = score_cohort(own, **OPTIONS).model
    ours = [model.auc, model.over_logistic, model.metrics["brier"], model.metrics["accuracy"]]
    np.testing.assert_allclose(np.array(ours)[:, 1:], np.quantile(found, [0.025, 0.975], axis=0).T)
    assert auc_interval(own.labels, own.risk, own.groups, **OPTIONS) == model.auc
    assert auc_difference(own.labels, own.risk, own.others["logistic"], own.groups, **OPTIONS) == ours[1]


def test_the_interval_covers_the_true_auc_about_95_times_in_100():
    truth, covered = norm.cdf(1.2 / 2**0.5), []
    for seed in range(400):
        own = predictions(300, 1.2, seed, others=())
        found = auc_interval(own.labels, own.risk, own.groups, resamples=400, seed=seed)
        covered.append(found.low <= truth <= found.high)
    assert 0.92 <= np.mean(covered) <= 0.975


def test_repeating_each_patient_does_not_narrow_the_interval():
    own = predictions()
    columns = (own.labels, own.risk, own.groups)
    repeated = auc_interval(*(np.tile(column, 3) for column in columns), **OPTIONS)
    assert repeated == pytest.approx(auc_interval(*columns, **OPTIONS))


def test_neither_row_order_nor_block_size_matters(monkeypatch):
    own = predictions()
    expected = auc_interval(own.labels, own.risk, own.groups, **OPTIONS)
    monkeypatch.setattr(intervals, "_BLOCK", 2100)
    monkeypatch.setattr(intervals, "_SLICE", 900)
    assert auc_interval(own.labels[::-1], own.risk[::-1], own.groups[::-1], **OPTIONS) == pytest.approx(
        expected
    )


def test_a_perfect_score_on_a_few_patients_is_not_certain():
    labels = (np.arange(60) < 4).astype(np.int8)
    metrics = score_cohort(predictions(60, labels=labels, risk=0.1 + 0.8 * labels), **OPTIONS).model.metrics
    exact = binomtest(4, 4).proportion_ci().low
    assert metrics["sensitivity"] == pytest.approx((1, exact, 1))
    assert metrics["fnr"] == pytest.approx((0, 0, 1 - exact))
    assert metrics["roc_auc"].low < 0.5


@pytest.mark.parametrize("prevalence", [0.4, 0.003])
def test_a_large_cohorts_intervals_are_those_of_drawing_each_group(monkeypatch, prevalence):
    rng = np.random.default_rng(0)
    labels = (rng.random(12_000) < prevalence).astype(np.int8)
    signal = 1.5 * labels + rng.standard_normal(len(labels))
    risk, other = (expit(each + logit(prevalence)) for each in (signal, signal + rng.standard_normal(12_000)))
    own = predictions(len(labels), labels=labels, risk=risk, groups=np.arange(len(labels)) // 2)
    own = own.model_copy(update={"others": {"logistic": other}})

    def figures():
        found = score_cohort(own, resamples=3000, seed=0)
        names = ("roc_auc", "pr_auc", "brier")
        return np.array(
            [*map(found.model.metrics.get, names), found.model.over_logistic, found.calibration.slope]
        )

    pooled = figures()
    monkeypatch.setattr(intervals, "MOST_EXACT", len(labels))
    exact = figures()
    np.testing.assert_allclose(pooled[:, 0], exact[:, 0])
    np.testing.assert_allclose(pooled[:, 2] - pooled[:, 1], exact[:, 2] - exact[:, 1], rtol=0.12)
    assert (np.abs(pooled - exact).max(axis=1) < 0.1 * (exact[:, 2] - exact[:, 1])).all()
