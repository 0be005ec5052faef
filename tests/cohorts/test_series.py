import numpy as np
import pandas as pd
import pytest

from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.cohorts.folds import plan_folds
from cardiopipe.cohorts.inference import infer_schema
from cardiopipe.cohorts.series import Windows, recent_values, with_episodes
from cardiopipe.core.params import SplitSettings

VITALS = ["hr", "rr", "spo2"]


def monitored(people=40, readings=10):
    """Each person has two stays, whose clocks both start at 0. Many readings are equal by chance."""
    rng, stay = np.random.default_rng(0), np.arange(2 * people).repeat(readings)
    ill = stay % 3 == 0
    table = pd.DataFrame(rng.integers([70, 10, 85], [95, 30, 100], (len(stay), 3)) * 1.0, columns=VITALS)
    table = table.assign(hr=table["hr"] + 15 * ill, person_id=stay // 2 + 500, stay_id=stay + 9000)
    table = table.assign(minute=30 * np.tile(np.arange(readings), 2 * people), ill=ill.astype(int))
    table.loc[rng.random(len(table)) < 0.1, "rr"] = np.nan
    return table.sample(frac=1, random_state=0).reset_index(drop=True)


def cohort_from(table):
    schema = infer_schema(table, name="icu", target="ill", group="person_id", time="minute")
    return with_episodes(read_cohort(table, schema), table)


def test_a_window_holds_consecutive_readings_of_one_stay_and_is_named_by_its_last():
    table = monitored()
    windows = Windows.cut(cohort_from(table), 4).cohort()
    ordered = table.assign(row=table.index + 1).sort_values("minute")
    expected = ordered.groupby(["stay_id", ordered["minute"] // 120]).agg(
        dict.fromkeys(VITALS, "median") | {"row": "last", "ill": "last"}
    )
    expected = expected.set_index("row").loc[windows.rows]
    assert (windows.about.episode, len(windows), len(set(windows.keys))) == ("stay_id", 240, 240)
    np.testing.assert_array_equal(windows.values, expected[VITALS])
    np.testing.assert_array_equal(windows.labels, expected["ill"])


def test_the_order_of_the_file_changes_no_window():
    first, second = (Windows.cut(cohort_from(t), 4).cohort() for t in (monitored(), monitored()[::-1]))
    np.testing.assert_equal([first.values, first.keys], [second.values, second.keys])


def test_people_share_a_fold_and_equal_readings_do_not_link_them():
    windows = Windows.cut(cohort_from(monitored()), 1).cohort()
    plan = plan_folds(windows.linkable(), SplitSettings(), 0)
    assert len(set(plan.groups)) == 40
    assert (pd.Series(plan.folds).groupby(windows.groups).nunique() == 1).all()


@pytest.mark.parametrize("time", [None, "minute"])
def test_equal_readings_do_not_link_people_whose_readings_have_no_time(time):
    table = monitored(readings=40).assign(minute=np.nan)
    schema = infer_schema(table, name="icu", target="ill", group="person_id", time=time)
    readings = read_cohort(table, schema)
    windows = Windows.cut(readings, 12).cohort()
    assert (windows.about.window, windows.times) == (1, None)
    np.testing.assert_array_equal(windows.values, table[VITALS].to_numpy()[windows.rows - 1])
    assert sorted(windows.rows) == sorted(readings.rows)
    assert np.bincount(plan_folds(windows.linkable(), SplitSettings(), 0).groups).tolist() == [80] * 40


def test_only_a_shared_clock_gives_later_patients():
    table = monitored()
    assert Windows.cut(cohort_from(table), 4).cohort().times is None
    calendar = table.assign(minute=table["minute"] + 1000 * table["stay_id"])
    assert Windows.cut(cohort_from(calendar), 4).cohort().times is not None


def test_one_row_a_person_is_no_series():
    cohort = cohort_from(monitored().drop_duplicates("person_id"))
    assert Windows.cut(cohort, 4).cohort().about.window is None


@pytest.mark.parametrize("size", [1, 5])
def test_a_scored_row_is_the_window_that_training_saw_end_there(size):
    table = monitored()
    windows, values = Windows.cut(cohort_from(table), size).cohort(), table[VITALS].to_numpy()
    np.testing.assert_array_equal(
        recent_values(table, values, windows.about)[windows.rows - 1], windows.values
    )
    np.testing.assert_array_equal(recent_values(table[VITALS], values, windows.about), values)


def test_a_series_is_found_under_other_spellings_and_its_absence_is_told(caplog):
    table = monitored()
    schema, values = Windows.cut(cohort_from(table), 4).cohort().about, table[VITALS].to_numpy()
    respelled = table.rename(columns={"person_id": "Person Id", "stay_id": "StayID"})
    np.testing.assert_array_equal(
        recent_values(respelled, values, schema), recent_values(table, values, schema)
    )
    assert not caplog.text
    recent_values(table.drop(columns="minute"), values, schema)
    assert "lacks minute, so each reading is scored alone" in caplog.text
