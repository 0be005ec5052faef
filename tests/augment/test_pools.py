import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

from cardiopipe.augment import fidelity
from cardiopipe.augment.codec import Codec
from cardiopipe.augment.fidelity import score_fidelity
from cardiopipe.augment.gan import fit_generators
from cardiopipe.augment.pools import make_pools
from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.cohorts.folds import plan_folds
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.cohorts.reading import read_table
from cardiopipe.core.params import SplitSettings
from cardiopipe.core.recipe import AugmentSettings, GanSettings
from cardiopipe.features.derived import with_derived
from cardiopipe.features.menus import Pool
from tests.planted import clinic


@pytest.mark.parametrize("scale", ["rank", "min-max"])
def test_the_codec_gives_back_the_rows(scale):
    cohort = clinic(300)
    codec = Codec(cohort.values, cohort.about, scale)
    np.testing.assert_array_equal(
        codec.decode(codec.encode(cohort.values, np.random.default_rng(0))), cohort.values
    )


@pytest.mark.parametrize("style", ["tabular", "paper"])
def test_a_gan_does_not_depend_on_the_others_in_its_stack(style):
    settings = GanSettings(style=style, steps=60)
    together = fit_generators([clinic(200), clinic(90, 1), clinic(150, 2)], settings, seed=0)[0]
    (alone,) = fit_generators([clinic(200)], settings, seed=0)
    for name, weights in alone.weights.items():
        np.testing.assert_array_equal(together.weights[name], weights)


def test_synthetic_cleveland_patients_are_useful_lifelike_and_not_copies(mirror):
    schema = KNOWN["cleveland"].schema
    cohort = read_cohort(read_table(mirror / "uci-heart/processed.cleveland.data", schema), schema)
    plan = plan_folds(cohort, SplitSettings(), seed=0)
    training = list(plan.training_rows(cohort))[1:6]
    pools = make_pools(training, AugmentSettings(), seed=0)
    folds = [(training[i], pools[i], cohort.take(plan.rows_of(i))) for i in range(5)]
    fidelity = score_fidelity(folds, "gan", seed=0)
    assert fidelity.trained_on_synthetic.mean() > fidelity.trained_on_real.mean() - 0.03
    assert fidelity.detection.mean() < 0.7
    assert fidelity.synthetic_distance.mean() > 0.85 * fidelity.held_out_distance.mean()
    assert not fidelity.synthetic_copies.any()

    both, is_fake = np.vstack([cohort.values, pools[0].values[:303]]), np.repeat([0, 1], 303)
    splits = StratifiedKFold(3, shuffle=True, random_state=0)
    assert (
        cross_val_score(
            RandomForestClassifier(random_state=0), both, is_fake, cv=splits, scoring="roc_auc"
        ).mean()
        < 0.7
    )


def test_the_scores_expose_copies_and_unlifelike_rows():
    real, held_out = clinic(200), clinic(100, 1)

    def scores(values, labels):
        return score_fidelity(
            [(real, Pool(values=values, labels=labels, per_real_row=1), held_out)], "gan", 0
        )

    assert scores(real.values, real.labels).synthetic_copies == 1
    unlike = scores(real.values + np.array([0, 30, 0, 0, 0, 0, 0]), 1 - real.labels)
    assert unlike.detection > 0.9
    assert unlike.trained_on_synthetic < 0.3


def test_smote_brings_the_smaller_class_to_parity_within_its_own_range():
    cohort = with_derived(clinic(400, intercept=-2.5))
    (pool,) = make_pools([cohort], AugmentSettings(method="smote"), seed=0)
    assert pool.labels.all()
    assert len(pool.labels) + cohort.labels.sum() == (cohort.labels == 0).sum()
    weights = cohort.values[cohort.labels == 1, 2]
    assert weights.min() <= pool.values[:, 2].min() < pool.values[:, 2].max() <= weights.max()
    np.testing.assert_allclose(pool.values[:, 7], pool.values[:, 2] / (pool.values[:, 1] / 100) ** 2)


def test_privacy_is_judged_against_every_row_that_a_pool_can_come_from(monkeypatch):
    monkeypatch.setattr(fidelity, "MOST_REAL", 200)
    cohort, rows = clinic(2000, intercept=-4.3), np.random.default_rng(0).permutation(2000)
    kept = fidelity.sources(cohort, rows)
    assert np.bincount(kept.labels).tolist() == [200, cohort.labels.sum()]
    assert set(cohort.rows[rows[:200]]) <= set(kept.rows)
