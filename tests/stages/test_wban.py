"""The body-area network as a whole study."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sklearn.metrics import roc_auc_score

from cardiopipe.bodynet import frames
from cardiopipe.cohorts.catalogue.newborn_vitals import simulate_newborns
from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.cohorts.folds import FoldPlan
from cardiopipe.cohorts.inference import infer_schema
from cardiopipe.cohorts.series import recent_values
from cardiopipe.core.cohort import Cohorts
from cardiopipe.core.errors import UserError
from cardiopipe.core.params import Study
from cardiopipe.core.workspace import Workspace
from cardiopipe.features.menus import Encoders
from cardiopipe.monitoring.drift import Monitor
from cardiopipe.registry.bundle import Model
from cardiopipe.registry.gate import champion_risks
from cardiopipe.registry.manifest import REFERENCE, Reference
from cardiopipe.search.winners import Winners
from cardiopipe.serving.description import openapi, page
from cardiopipe.serving.scorer import Scorer
from cardiopipe.stages import dispatch
from cardiopipe.stages.context import Context
from tests.bodynet.support import newborns, params
from tests.cohorts.test_series import cohort_from, monitored
from tests.planted import STAGES, read_predictions, run_stages

BRIEF = {
    "split": {"folds": 3},
    "encode": {"deep": {"epochs": 10, "learning_rate": 0.02}},
    "select": {"evaluations": 10},
    "tune": {
        "epochs": 8,
        "networks": {"bilstm": {"architecture": "bilstm", "width": 8, "learning_rate": 0.02}},
    },
    "train": {"repeats": 1, "ablate": []},
    "evaluate": {"baselines": [], "resamples": 100},
}
LOSSY = {"attempts": 1, "occupancy": 0.3}


def network_json(context):
    return json.loads((context.reports / "network.json").read_text())


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return run_stages(tmp_path_factory.mktemp("wban"), params(LOSSY, **BRIEF), newborns(600))


def test_lost_readings_reach_the_models_and_the_rule_as_missing(study):
    found, cohorts = network_json(study), study.read("prepare", Cohorts)
    tally, gaps = found["traffic"]["selected"]["all"], np.isnan(cohorts.received)
    assert gaps.sum() == tally["readings"] - tally["delivered"] > 400
    assert found["objective"]["selected"] < found["objective"]["random"]
    predictions = read_predictions(study).set_index("row").loc[cohorts.own.rows]
    assert (predictions["risk_rule"] == cohorts.own.labels * ~gaps.any(axis=1)).all()
    metrics = json.loads((study.reports / "metrics.json").read_text())
    assert found["roc_auc"]["selected"] == pytest.approx(metrics["roc_auc"], abs=1e-3)
    aucs = [point["roc_auc"] for point in found["packet_loss"]]
    assert aucs[0] > metrics["roc_auc"] > aucs[-1]


def test_the_report_shows_the_network(study):
    report = (study.folder() / "bundle/report.html").read_text()
    assert all(f'<section id="{id}">' in report for id in ("classifiers", "losses", "traffic", "optimizers"))
    assert "judged by the newborn thresholds" in report
    assert "reading alone" not in page(Model.open(study.folder() / "bundle"), "s")


def test_a_cohort_without_the_vitals_is_refused_before_its_table_is_read(tmp_path):
    study = Study(cohort="cleveland", recipe="wban", source="absent.csv", external=())
    context = Context(
        Workspace(tmp_path), params().model_copy(update={"studies": {"s": study}}), "s", "ingest"
    )
    with pytest.raises(UserError, match="needs three vital signs"):
        dispatch.run(context)
    assert not list(tmp_path.iterdir())


def test_clean_new_readings_are_neither_drift_nor_implausible(study):
    model, table = Model.open(study.folder() / "bundle"), simulate_newborns(1000, seed=5)
    assert Monitor(model, study.params.monitor).judge(table[model.schema.names].to_numpy()).drift is False
    scored = model.predict(table)
    assert (scored[["missing", "implausible"]] == "").all(axis=None)
    assert scored["risk"][table["all_three_signs"] == 1].mean() > 3 * scored["risk"].median()


def test_a_critical_patient_who_lacks_a_vital_still_raises_the_alert(study):
    model = Model.open(study.folder() / "bundle")
    ill, well = {"hr": 70, "rr": 65, "spo2": 86}, {"hr": 140, "rr": 38, "spo2": 98}
    patients = [each | {vital: None} for each in (ill, well) for vital in ill]
    assert model.predict(pd.DataFrame(patients))["prediction"].tolist() == [1, 1, 1, 0, 0, 0]
    assert [each["prediction"] for each in Scorer(model).predictions(patients, explain=False)] == [
        1,
        1,
        1,
        0,
        0,
        0,
    ]


def test_a_gap_in_a_vital_is_scored_and_explained_as_it_is_served(study):
    model, winners = Model.open(study.folder() / "bundle"), study.read("train", Winners)
    arrived, plan = study.read("prepare", Cohorts).arrived, study.read("split", FoldPlan)
    row = np.flatnonzero((np.isnan(arrived.values) == [True, False, False]).all(axis=1))[0]
    fold = plan.folds[row]
    quantiles = np.nanquantile(arrived.values[plan.folds != fold, 0], (np.arange(20) + 0.5) / 20)
    whole = np.column_stack([quantiles, np.tile(arrived.values[row, 1:], (20, 1))])
    assert model.reference_risk[row] == pytest.approx(winners.folds[fold].served.risk(whole).mean(), abs=1e-5)

    patient = pd.DataFrame([{"hr": None, "rr": 65, "spo2": 86}])
    explained = model.explain(patient).sum(axis=1) + model.typical_risk
    assert explained[0] == pytest.approx(model.predict(patient)["risk"][0], abs=1e-5)


def test_prediction_does_not_import_lightning(study):
    script = (
        "import pathlib, sys, numpy; from cardiopipe.registry.bundle import Model;"
        "Model.open(pathlib.Path(sys.argv[1])).risk(numpy.ones((1, 3))); sys.exit('lightning' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, study.folder() / "bundle"]).returncode == 0


def test_folds_owe_nothing_to_the_losses(tmp_path):
    table = simulate_newborns(200)
    cohort = newborns(table=pd.concat([table, table], ignore_index=True))
    context = run_stages(tmp_path, params({"attempts": 1, "occupancy": 0.7}), cohort, ["prepare", "split"])
    plan = context.read("split", FoldPlan)
    assert np.isnan(context.read("prepare", Cohorts).received).all(axis=1).sum() > 50
    assert len(set(plan.groups)) == 200
    assert (pd.Series(plan.folds).groupby((cohort.rows - 1) % 200).nunique() == 1).all()


def test_the_cnn_never_learns_from_the_rows_that_judge_its_features(tmp_path):
    cohort, settings = newborns(200), params(**BRIEF)
    before = run_stages(tmp_path, settings, cohort, ["prepare", "split", "encode"])
    final, first = before.read("split", FoldPlan).sets[0], before.read("encode", Encoders).each[0]

    def changes(rows):
        labels = np.where(np.isin(np.arange(200), rows), 1 - cohort.labels, cohort.labels)
        after = run_stages(
            tmp_path, settings, cohort.model_copy(update={"labels": labels}), ["prepare", "encode"]
        )
        moved = after.read("encode", Encoders).each[0].transform(cohort.values) != first.transform(
            cohort.values
        )
        return moved[:, :8].any(), moved[:, 8:].any()

    assert changes(final.stop) == (False, False)
    assert changes(final.fit) == (False, True)


def test_with_every_channel_busy_the_run_reports_the_loss_and_keeps_no_key(tmp_path, monkeypatch, caplog):
    keys = []

    def cipher(key):
        keys.append(key)
        return AESGCM(key)

    cipher.generate_key = AESGCM.generate_key
    monkeypatch.setattr(frames, "AESGCM", cipher)
    caplog.set_level("DEBUG", "cardiopipe")
    context = run_stages(tmp_path, params({"occupancy": 1}, **BRIEF), newborns(200))
    tally = network_json(context)["traffic"]["selected"]["all"]
    assert (tally["sent"], tally["delivered"], tally["dropped"]["late"]) == (600, 0, 600)
    assert json.loads((context.reports / "metrics.json").read_text())["roc_auc_low"] < 0.5
    assert "lost 600 of 600 readings" in (context.folder() / "bundle/report.html").read_text()
    written = caplog.text.encode() + b"".join(f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())
    assert len(set(keys)) == len(keys) >= 8
    assert not any(form in written for key in keys for form in (key, key.hex().encode(), repr(key).encode()))


def test_a_series_is_scored_by_window_and_split_by_person(tmp_path):
    table = monitored(60)
    context = run_stages(tmp_path, params(prepare={"window": 5}, **BRIEF), cohort_from(table))
    predictions = read_predictions(context)
    ends = table.iloc[predictions["row"] - 1].assign(fold=predictions["fold"].to_numpy())
    assert sorted(set(ends["minute"])) == [120, 270]
    assert ends["ill"].tolist() == predictions["label"].tolist()
    assert (ends.groupby("person_id")["fold"].nunique() == 1).all()

    model = Model.open(context.folder() / "bundle")
    np.testing.assert_array_equal(
        model.reference.values, table[model.schema.names].iloc[model.reference.rows - 1]
    )
    windows = context.read("prepare", Cohorts).own
    risk = model.predict(table)["risk"].to_numpy()
    np.testing.assert_allclose(risk[windows.rows - 1], model.risk(windows.values), atol=1e-5)
    lapse = table.assign(**{name: table[name].mask(table["minute"] == 90) for name in ("hr", "spo2")})
    assert model.predict(lapse)["risk"].notna().all()
    for text in (page(model, "s"), json.dumps(openapi(model, "s", guarded=False))):
        assert "windows of up to 5 readings of one person. The service scores each reading alone" in text


def test_the_gate_gives_the_champion_the_windows_that_reached_the_challenger(tmp_path):
    table, settings = monitored(70), params(LOSSY, prepare={"window": 5}, **BRIEF)
    old = run_stages(tmp_path / "old", settings, cohort_from(table[table["person_id"] < 540]))
    new = run_stages(tmp_path / "new", settings, cohort_from(table))
    champion, arrived = Model.open(old.folder() / "bundle"), new.read("prepare", Cohorts).arrived
    risks = champion_risks(champion.folder, Reference.load(new.folder() / "bundle" / REFERENCE))
    strangers = table["person_id"].to_numpy()[arrived.rows - 1] >= 540
    np.testing.assert_array_equal(risks[strangers], champion.risk(arrived.values[strangers]))
    assert sorted(risks[~strangers]) == sorted(champion.reference_risk)


def test_readings_without_a_time_are_scored_one_by_one_and_split_by_person(tmp_path):
    table = monitored(30).drop(columns="minute")
    cohort = read_cohort(table, infer_schema(table, name="icu", target="ill", group="person_id"))
    predictions = read_predictions(run_stages(tmp_path, params(**BRIEF), cohort))
    assert predictions["label"].tolist() == table["ill"].tolist()
    assert (predictions.groupby(table["person_id"])["fold"].nunique() == 1).all()


def test_an_external_series_is_scored_as_predict_would_and_loses_nothing(tmp_path):
    table, settings = monitored(70), params(LOSSY, prepare={"window": 5}, **BRIEF)
    here, there = table[table["person_id"] < 550], table[table["person_id"] >= 550]
    context = run_stages(tmp_path, settings, cohort_from(here), [])
    context.write(Cohorts(own=cohort_from(here), external={"there": cohort_from(there)}))
    for stage in STAGES:
        dispatch.run(context := replace(context, stage=stage))
    model = Model.open(context.folder() / "bundle")
    windows = recent_values(there, there[model.schema.names].to_numpy(), model.schema)
    np.testing.assert_allclose(model.predict(there)["risk"], risk := model.risk(windows), atol=1e-5)
    metrics = json.loads((context.reports / "metrics.json").read_text())
    assert metrics["external_there_roc_auc"] == pytest.approx(roc_auc_score(there["ill"], risk), abs=1e-3)
