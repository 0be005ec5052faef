import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from cardiopipe.cohorts.conform import read_cohort, read_features
from cardiopipe.cohorts.reading import read_table
from cardiopipe.core.cohort import UNLABELLED
from cardiopipe.core.errors import UserError
from cardiopipe.core.schema import Column, Ordering, Outcome, Schema

SCHEMA = Schema(
    name="clinic",
    features=(
        Column(name="high bp", kind="number", low=60, high=250, unit="mmHg", missing_codes=(0,)),
        Column(name="low bp", kind="number"),
        Column(name="smoker", kind="category", levels=("0", "1"), missing_codes=(9,)),
        Column(name="pain", kind="category", levels=("None", "Mild", "Severe")),
        Column(name="mean bp", kind="number", derived_from=("high bp", "low bp")),
    ),
    outcome=Outcome(name="ill", positive=("yes",), negative=("no",)),
    rules=(Ordering(greater="high bp", lesser="low bp"),),
)
TABLE = pd.DataFrame(
    {
        "high bp": [120, 0, 999, 80, 130, 120],
        "low bp": [80.5, 70, 90, 95, np.inf, 80.5],
        "smoker": [1, 0, 9, 2, 1, 1],
        "pain": ["None", "severe ", "?", "odd", "MILD", "None"],
        "ill": ["yes", "no", None, "YES", "no", "no"],
        "patient": ["a", "b", "b", None, "c", "d"],
    }
)
VALUES = [
    [120, 80.5, 1, 0],
    [nan, 70, 0, 2],
    [nan, 90, nan, nan],
    [nan, nan, nan, nan],
    [130, nan, 1, 1],
    [120, 80.5, 1, 0],
]


def in_file_order(cohort):
    return cohort.take(np.argsort(cohort.rows))


def test_unusable_cells_become_missing_and_are_logged_without_their_values(caplog):
    assert_array_equal(read_features(TABLE, SCHEMA), VALUES)
    assert "'high bp' is unusable in 2 of 6 rows (first in row 3)" in caplog.text
    assert "999" not in caplog.text


def test_training_gets_the_values_that_prediction_gets():
    cohort = in_file_order(read_cohort(TABLE, SCHEMA))
    assert_array_equal(cohort.values, VALUES)
    assert cohort.labels.tolist() == [1, 0, UNLABELLED, 1, 0, 0]


@pytest.mark.parametrize(
    "smoker",
    [
        [1.0, 0.0, nan],
        [True, False, None],
        ["1.0", " 0", "n/a"],
        ["Yes", "no", ""],
        pd.array([1, 0, None], "Int8"),
        pd.array([True, False, None], "boolean"),
        pd.Categorical([1, 0, None]),
    ],
)
def test_any_type_of_column_is_read(smoker):
    frame = pd.DataFrame({"PAIN": "mild", "Smoker": smoker, " LowBP": "80,5", "High  BP": 120, 7: "extra"})
    frame.index = [5, 5, 1]
    assert_array_equal(read_features(frame, SCHEMA), [[120, 80.5, code, 1] for code in (1, 0, nan)])


def test_no_rows_give_no_values():
    assert read_features(TABLE[:0], SCHEMA).shape == (0, 4)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (TABLE.drop(columns=["pain", "smoker"]), "lacks the columns 'smoker', 'pain'"),
        (TABLE.assign(Pain="x"), "2 columns named 'pain'"),
        (TABLE.assign(**{"high bp": 16.0}), "'high bp' must be a number from 60 up to 250 mmHg"),
        (TABLE[:1].assign(smoker="M"), "'smoker' must be one of 0, 1"),
        (pd.concat([TABLE] * 5).assign(smoker=[1, 2, 2] * 10), "'smoker' must be one of 0, 1"),
        (pd.concat([TABLE] * 5).assign(**{"high bp": 80, "low bp": 120}), "swapped"),
        (TABLE.assign(**{"low bp": "1,250"}), "ambiguous"),
    ],
)
def test_a_table_that_cannot_mean_what_the_schema_says_is_refused(frame, cause):
    with pytest.raises(UserError, match=cause):
        read_features(frame, SCHEMA)


def test_a_column_that_is_empty_or_all_missing_codes_is_no_error():
    assert np.isnan(read_features(TABLE.assign(**{"high bp": 0, "pain": None}), SCHEMA)[:, [0, 3]]).all()


def test_an_unlisted_outcome_names_its_row():
    with pytest.raises(UserError, match="first in row 2"):
        read_cohort(TABLE.assign(ill=["yes", "maybe", "no"] * 2), SCHEMA)


@pytest.mark.parametrize("roles", [{}, {"id": "patient"}, {"group": "patient"}])
def test_a_shuffled_and_resaved_file_is_the_same_cohort(roles, tmp_path):
    schema = SCHEMA.model_copy(update=roles)
    table = pd.concat([TABLE, TABLE.assign(**{"low bp": 61}), TABLE.assign(patient="e")])
    shuffled = table.sample(frac=1, random_state=1).iloc[:, ::-1].rename(columns=str.upper)
    shuffled.to_csv(tmp_path / "again.csv", sep=";", decimal=",", index=False)
    first, second = read_cohort(table, schema), read_cohort(read_table(tmp_path / "again.csv"), schema)
    for field in ("values", "labels", "keys", "groups"):
        assert_array_equal(getattr(first, field), getattr(second, field))
    assert (first.keys[:-1] <= first.keys[1:]).all()


def test_keys_follow_the_features_and_never_the_label():
    keys = in_file_order(read_cohort(TABLE, SCHEMA)).keys
    assert keys[0] == keys[5]
    assert len(set(keys)) == 5
    assert_array_equal(in_file_order(read_cohort(TABLE.assign(ill="no"), SCHEMA)).keys, keys)


def test_keys_survive_edits_to_the_order_of_a_schema():
    pain = Column(name="Pain", kind="category", levels=("severe", "new", "mild", "none"))
    edited = SCHEMA.model_copy(update={"features": (pain, *SCHEMA.features[:3])})
    assert_array_equal(read_cohort(TABLE, edited).keys, read_cohort(TABLE, SCHEMA).keys)


def test_keys_are_the_ones_that_registered_models_hold():
    assert read_cohort(TABLE[:1], SCHEMA).keys.tolist() == [6037486395848748108]
    assert read_cohort(TABLE[:1], SCHEMA.model_copy(update={"id": "patient"})).keys.tolist() == [
        3405396810240292928
    ]


def test_a_patients_rows_share_a_key_or_a_group():
    by_id = in_file_order(read_cohort(TABLE, SCHEMA.model_copy(update={"id": "patient"})))
    by_group = in_file_order(read_cohort(TABLE, SCHEMA.model_copy(update={"group": "patient"})))
    assert pd.factorize(by_id.keys)[0].tolist() == [0, 1, 1, 2, 3, 4]
    assert pd.factorize(by_group.groups)[0].tolist() == [0, 1, 1, 2, 3, 4]
    assert_array_equal(by_id.groups, by_id.keys)
    assert by_group.keys[1] != by_group.keys[2]
