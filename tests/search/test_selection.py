from itertools import product

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.cohorts.reading import read_table
from cardiopipe.core.recipe import SAMPLER_NAMES, EncodeSettings, SelectSettings
from cardiopipe.features.encoding import Encoder
from cardiopipe.features.inputs import Design
from cardiopipe.samplers.catalog import SAMPLERS
from cardiopipe.search.selection import MaskScorer, search_masks, to_mask
from tests.planted import clinic, cohort_of, draw_labels, params_for


def scorer(cohort, error="brier", settings=None):
    encoder = Encoder.fit(cohort.values, cohort.about, settings or EncodeSettings())
    return MaskScorer(cohort, Design(encoder=encoder, centres=None), error, seed=0)


def test_the_error_is_that_of_cross_validated_logistic_regression():
    cohort, mask = clinic(600), np.array([1, 0, 0, 1, 0, 1, 1], dtype=bool)
    ours = scorer(cohort, "balanced")
    matrix = ours.matrix[:, :-1][:, mask[ours.owners]]
    folds = PredefinedSplit(ours.folds)
    risk = cross_val_predict(LogisticRegression(), matrix, cohort.labels, cv=folds, method="predict_proba")[
        :, 1
    ]
    expected = 1 - balanced_accuracy_score(cohort.labels, risk >= cohort.labels.mean())
    assert ours.error(mask) == pytest.approx(expected, abs=0.004)


def test_every_sampler_can_be_named():
    assert set(SAMPLER_NAMES) == set(SAMPLERS)


@pytest.mark.parametrize("sampler", SAMPLER_NAMES)
def test_every_sampler_finds_the_signal(sampler):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((600, 6))
    cohort = cohort_of(values, draw_labels(2 * values[:, 1] - 2 * values[:, 4], rng))
    (mask,) = search_masks(scorer(cohort), 6, SelectSettings(sampler=sampler, evaluations=60), seed=0)
    assert mask[[1, 4]].all()
    assert mask.sum() <= 3


def test_positions_become_masks():
    rng = np.random.default_rng(0)
    assert to_mask(np.array([3, -1, 0.1]), "unbiased", rng).tolist() == [True, False, True]
    assert to_mask(np.array([-3, -1, -2]), "unbiased", rng).tolist() == [False, True, False]
    assert to_mask(np.full(5000, 1.0), "faithful", rng).mean() == pytest.approx(
        1 / (1 + np.exp(-1)), abs=0.02
    )


@pytest.mark.parametrize(("budget", "tried"), [(60, 60), (200, 127)])
def test_refinement_spends_the_budget_on_distinct_masks_until_none_is_left(budget, tried):
    judge = scorer(clinic(200), "brier")
    search_masks(judge, 7, SelectSettings(evaluations=budget, refine=True), 0)
    assert len(judge.errors) == tried


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["hho", "dcfnn"])
def test_selection_comes_within_a_fifth_of_a_point_of_exhaustive_search(mirror, recipe):
    schema, settings = KNOWN["kaggle-cardio"].schema, params_for(recipe).recipe("s").select
    cohort = read_cohort(read_table(mirror / "kaggle-cardio/cardio_train.csv", schema), schema)
    exhaustive = scorer(cohort, settings.error)
    masks = np.array(list(product([False, True], repeat=11)))[1:]
    best = min(exhaustive.fitness(mask, settings.size_weight) for mask in masks)
    for seed in range(5):
        (mask,) = search_masks(scorer(cohort, settings.error), 11, settings, seed)
        assert exhaustive.fitness(mask, settings.size_weight) - best <= 0.002
