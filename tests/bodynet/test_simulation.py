import numpy as np
import pandas as pd
import pytest

from cardiopipe.bodynet.simulation import simulate
from cardiopipe.bodynet.triage import Triage
from cardiopipe.bodynet.vitals import sensed, vital_places
from cardiopipe.cohorts.catalogue.newborn_vitals import simulate_newborns
from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.cohorts.inference import infer_schema
from cardiopipe.core.errors import UserError
from cardiopipe.core.schema import Column
from tests.bodynet.support import newborns, settings
from tests.planted import cohort_of

# Hubs contend, and lose many readings.
CROWDED = {"channels": 2, "occupancy": 0.3, "attempts": 2}


def with_columns(*names):
    return cohort_of(
        np.full((2, len(names)), 50.0), np.arange(2), [Column(name=n, kind="number") for n in names]
    )


def test_losses_depend_on_the_seed_and_on_no_label_order_or_key():
    table = simulate_newborns(200)
    table = pd.concat([table, table[:50].assign(all_three_signs=1)], ignore_index=True)

    def received(table, seed=0):
        cohort = newborns(table=table)
        values = simulate(cohort, settings(**CROWDED), seed)[0]
        return pd.DataFrame(values, index=table.index[cohort.rows - 1]).sort_index()

    first = received(table)
    assert 0.1 < first.isna().to_numpy().mean() < 0.5
    other = table.assign(all_three_signs=1 - table["all_three_signs"]).sample(frac=1, random_state=0)
    assert received(other).equals(first)
    assert not received(table, seed=1).equals(first)


def test_a_reading_that_was_never_taken_is_not_sent_or_counted_as_lost():
    table = simulate_newborns(100)
    table.loc[:29, "rr"] = np.nan
    _, found = simulate(newborns(table=table), settings(occupancy=0.0, snr_db=(20, 20)), 0)
    tally = found.traffic["selected"]["all"]
    assert (tally.sent, tally.delivered, found.lost["selected"].sum()) == (270, 270, 0)


@pytest.mark.parametrize(
    "names",
    [
        ("hr", "rr", "spo2"),
        ("Heart Rate (bpm)", "Resp", "SpO₂"),
        ("pulse", "respiratory_rate", "O2Sat %"),
        ("HeartRate", "RR (breaths/min)", "SpO2_pct"),
        ("HR [1/min]", "Resp Rate (/min)", "Oxygen Saturation (SpO2)"),
        ("Heart rate (HR), b/min", "Respiratory rate (RR)", "O2 saturation pulseoxymetry"),
    ],
)
def test_vitals_are_found_under_their_usual_names(names):
    assert vital_places(with_columns("hr_low", *reversed(names)).about, settings()) == [3, 2, 1]


def test_a_vitals_minimum_is_not_the_vital():
    least = ("hr_min", "Resp (min)", "spo2_min")
    assert vital_places(with_columns("heart_rate", "resp", "spo2", *least).about, settings()) == [0, 1, 2]
    with pytest.raises(UserError, match=r"lack heart rate \(hr\), respiratory rate \(rr\), oxygen"):
        vital_places(with_columns(*least).about, settings())


@pytest.mark.parametrize(
    ("factors", "rows", "cause"),
    [
        ((1 / 60, 1, 1), 300, "cannot be the heart rate"),
        ((1, 16, 1), 300, "cannot be the respiratory rate"),
        ((1, 0.016, 1), 300, "cannot be the respiratory rate"),
        ((1, 1, 10), 300, "cannot be the oxygen saturation"),
        ((1, 1, 0.01), 60, "fraction in 60 rows"),
    ],
)
def test_a_vital_in_another_unit_is_refused_and_a_probe_that_is_off_is_not(factors, rows, cause):
    cohort = newborns(300)
    values = cohort.values.copy()
    values[:rows] *= factors
    with pytest.raises(UserError, match=cause):
        sensed(cohort.model_copy(update={"values": values}), settings())
    values[:], values[:200] = cohort.values, 0
    assert len(sensed(cohort.model_copy(update={"values": values}), settings())) == 300


def test_vitals_may_be_named_and_an_absent_one_is_refused():
    cohort = with_columns("pulse", "hr", "af", "spo2")
    assert vital_places(cohort.about, settings(vitals={"rr": "AF"})) == [1, 2, 3]
    with pytest.raises(UserError, match=r"lack respiratory rate \(rr\)\. .*prepare.network.vitals"):
        vital_places(cohort.about, settings())
    with pytest.raises(UserError, match="one column for two"):
        vital_places(cohort.about, settings(vitals={"rr": "hr"}))


def test_a_saturation_that_was_read_as_a_category_is_a_number_and_a_fraction_is_refused():
    table = simulate_newborns(200).assign(spo2=np.resize([90, 98, 100], 200), age=np.arange(200) % 37)
    schema = infer_schema(table, name="ward", target="all_three_signs")
    levels = Column(name="spo2", kind="category", levels=("100", "90", "98"))
    features = [levels if column.name == "spo2" else column for column in schema.features]
    cohort = sensed(read_cohort(table, schema.model_copy(update={"features": tuple(features)})), settings())
    np.testing.assert_array_equal(cohort.values, table[["hr", "rr", "spo2"]].to_numpy()[cohort.rows - 1])
    with pytest.raises(UserError, match="fraction"):
        sensed(cohort.model_copy(update={"values": cohort.values / [1, 1, 100]}), settings())


def test_the_newborn_rule_is_the_simulated_label():
    cohort = newborns(20_000)
    triage = Triage.of(cohort.values, cohort.about, settings())
    assert triage.patients == "newborn"
    assert (triage.rule(cohort.values) == cohort.labels).all()
    assert cohort.labels.mean() == pytest.approx(0.085, abs=0.006)


def test_adults_get_the_adult_thresholds(mirror):
    table = pd.read_csv(mirror / "vitals/eicu_people.csv")[["hr", "rr", "spo2"]]
    values, schema = table.to_numpy(float), with_columns(*table).about
    triage = Triage.of(values, schema, settings())
    assert triage.patients == "adult"
    papers = Triage.of(values, schema, settings(patients="newborn"))
    assert triage.critical(values).any(axis=1).mean() < 0.4 < 0.6 < papers.critical(values).any(axis=1).mean()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"hubs": 0}, "network.hubs is 0"),
        ({"channels": 80}, "network.channels is 80"),
        ({"rate_kbps": 121.4}, "does not fit a slot of 2 ms"),
        ({"rate_kbps": 500}, "485.7"),
        ({"slot_ms": 1.7}, "multiple of 0.5"),
        ({"snr_db": [16, 6]}, "Swap them"),
        ({"occupancy": 1.5}, "share from 0 to 1"),
        ({"occupancy": [0, 5]}, "positive shapes"),
        ({"deadline_ms": 3}, "no reading can meet"),
        ({"tampered": -0.1}, "network.tampered"),
        ({"thresholds": {}}, "lacks the adult set"),
        ({"thresholds": {"adult": {"hr": {}, "rr": {}, "spo2": {"below": 0.92}, "signs": 1}}}, "in percent"),
        ({"thresholds": {"adult": {"hr": {}, "rr": {}, "spo2": {"below": 92}, "signs": 2}}}, "flag no one"),
        ({"selection": {"sampler": "dingo"}}, "sampler 'dingo'"),
    ],
)
def test_impossible_settings_are_refused_with_their_cause(changes, cause):
    with pytest.raises(UserError, match=cause):
        settings(**changes)
