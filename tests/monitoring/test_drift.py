from functools import cache

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from cardiopipe.core.feed import MonitorSettings
from cardiopipe.monitoring.comparisons import compare_numbers
from cardiopipe.monitoring.drift import Monitor
from tests.monitoring import rates, wards

monitors = cache(rates.monitors)


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.mark.slow
@pytest.mark.parametrize("reference", [150, 70_000])
@pytest.mark.parametrize("rows", [60, 1000])
def test_at_most_one_undrifted_batch_in_100_alarms(reference, rows):
    assert rates.false_alarms(monitors(reference), rows) <= 0.01


def test_undrifted_batches_seldom_alarm():
    assert rates.false_alarms(monitors(300), 60, batches=300) <= 0.01


@pytest.mark.parametrize("fault", rates.FAULTS)
def test_a_fault_is_named_in_most_small_batches(fault):
    assert rates.named(monitors(300), fault, batches=40) >= 0.8


def test_only_the_changed_columns_are_named(random):
    verdict = monitors(300)[0].judge(wards.emptied(wards.in_another_unit(wards.patients(random, 200))))
    assert verdict.columns == ["cholesterol", "vessels"]
    assert verdict.describe().startswith(
        "drift in 200 rows: values of cholesterol; missing or unusable cells in vessels"
    )


def test_a_trifle_in_a_large_batch_is_no_drift(random):
    model, batch = wards.trained(random, 20_000), wards.patients(random, 20_000)
    batch[:, wards.AT["pulse"]] += 3
    assert Monitor(model, MonitorSettings()).judge(batch).drift is False
    assert Monitor(model, MonitorSettings(min_effect=0)).judge(batch).columns == ["pulse"]


@pytest.mark.parametrize("rows", [0, 29])
def test_a_small_batch_gets_no_verdict(random, rows):
    verdict = monitors(300)[0].judge(wards.emptied(wards.patients(random, rows)))
    assert (verdict.drift, verdict.columns) == (None, [])
    assert verdict.describe() == f"too few rows for a verdict ({rows}; it needs 30)"


def test_risk_can_drift_while_no_column_does(random):
    batch = wards.patients(random, 2000)
    for name in ("age", "depression", "pain"):
        batch[:, wards.AT[name]].sort()
    verdict = Monitor(wards.trained(random, 3000), MonitorSettings()).judge(batch)
    assert (verdict.drift, verdict.columns) == (True, [])
    assert verdict.describe() == "drift in 2,000 rows: predicted risk"


def test_out_of_fold_risks_with_another_spread_are_no_drift(random):
    model, batch = wards.trained(random, 3000), wards.patients(random, 1000)
    model.reference_risk = 0.5 + 0.7 * (model.reference_risk - 0.5)
    assert compare_numbers(model.reference_risk, model.risk(batch)).distance > 0.15
    assert Monitor(model, MonitorSettings()).judge(batch).drift is False


def test_a_model_that_memorised_its_training_rows_is_no_drift(random):
    model = wards.trained(random, 600, classifier=RandomForestClassifier(30, random_state=0))
    batch = wards.patients(random, 1000)
    assert compare_numbers(model.risk(model.reference.values), model.risk(batch)).distance > 0.15
    assert Monitor(model, MonitorSettings()).judge(batch).drift is False


def test_a_patients_visits_count_once(random):
    model = wards.trained(random, 2000, schema=wards.SCHEMA.model_copy(update={"group": "patient"}))
    monitor, visits = Monitor(model, MonitorSettings()), wards.patients(random, 40).repeat(30, axis=0)
    assert monitor.judge(visits).drift is True
    verdict = monitor.judge(visits, np.arange(40).repeat(30))
    assert (verdict.rows, verdict.drift) == (40, False)


def test_the_last_bits_of_tied_values_are_no_drift(random):
    values = wards.patients(random, 300)
    values[:, wards.AT["depression"]] = 0.1
    model = wards.fit(values, (np.arange(300) % 2).astype(np.int8))
    model.reference_risk = np.full(300, 0.5)
    model.risk = lambda rows: np.full(len(rows), 0.5 + 1e-10 * len(rows))
    assert Monitor(model, MonitorSettings()).judge(values[:200].astype(np.float32)).drift is False
