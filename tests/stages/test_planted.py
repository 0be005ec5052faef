"""Cohorts with a planted truth, which the pipeline must find."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cardiopipe.core.errors import UserError
from cardiopipe.core.recipe import STEPS
from cardiopipe.features.menus import Masks
from cardiopipe.registry.bundle import Model
from cardiopipe.search.winners import Winners
from tests.planted import STAGES, clinic, cohort_of, draw_labels, params_for, read_predictions, run_stages

NO_STEPS = {f"{step}.use": "never" for step in STEPS}
BRIEF = {"split.folds": 3, "tune.trials": 10, "train.repeats": 1, "evaluate.resamples": 100}


def test_selection_keeps_the_signal_and_drops_the_noise(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((1500, 12))
    cohort = cohort_of(values, draw_labels(values[:, :3] @ [1.5, -1.2, 1.0], rng))
    context = run_stages(tmp_path, params_for("auto"), cohort, STAGES[: STAGES.index("select") + 1])
    masks = np.array(context.read("select", Masks).each)
    assert masks[..., :3].all()
    assert masks[..., 3:].mean() < 0.1


def test_the_network_learns_an_interaction_that_logistic_regression_misses(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((900, 6))
    cohort = cohort_of(values, draw_labels(4 * values[:, 0] * values[:, 1], rng))
    predictions = read_predictions(
        run_stages(tmp_path, params_for("auto", BRIEF | {"augment.steps": 100}), cohort)
    )
    auc = {
        name: roc_auc_score(predictions["label"], predictions[name])
        for name in ("risk", "risk_network", "risk_logistic")
    }
    assert auc["risk_logistic"] < 0.58
    assert min(auc["risk_network"], auc["risk"]) > 0.83


def test_risks_keep_a_rare_outcomes_prevalence_after_smote(tmp_path):
    cohort = clinic(2000, intercept=-4.2)
    params = params_for("auto", NO_STEPS | BRIEF | {"augment.use": "always", "augment.method": "smote"})
    context = run_stages(tmp_path, params, cohort)
    predictions = read_predictions(context)
    assert cohort.labels.mean() < 0.07
    assert predictions["risk"].mean() == pytest.approx(cohort.labels.mean(), abs=0.01)

    served = Model.open(context.folder() / "bundle")
    final = context.read("train", Winners).final.served
    np.testing.assert_array_equal(served.risk(cohort.values), final.risk(served.reference.values))


def test_a_recipe_that_cannot_serve_a_cohort_says_why_before_any_training(tmp_path):
    wide = cohort_of(np.eye(300), np.arange(300) % 2)
    with pytest.raises(UserError, match="'lstm' network reads the features one by one, up to 256"):
        run_stages(tmp_path, params_for("hho"), wide, ["prepare"])
