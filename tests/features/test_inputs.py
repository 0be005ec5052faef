import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import MinMaxScaler

from cardiopipe.core.recipe import EncodeSettings
from cardiopipe.core.schema import Column
from cardiopipe.features.derived import with_derived
from cardiopipe.features.encoding import Encoder, typical_rows
from cardiopipe.features.inputs import Design
from cardiopipe.features.pca import Basis
from cardiopipe.features.profiles import profile_clusters
from tests.planted import clinic, cohort_of

COHORT = with_derived(clinic(400))


def encoder(cohort=COHORT, **settings):
    return Encoder.fit(cohort.values, cohort.about, EncodeSettings(**settings))


def test_bmi_and_mean_pressure():
    cohort = clinic(1).model_copy(update={"values": np.array([[50, 200, 80, 120, 90, 0, 0.0]])})
    derived = with_derived(cohort)
    assert derived.about.names[-2:] == ["bmi", "map"]
    assert derived.values[0, -2:].tolist() == [20, 100]
    assert with_derived(derived).about == derived.about


def test_clinical_bins_are_not_applied_in_unstated_units():
    columns = [Column(name=name, kind="number") for name in ("Height", "Weight")]
    cohort = with_derived(cohort_of(np.array([[1.8, 80], [0, 70]]), np.array([0, 1]), columns))
    assert cohort.about.features[-1].edges == ()
    assert np.isnan(cohort.values[1, -1])


def test_one_hot_encoding_fills_gaps_and_marks_the_common_ones():
    fitted = encoder()
    matrix = fitted.transform(COHORT.values)
    # Age and its gap mark, four numbers, sex, four levels of pain and its gap mark, BMI and mean pressure.
    assert np.bincount(fitted.owners).tolist() == [2, 1, 1, 1, 1, 1, 5, 1, 1]
    no_age = np.isnan(COHORT.values[:, 0])
    assert ((matrix[:, 1] > 0) == no_age).all()
    assert (matrix[no_age, 0] == np.median(matrix[~no_age, 0])).all()
    assert matrix[:, 2].std() == pytest.approx(1)
    assert ((matrix[:, 10] > 1e-9) == (COHORT.values[:, 6] == 3)).all()


def test_an_absurd_value_counts_as_the_largest_seen():
    row = COHORT.values[:1].copy()
    row[0, 2] = 1e9
    assert encoder().transform(row)[0, 3] == encoder().transform(COHORT.values)[:, 3].max()


def test_empty_and_constant_columns_become_zeros():
    cohort = cohort_of(np.array([[np.nan, 5.0]] * 4), np.array([0, 1, 0, 1]))
    assert not encoder(cohort).transform(np.array([[3.0, 9.0]])).any()


def test_the_hho_papers_encoding():
    fitted = encoder(categories="ordinal", scale="min-max", bin=True, keep_sources=False)
    assert [COHORT.about.names[i] for i in fitted.features] == ["age", "sex", "pain", "bmi", "map"]
    bins = np.digitize(COHORT.values[:, [7]], [18.5, 25, 30, 35, 40])
    inside = (bins > bins.min()) & (bins < bins.max())
    np.testing.assert_allclose(
        fitted.transform(COHORT.values)[:, [3]][inside], MinMaxScaler().fit_transform(bins)[inside], atol=0.05
    )
    assert 0.8 < typical_rows(COHORT.values, COHORT.about, 0.02).mean() < 0.95


def test_a_mask_keeps_all_of_a_features_columns_and_never_none():
    fitted = encoder()
    design = Design(encoder=fitted, centres=fitted.codes(COHORT.values[:2]))
    pain = np.arange(9) == 6
    assert design.columns(False, pain).tolist() == [7, 8, 9, 10, 11]
    assert design.columns(True, pain).tolist() == [7, 8, 9, 10, 11, 14, 15]
    assert design.columns(False, np.arange(10) == 9).tolist() == [14, 15]
    profiles = profile_clusters(COHORT, design)
    assert sum(each.patients for each in profiles) == 400
    assert profiles[0].modes["sex"] == "fm"[int(COHORT.values[0, 5])]


@pytest.mark.parametrize("components", [3, 0.9])
def test_pca_agrees_with_scikit_learn(components):
    matrix = encoder().transform(COHORT.values)
    ours = Basis.fit(matrix.mean(axis=0), np.cov(matrix, rowvar=False), components).project(matrix)
    np.testing.assert_allclose(
        ours, PCA(components, whiten=True, svd_solver="full").fit_transform(matrix), atol=1e-8
    )


@pytest.mark.parametrize("zeros", [0, 0.96])
@pytest.mark.parametrize("rows", [60, 300, 5000])
def test_one_typing_error_does_not_flatten_a_column(rows, zeros):
    rng = np.random.default_rng(0)
    values = rng.normal(240, 50, (max(rows, int(1000 * zeros)), 1))
    values[: int(zeros * len(values))] = 0
    typo = np.vstack([values, [[99999]]])
    assert encoder(cohort_of(typo, typo[:, 0] > 0)).transform(values).std() > 0.6


def test_trimming_keeps_rows_with_a_missing_measurement():
    values = COHORT.values.copy()
    values[::3, 1] = values[:, 2] = np.nan
    assert typical_rows(values, COHORT.about, 0.02)[::3].mean() > 0.9
