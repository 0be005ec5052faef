"""The evaluate stage on real models."""

import json

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from cardiopipe.core.evidence import Run
from cardiopipe.core.params import read_tree
from cardiopipe.core.recipe import Recipe
from tests.planted import CHECKOUT, RECIPES, clinic, params_for, read_predictions, run_stages

SMALL_SEARCH = {
    "split.folds": 3,
    "select.evaluations": 20,
    "augment.steps": 100,
    "tune.population": 4,
    "tune.trials": 4,
    "tune.epochs": 10,
    "tune.patience": 2,
    "train.repeats": 1,
    "train.ablate": [],
    "evaluate.baselines": [],
    "evaluate.resamples": 100,
}


def test_the_stage_writes_its_declared_outputs_from_the_fitted_models(tmp_path):
    params = params_for("auto", SMALL_SEARCH | {"augment.use": "never", "seed": 7})
    context = run_stages(tmp_path, params, clinic(400))

    stage = read_tree(CHECKOUT / "dvc.yaml")["stages"]["evaluate"]["do"]
    declared = [*stage["outs"], *stage["metrics"], *(path for plot in stage["plots"] for path in plot)]
    names = {path.split("/")[2] for path in declared if path.startswith("reports/")}
    assert {path.name for path in context.reports.iterdir()} == names

    settings = json.loads((context.folder() / "bundle" / "params.json").read_text())
    assert (settings["seed"], settings["split"]["folds"]) == (7, 3)
    assert Recipe.model_validate(settings["recipe"]) == context.recipe
    assert Run.load(context.reports / Run.FILE).risk.tolist() == read_predictions(context)["risk"].tolist()

    falls = pd.read_csv(context.reports / "tables" / "importance.csv", index_col=0)["Fall in AUC"]
    assert set(falls.index[:2]) == {"age", "ap_hi"}
    assert falls["age"] > 0.05 > abs(falls["height"])
    subgroups = pd.read_csv(context.reports / "tables" / "subgroups.csv")
    assert subgroups["Patients"].sum() == 2 * 400


@pytest.mark.slow
@pytest.mark.parametrize("recipe", RECIPES)
def test_mean_risk_is_within_a_point_of_a_prevalence_of_five_percent(tmp_path, recipe):
    cohort = clinic(2000, intercept=-4.3)
    assert cohort.labels.mean() == pytest.approx(0.05, abs=0.005)
    params = params_for(recipe, SMALL_SEARCH | {"tune.epochs": 8, "select.evaluations": 60})
    predictions = read_predictions(run_stages(tmp_path, params, cohort))
    assert predictions["risk"].mean() == pytest.approx(cohort.labels.mean(), abs=0.01)
    assert predictions.groupby("fold")["risk"].mean().tolist() == pytest.approx([0.05] * 3, abs=0.015)
    # A constant risk would pass those too.
    assert roc_auc_score(predictions["label"], predictions["risk"]) > 0.7
