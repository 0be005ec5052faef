"""Cleveland against the other UCI hospitals."""

import json
import logging

import pytest

from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.cohorts.sources import read_known
from cardiopipe.core.cohort import Cohorts
from cardiopipe.core.feed import MonitorSettings
from cardiopipe.core.workspace import Workspace
from cardiopipe.monitoring.drift import Monitor
from cardiopipe.stages import monitor as stage
from cardiopipe.stages.context import Context
from tests import planted
from tests.monitoring import wards

# Switzerland recorded no cholesterol, neither site many vessel counts, and both saw nearly only men.
EXPECTED = {"switzerland": {"chol", "ca", "sex"}, "long-beach": {"ca", "thal", "sex"}}


@pytest.fixture
def site(tmp_path):
    return lambda name: read_cohort(read_known(KNOWN[name], tmp_path, tmp_path), KNOWN[name].schema)


def test_other_hospitals_drift_and_clevelands_own_patients_do_not(site):
    own = site("cleveland")
    monitor = Monitor(wards.fit(own.values[::2], own.labels[::2], own.about), MonitorSettings())
    assert monitor.judge(own.values[1::2]).drift is False
    for name, columns in EXPECTED.items():
        assert columns <= set(monitor.judge(site(name).values).columns)


def test_a_study_without_external_cohorts_needs_no_model(tmp_path):
    context = planted.run_stages(
        tmp_path, planted.params_for("auto"), planted.clinic(50), ["prepare", "monitor"]
    )
    assert json.loads((context.reports / "drift" / "verdicts.json").read_text()) == []
    assert (context.folder() / "checks.json").is_file()


@pytest.mark.slow
def test_the_stage_flags_switzerland_and_long_beach(site, tmp_path, caplog):
    changes = {f"{step}.use": "never" for step in ("cluster", "select", "augment", "reduce")}
    params = planted.params_for("auto", changes | {"tune.trials": 2, "tune.epochs": 5, "train.ablate": []})
    own = site("cleveland")
    planted.run_stages(tmp_path, params, own)
    external = {name: site(name) for name in EXPECTED} | {"few": own.take(range(5))}
    Context(Workspace(tmp_path), params, "s", "prepare").write(Cohorts(own=own, external=external))
    context = Context(Workspace(tmp_path), params, "s", "monitor")

    with caplog.at_level(logging.INFO, stage.__name__):
        stage.run(context)

    folder = context.reports / "drift"
    *drifted, few = json.loads((folder / "verdicts.json").read_text())
    assert [(line["file"], line["drift"]) for line in drifted] == [(name, True) for name in EXPECTED]
    assert all(EXPECTED[line["file"]] <= set(line["columns"]) for line in drifted)
    assert few == {"file": "few", "drift": None, "columns": []}
    assert {page.stem for page in folder.glob("*.html")} == EXPECTED.keys()
    assert "switzerland: drift in 123 rows" in caplog.text
