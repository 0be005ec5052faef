"""The watch, with a real champion."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from cardiopipe.core.errors import UserError
from cardiopipe.feed.history import history_page
from cardiopipe.feed.watch import untrained_release
from cardiopipe.feed.windows import verdict_of
from cardiopipe_flows.commands.watching import monitor
from tests.feed.clinic import make_clinic
from tests.feed.nights import FOLLOW_UP, NIGHTS, SHIFT, make_hospital
from tests.monitoring import wards
from tests.reporting.browser import opened


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return make_clinic(tmp_path_factory.mktemp("trained")).train()


def older(values):
    values[:, wards.AT["age"]] += 14
    return values


def needs_retraining(clinic):
    with clinic.ledger() as ledger:
        return untrained_release(clinic.workspace, "s", ledger) is not None


def test_silence_alerts_once_for_each_stop_and_repeats_do_not_hide_it(tmp_path):
    clinic = make_clinic(tmp_path)
    clinic.watch(day=100)
    assert not clinic.workspace.feed("s").exists()
    export = clinic.draw(3)
    for day, alerts in ((0, 0), (7, 0), (8, 1), (9, 1)):
        clinic.drop(export, day)
        clinic.watch(day)
        assert clinic.alerts() == ["silence"] * alerts
    clinic.drop(clinic.draw(3), day=10)
    for day, alerts in ((11, 1), (18, 2), (30, 2)):
        clinic.watch(day)
        assert clinic.alerts() == ["silence"] * alerts


def test_the_score_is_of_the_last_risk_before_the_outcome_and_waits_for_follow_up(tmp_path):
    clinic = make_clinic(tmp_path, follow_up_days=30)
    patients, risks = clinic.draw(80), np.random.default_rng(0).random((3, 80))
    clinic.issue(patients, risks[0], day=0)
    clinic.issue(patients, risks[1], day=1)
    events = patients["ill"] == 1
    assert clinic.drop(patients.loc[events, ["mrn", "ill"]], day=5).reason.endswith("given an outcome.")
    clinic.drop(patients[["mrn", "ill"]], day=29)
    clinic.issue(patients, risks[2], day=29.5)
    for day in (29, 30, 31):
        clinic.watch(day)
    with clinic.ledger() as ledger:
        (score,) = ledger.scores()
    assert (score.patients, score.events) == (80, events.sum())
    assert score.auc == pytest.approx(roc_auc_score(patients["ill"], risks[1]))
    assert score.brier == pytest.approx(brier_score_loss(patients["ill"], risks[1]))
    assert len(clinic.table()) == 300


@pytest.mark.slow
def test_useless_issued_risks_alert_once(tmp_path, bundle):
    clinic = make_clinic(tmp_path)
    clinic.crown(bundle)
    for rows, alerts in ((10, []), (200, ["performance"]), (50, ["performance"])):
        patients = clinic.draw(rows)
        clinic.issue(patients, clinic.draw.random.random(rows))
        clinic.drop(patients[["mrn", "ill"]])
        clinic.watch()
        assert clinic.alerts() == alerts


@pytest.mark.slow
def test_windows_wait_for_a_champion_and_an_episode_alerts_once(tmp_path, bundle):
    clinic = make_clinic(tmp_path)
    for _ in range(3):
        clinic.drop(clinic.draw(20))
    clinic.watch()
    assert clinic.verdicts() == []
    clinic.crown(bundle)
    clinic.watch()
    assert (clinic.verdicts(), needs_retraining(clinic)) == ([False], False)

    clinic.table()
    plan = [True, False, False, True, False, False, False, True]
    for shifted in plan:
        clinic.drop((clinic.draw(60, older) if shifted else clinic.draw(60)).drop(columns="ill"))
    clinic.drop(clinic.draw(59, older).drop(columns="ill"))
    clinic.watch()
    assert clinic.verdicts() == [False, *plan]
    assert clinic.alerts() == ["drift", "drift"]
    assert not needs_retraining(clinic)
    clinic.drop(pd.DataFrame({"mrn": ["P400"], "ill": [1]}))
    assert needs_retraining(clinic)
    clinic.table()
    assert not needs_retraining(clinic)


@pytest.mark.slow
def test_patients_are_not_judged_by_a_model_that_has_since_trained_on_them(tmp_path, bundle):
    clinic = make_clinic(tmp_path)
    clinic.crown(bundle)
    clinic.drop(clinic.draw(1500, older))
    clinic.crown(clinic.train(), day=1)
    clinic.drop(clinic.draw(60, older), day=2)
    clinic.watch(day=2)
    with clinic.ledger() as ledger:
        assert [(w.version, verdict_of(w).drift) for w in ledger.windows()] == [(1, True), (2, False)]


@pytest.mark.slow
def test_ninety_nights_count_each_patient_once_alert_once_and_lose_no_file(tmp_path, bundle):
    hospital = make_hospital(tmp_path, bundle)
    clinic = hospital.clinic
    assert len(list(hospital.nights())) == NIGHTS

    everyone = pd.concat(hospital.records, ignore_index=True)
    mature = everyone[everyone["night"] + FOLLOW_UP <= NIGHTS - 1 + 0.5]
    table, truth = clinic.table(), pd.concat([clinic.source, mature])
    assert table.index.tolist() == list(range(1, len(truth) + 1))
    for name in ("mrn", *wards.SCHEMA.names):
        assert table[name].fillna(0).tolist() == truth[name].fillna(0).tolist()
    assert table["ill"].astype(int).tolist() == truth["ill"].tolist()

    assert clinic.alerts() == ["drift", "rejected"]
    assert list(clinic.workspace.incoming("s").iterdir()) == []
    with clinic.ledger() as ledger:
        files, windows, score = ledger.files(), ledger.windows(), ledger.scores()[-1]
        assert [ledger.original(file.number).read_bytes() for file in files] == hospital.sent
        unjudged, raised = ledger.count("patients WHERE unjudged"), ledger.alerts()[0]
    assert [file.fate for file in files if file.fate != "accepted"] == ["rejected"]
    assert sum(verdict_of(window).rows for window in windows) + unjudged == len(everyone)
    assert SHIFT <= (raised.time - files[0].time) / 86_400 <= SHIFT + 14
    assert "pressure" in raised.message
    assert score.auc == pytest.approx(roc_auc_score(mature["ill"], mature["issued"]))


@pytest.mark.slow
def test_the_page_is_offline_keeps_names_as_text_and_links_to_evidently(tmp_path, bundle):
    clinic, name = make_clinic(tmp_path), "<img src=x onerror=alert(1)>.csv"
    clinic.crown(bundle)
    clinic.drop(clinic.draw(60, older))
    clinic.drop(clinic.draw(40, wards.emptied), name=name)
    clinic.drop(clinic.draw(5, wards.emptied))
    clinic.watch()
    with opened(history_page(clinic.workspace, "s")) as (page, problems):
        text = page.inner_text("main")
        assert all(part in text for part in (name, "open since window 3", "too few rows", "vessels"))
        drifted = page.locator("tr:has(.drifted) th").all_inner_texts()
        assert {"age", "vessels"} <= set(drifted) <= {"age", "vessels", "predicted risk"}
        assert problems == []
        page.get_by_role("link", name="Evidently").first.click()
        page.get_by_text("s, window 3: drift").wait_for()


@pytest.mark.slow
def test_the_monitor_command_judges_the_files_after_a_bad_one(tmp_path, bundle, monkeypatch, capsys):
    clinic = make_clinic(tmp_path)
    clinic.crown(bundle)
    clinic.workspace.params.write_text(clinic.params.model_dump_json())
    (tmp_path / "dvc.yaml").touch()
    monkeypatch.chdir(tmp_path)
    files = [clinic.write(clinic.draw(60).drop(columns="age"), "bad.csv"), clinic.write(clinic.draw(5))]
    with pytest.raises(UserError, match=r"bad\.csv: The table lacks the column 'age'"):
        monitor("s", files)
    assert "too few rows" in capsys.readouterr().out
