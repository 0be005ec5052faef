from typing import get_args

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from cardiopipe.core.recipe import Baseline
from cardiopipe.models.baselines import Boosted, Logistic, Trees, fit_catboost
from cardiopipe.models.blend import Blend
from cardiopipe.models.classical import classical_risks
from cardiopipe.models.logistic import (
    C_SPREAD,
    TYPICAL_C,
    fit_averaged,
    fit_logistic,
    log_losses,
    with_intercept,
)
from tests.planted import clinic, draw_labels


@pytest.mark.parametrize(("strength", "intercept"), [(1, 0), (1, -5), (100, 0)])
def test_logistic_regression_agrees_with_scikit_learn(strength, intercept):
    rng = np.random.default_rng(0)
    matrix = rng.standard_normal((400, 6))
    labels = draw_labels(strength * matrix[:, :3].sum(axis=1) + intercept, rng)
    weights = (rng.random((2, 400)) < 0.7).astype(float)
    for ours, kept in zip(fit_logistic(with_intercept(matrix), labels, weights), weights > 0, strict=True):
        theirs = LogisticRegression(tol=1e-10, max_iter=10_000).fit(matrix[kept], labels[kept])
        np.testing.assert_allclose(ours, [*theirs.coef_[0], *theirs.intercept_], atol=1e-4)


@pytest.mark.parametrize("strength", [0.1, 1])
def test_averaging_over_penalties_gives_the_posterior_mean(strength):
    rng = np.random.default_rng(0)
    matrix = rng.standard_normal((60, 2))
    labels = draw_labels(strength * matrix.sum(axis=1), rng)
    # Importance sampling from the prior, in which the intercept is flat.
    inverse = TYPICAL_C * np.exp(C_SPREAD * rng.standard_normal((200_000, 1)))
    drawn = np.hstack([inverse**0.5 * rng.standard_normal((200_000, 2)), rng.uniform(-2, 2, (200_000, 1))])
    likelihood = np.exp(-log_losses(drawn @ with_intercept(matrix).T, labels).sum(axis=1))
    expected = np.average(drawn, axis=0, weights=likelihood)
    # Laplace's method takes each penalty's mode for its mean, which lies a little further out.
    np.testing.assert_allclose(fit_averaged(with_intercept(matrix), labels), expected, rtol=0.08)


def test_boosted_trees_are_stored_alike_every_time_and_predict_when_loaded(tmp_path):
    training, unseen = clinic(400), clinic(400, seed=1)
    for name in "ab":
        Boosted.fit(training, seed=0).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    loaded, linear = Boosted.load(tmp_path / "a"), Logistic.fit(training)
    auc, linear_auc = (roc_auc_score(unseen.labels, each.logits(unseen.values)) for each in (loaded, linear))
    assert auc > linear_auc - 0.03 > 0.7


@pytest.mark.parametrize("rows", [4, 6, 7, 30])
def test_trees_fit_the_smallest_training_sets(rows):
    matrix, labels = np.arange(rows)[:, None], np.arange(rows) >= rows // 2
    for seed in range(4):
        assert roc_auc_score(labels, Trees.of(fit_catboost(matrix, labels, seed)).total(matrix)) == 1


@pytest.mark.parametrize(("rows", "columns"), [(40, 1), (1100, 5)])
def test_stored_trees_give_catboosts_own_logits_to_the_last_bit(rows, columns):
    rng = np.random.default_rng(0)
    matrix = rng.integers(0, 2 * columns, (rows, columns)) / 3
    model = fit_catboost(matrix, draw_labels(matrix[:, 0] - matrix[:, -1], rng), seed=0)
    # Sixths fall on the borders, between them and beyond them.
    unseen = rng.integers(-2, 4 * columns + 2, (513, columns)) / 6
    trees, expected = Trees.of(model), model.predict(unseen, prediction_type="RawFormulaVal")
    np.testing.assert_array_equal(trees.total(unseen), expected)
    np.testing.assert_array_equal([trees.total(row[None])[0] for row in unseen[:50]], expected[:50])


def test_the_blend_finds_the_true_scale_and_ignores_noise():
    rng = np.random.default_rng(0)
    truth, noise = rng.standard_normal((2, 20_000))
    blend = Blend.fit({"network": 2 * truth + 1, "boosted": noise}, draw_labels(truth - 1, rng))
    assert blend.weights == pytest.approx({"network": 0.5, "boosted": 0}, abs=0.04)
    assert blend.intercept == pytest.approx(-1.5, abs=0.06)


@pytest.mark.parametrize("name", get_args(Baseline))
def test_each_papers_baseline_learns(name):
    unseen = clinic(400, seed=2)
    assert (
        roc_auc_score(unseen.labels, classical_risks(name, clinic(400), clinic(60, 1), unseen.values, 0))
        > 0.7
    )


@pytest.mark.parametrize("name", ["svm", "linear-svm"])
def test_an_svms_risks_have_the_prevalence_of_a_rare_outcome(name):
    fit, stop, unseen = (clinic(rows, seed, intercept=-4.2) for seed, rows in enumerate((1500, 200, 1500)))
    assert classical_risks(name, fit, stop, unseen.values, 0).mean() == pytest.approx(
        fit.labels.mean(), abs=0.02
    )


@pytest.mark.parametrize(("linear", "least", "most"), [(True, 0, 0.25), (False, 0.6, 1.2)])
def test_on_few_rows_the_blend_leans_on_logistic_regression_unless_it_plainly_fails(linear, least, most):
    rng = np.random.default_rng(0)
    truth, noise = 2 * rng.standard_normal(100), 0.5 * rng.standard_normal((3, 100))
    parts = {"network": truth + noise[0], "logistic": linear * truth + noise[1], "boosted": truth + noise[2]}
    weights = Blend.fit(parts, draw_labels(truth, rng)).weights
    assert least <= weights["network"] + weights["boosted"] <= most
