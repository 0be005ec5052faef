import numpy as np

from cardiopipe.features.derived import with_derived
from cardiopipe.search import importance
from cardiopipe.search.importance import shuffle_features
from tests.planted import clinic


def test_a_feature_counts_through_what_is_derived_from_it_and_stays_in_its_fold():
    cohort, folds = with_derived(clinic(200)), np.arange(200) % 2
    bmi, high = (cohort.about.names.index(name) for name in ("bmi", "ap_hi"))
    cohort.values[:, high] += 1000 * folds
    models = [lambda values: values[:, bmi], lambda values: values[:, high]]
    found = shuffle_features(cohort, folds, models, seed=0)

    assert (np.bincount(found.places) == importance.MOST_REPEATS).all()
    for fold, expected in enumerate([{"height", "weight"}, {"ap_hi"}]):
        inside = folds[found.places] == fold
        intact = models[fold](cohort.values[found.places[inside]])
        assert {name for name, risk in found.risks.items() if (risk[inside] != intact).any()} == expected
    assert found.risks["ap_hi"][inside].min() > 1000


def test_a_large_cohort_is_capped_and_keeps_its_rare_class():
    cohort = clinic(10_000, intercept=-4.2)
    found = shuffle_features(cohort, np.arange(10_000) % 2, [lambda values: values[:, 1]] * 2, seed=0)
    assert len(found.places) == len(set(found.places)) == importance.MOST_ROWS
    assert cohort.labels[found.places].sum() == cohort.labels.sum()
