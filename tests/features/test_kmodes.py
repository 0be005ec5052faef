import numpy as np
import pytest
from kmodes.kmodes import KModes

from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.cohorts.reading import read_table
from cardiopipe.core.recipe import EncodeSettings
from cardiopipe.features.derived import with_derived
from cardiopipe.features.encoding import Encoder
from cardiopipe.features.kmodes import assign, fit_kmodes
from tests.planted import clinic


def binned(cohort):
    return Encoder.fit(cohort.values, cohort.about, EncodeSettings(keep_sources=False)).codes(cohort.values)


def assert_no_dearer_than_kmodes(codes, clusters, seed):
    centres = fit_kmodes(codes, clusters, 5, np.random.default_rng(seed))
    cost = (codes[:, None] != centres).sum(axis=2).min(axis=1).sum()
    assert cost <= KModes(clusters, init="Huang", n_init=5, random_state=seed).fit(codes).cost_


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("clusters", [2, 4, 8])
def test_the_cost_is_no_higher_than_that_of_kmodes(clusters, seed):
    assert_no_dearer_than_kmodes(binned(clinic(300, seed)), clusters, seed)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("cleveland", "uci-heart/processed.cleveland.data"),
        ("kaggle-cardio", "kaggle-cardio/cardio_train.csv"),
    ],
)
def test_the_cost_is_no_higher_on_real_patients(mirror, name, file):
    schema = KNOWN[name].schema
    assert_no_dearer_than_kmodes(
        binned(with_derived(read_cohort(read_table(mirror / file, schema), schema))), 8, 0
    )


def test_planted_clusters_are_found_largest_first():
    rng = np.random.default_rng(0)
    modes, truth = rng.integers(0, 4, (3, 12)), np.repeat([0, 1, 2], [200, 120, 60])
    codes = np.where(rng.random((380, 12)) < 0.1, rng.integers(0, 4, (380, 12)), modes[truth])
    centres = fit_kmodes(codes, 3, 5, rng)
    np.testing.assert_array_equal(centres, modes)
    assert (assign(codes, centres) == truth).mean() > 0.99


def test_there_are_never_more_centres_than_distinct_rows():
    codes = np.array([[0, 1], [1, 0], [0, 1]])
    assert fit_kmodes(codes, 8, 2, np.random.default_rng(0)).tolist() == [[0, 1], [1, 0]]


def test_rows_that_differ_only_in_the_first_of_many_columns_stay_apart():
    # Each row has more patterns than 64 bits can number.
    codes = np.tile(np.random.default_rng(0).integers(1, 4, 200, dtype=np.int16), (30, 1))
    codes[:, 0] = np.arange(30) % 3
    centres = fit_kmodes(codes, 3, 1, np.random.default_rng(0))
    np.testing.assert_array_equal(np.unique(centres, axis=0), codes[:3])
