import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from cardiopipe.cohorts.conform import read_features
from cardiopipe.core.errors import UserError
from cardiopipe.core.feed import MonitorSettings
from cardiopipe.core.schema import Ordering
from cardiopipe.monitoring.batches import judge_file, read_batch
from tests.monitoring import wards

SCHEMA = wards.SCHEMA.model_copy(
    update={"group": "patient", "rules": (Ordering(greater="pressure", lesser="age"),)}
)


@pytest.fixture(scope="module")
def model():
    return wards.trained(np.random.default_rng(0), 300, schema=SCHEMA)


@pytest.fixture
def table():
    table = pd.DataFrame(wards.patients(np.random.default_rng(1), 80), columns=SCHEMA.names)
    return table.assign(**{name: table[name].map(dict(enumerate("abcd"))) for name in wards.CATEGORIES})


@pytest.fixture
def judge(model, tmp_path):
    def judge(table, **options):
        table.to_csv(tmp_path / "batch.csv", index=False, **options)
        return judge_file(model, tmp_path / "batch.csv", MonitorSettings())

    return judge


def test_a_file_saved_another_way_gets_the_same_verdict(judge, table):
    assert judge(table).drift is False
    other = table.iloc[::-1, ::-1].rename(columns=str.upper).assign(note="seen")
    assert judge(other, sep=";", decimal=",") == judge(table)


@pytest.mark.parametrize(
    ("change", "columns"),
    [
        ({"cholesterol": lambda t: t.cholesterol / 38.67}, ["cholesterol"]),
        ({"depression": lambda t: t.depression * 5}, ["depression"]),
        ({"pulse": np.nan}, ["pulse"]),
        ({"sex": lambda t: t.sex.map({"a": "F", "b": "M"})}, ["sex"]),
        ({"sugar": lambda t: t.sugar.map({"a": "b", "b": "a"})}, ["sugar"]),
        ({"age": lambda t: t.pressure, "pressure": lambda t: t.age - 30}, ["age", "pressure"]),
    ],
)
def test_a_broken_feed_is_drift_and_is_named(judge, table, change, columns):
    verdict = judge(table.assign(**change))
    assert (verdict.drift, verdict.columns) == (True, columns)


def test_a_batch_is_read_as_prediction_reads_it(table, caplog):
    table.loc[0, "age"], table.loc[1, "sex"], table.loc[2, ["age", "pressure"]] = 500, "?!", (90, 80)
    values, _ = read_batch(table, SCHEMA)
    assert "'age' is unusable in 2 of 80 rows" in caplog.text
    assert np.isnan(values[[0, 1, 2, 2], [0, 5, 0, 1]]).all()
    np.testing.assert_array_equal(values, read_features(table, SCHEMA))


def test_the_group_column_is_used(judge, table):
    verdict = judge(table.assign(Patient=np.arange(80) // 4))
    assert (verdict.rows, verdict.drift) == (20, None)


def test_an_absent_column_is_an_error_that_names_it(judge, table):
    with pytest.raises(UserError, match="'pulse'"):
        judge(table.drop(columns="pulse"))


@pytest.mark.parametrize(
    ("module", "spared"),
    [("monitoring.batches", {"evidently"}), ("stages.monitor", {"evidently", "torch", "scipy", "pandas"})],
)
def test_heavy_libraries_are_not_imported(module, spared):
    code = f"import sys, cardiopipe.{module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not spared & set(loaded.split())
