"""Nothing that is fitted may see a row that it is scored on: for every recipe, with every step forced on."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cardiopipe.cohorts.folds import FoldPlan, TrainingSet
from cardiopipe.core.recipe import STEPS
from cardiopipe.search.candidates import Tuning
from cardiopipe.search.evidence import Results
from cardiopipe.search.winners import Winners
from cardiopipe.stages.reading import read_menus, read_plan
from tests.planted import RECIPES, STAGES, clinic, params_for, read_predictions, run_stages

FOLD = 1
SMALL_SEARCH = {
    **{f"{step}.use": "always" for step in STEPS},
    "prepare.derive": True,
    "split.folds": 3,
    "select.evaluations": 20,
    "augment.steps": 20,
    "tune.population": 4,
    "tune.trials": 6,
    "tune.epochs": 3,
    "tune.patience": 1,
    "train.repeats": 1,
    "train.blend": ["logistic", "boosted"],
    "train.ablate": ["augment"],
    "evaluate.resamples": 100,
}
# The last takes the path of a large cohort: one inner fold, and a subsample.
CASES = [(recipe, 10_000) for recipe in RECIPES] + [("auto", 100)]


class Study:
    """A run, and reruns on altered rows with its fold plan held fixed."""

    def __init__(self, folder, recipe, search_rows=10_000):
        self.folder, self.cohort = folder, clinic(180)
        self.params = params_for(recipe, SMALL_SEARCH | {"split.search_rows": search_rows})
        self.before = read_predictions(run_stages(folder, self.params, self.cohort))
        self.in_fold = (self.before["fold"] == FOLD).to_numpy()

    def changed_rows(self, **arrays):
        """Marks the rows for which any model's risk has changed, even in its last bit."""
        stages = [stage for stage in STAGES if stage != "split"]
        altered = self.cohort.model_copy(update=arrays)
        after = read_predictions(run_stages(self.folder, self.params, altered, stages))
        return (after != self.before).drop(columns="label").any(axis=1).to_numpy()

    def after_flipping_labels(self):
        changed = self.changed_rows(labels=np.where(self.in_fold, 1 - self.cohort.labels, self.cohort.labels))
        assert changed[~self.in_fold].all(), "the other folds train on these labels, so they must react"
        return changed[self.in_fold]

    def after_altering_rows(self):
        altered = self.in_fold & (np.cumsum(self.in_fold) % 2 == 0)
        values = self.cohort.values.copy()
        values[altered] = values[altered] * [1.5, 1.1, 2, 1.5, 1.2, 0, 0]
        changed = self.changed_rows(values=values)
        assert changed[altered].all()
        return changed[self.in_fold & ~altered]


def shuffled_auc(folder, recipe):
    cohort = clinic(450)
    cohort = cohort.model_copy(update={"labels": np.random.default_rng(0).permutation(cohort.labels)})
    params = params_for(recipe, SMALL_SEARCH | {"tune.trials": 4})
    predictions = read_predictions(run_stages(folder, params, cohort))
    return roc_auc_score(predictions["label"], predictions["risk"])


@pytest.mark.parametrize(("recipe", "search_rows"), CASES)
def test_a_fold_is_scored_without_its_own_labels_or_rows(tmp_path, recipe, search_rows):
    study = Study(tmp_path, recipe, search_rows)
    assert not study.after_flipping_labels().any()
    assert not study.after_altering_rows().any()


@pytest.mark.parametrize("recipe", RECIPES)
def test_shuffled_labels_score_near_chance(tmp_path, recipe):
    # The AUC of 450 random labels has a standard error of 0.03.
    assert shuffled_auc(tmp_path, recipe) == pytest.approx(0.5, abs=0.08)


@pytest.mark.slow
def test_steps_fitted_on_every_row_are_caught(tmp_path, monkeypatch):
    monkeypatch.setattr(FoldPlan, "training_rows", lambda plan, cohort, **_: (cohort for _ in plan.sets))
    study = Study(tmp_path, "auto")
    assert study.after_flipping_labels().any()
    assert study.after_altering_rows().any()


@pytest.mark.slow
def test_a_model_fitted_on_every_row_is_caught(tmp_path, monkeypatch):
    monkeypatch.setattr(TrainingSet, "rows", property(lambda _: np.arange(450)))
    assert shuffled_auc(tmp_path, "auto") > 0.58


def test_later_patients_and_each_site_are_scored_without_their_own_labels(tmp_path):
    place = np.arange(240)
    # Rows 0 and 239 are one patient, seen first and last, at different sites.
    extra = {"times": place * 1.0, "sites": place % 2, "site_names": ("a", "b"), "groups": place % 239}
    cohort, params = clinic(240).model_copy(update=extra), params_for("auto", SMALL_SEARCH)

    def held_out(labels, stages):
        context = run_stages(tmp_path, params, cohort.model_copy(update={"labels": labels}), stages)
        tuning, winners = context.read("tune", Tuning), context.read("train", Winners)
        return Results(*read_plan(context), read_menus(context), tuning, winners).held_out()

    before = held_out(cohort.labels, STAGES[:-1])
    assert [(each.name, each.trained_on, len(each.predictions.rows)) for each in before] == [
        ("later patients", 179, 60),
        ("a", 119, 120),
        ("b", 119, 120),
    ]
    flipped = np.where((place >= 179) & (place % 2 == 0), 1 - cohort.labels, cohort.labels)
    after = held_out(flipped, [stage for stage in STAGES[:-1] if stage != "split"])
    unchanged = [(a.predictions.risk == b.predictions.risk).all() for a, b in zip(before, after, strict=True)]
    assert unchanged == [True, True, False]
