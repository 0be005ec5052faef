import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML
from tests.evaluation.studies import bare, full, predictions
from tests.reporting.browser import opened

from cardiopipe.core.findings import Finding, Findings
from cardiopipe.core.schema import Column, Outcome, Schema
from cardiopipe.evaluation.scores import score_study
from cardiopipe.reporting.study import write_report

NAME = r"_<script>$\x$ &amp;心"
SCHEMA = Schema(
    name="demo",
    credit=f"Credit to {NAME}",
    features=(Column(name=NAME, kind="number"),),
    outcome=Outcome(name=NAME, positive=(NAME,), negative=("0",), description=NAME),
    left_out={NAME: NAME},
)
FINDING = Finding(cohort=NAME, check="range", column=NAME, rows=3, action="set to missing", message=NAME)
ALWAYS = ["conclusion", "scores", "curves", "time", "lineage"]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def write(folder, evidence, findings=()):
    scores = score_study(evidence, resamples=100)
    write_report(folder, evidence, scores, SCHEMA, Findings(expectations=len(findings), findings=findings))
    return (folder / "report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write(folder, full(NAME), (FINDING,))
    return folder


def test_predictions_read_back_exactly_in_order_of_row(folder):
    own = full(NAME).predictions
    table = pd.read_csv(folder / "predictions.csv", float_precision="round_trip")
    assert list(table)[:5] == ["row", "fold", "label", "risk", "risk_network"]
    assert table["row"].tolist() == list(range(1, 301))
    expected = np.column_stack([own.folds + 1, own.labels, own.risk, *own.others.values()])
    np.testing.assert_array_equal(table.set_index("row").loc[own.rows], expected)


def test_the_files_are_those_that_dvc_reads(folder):
    stage = YAML(typ="safe").load(Path(__file__).parents[2] / "dvc.yaml")["stages"]["evaluate"]["do"]
    assert len(stage["plots"]) == 3
    for plot in stage["plots"]:
        ((path, axes),) = plot.items()
        table = pd.read_csv(folder / path.removeprefix("reports/${key}/"))
        assert table[[axes["x"], axes["y"]]].stack().between(0, 1).all()
    metrics = json.loads((folder / "metrics.json").read_text())
    assert metrics == score_study(full(NAME), resamples=100).flat()


def test_the_page_is_offline_and_keeps_names_as_text(folder):
    metrics = json.loads((folder / "metrics.json").read_text())
    with opened(folder / "report.html") as (page, problems):
        assert page.locator("script").count() == 0
        assert page.locator("section").count() == 16
        assert page.locator("h1").inner_text() == f"Study {NAME}"
        for section in ("networks", "external", "choices", "clusters", "findings", "notes", "lineage"):
            assert NAME in page.locator(f"#{section}").inner_text()
        for section in ("external", "memberships"):
            assert NAME in page.locator(f"#{section} svg text").all_text_contents()
        first_row = page.locator("#scores tbody tr").first.inner_text()
        assert f"{metrics['roc_auc_low']:.3f} to {metrics['roc_auc_high']:.3f}" in first_row
        assert f"{metrics['logistic_roc_auc']:.3f}" in first_row
        effects = page.locator("#ablation tbody td:last-child").all_inner_texts()
        assert effects == ["Helped", "Hurt", "Nothing", "Nothing"]
        assert "not a medical device" in page.locator("footer").inner_text()
        assert not re.search(r"\b(nan|None)\b", page.locator("body").inner_text().replace("None of", ""))
        page.set_viewport_size({"width": 400, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert problems == []


def test_the_browser_notices_a_request_and_an_error(tmp_path):
    (tmp_path / "bad.html").write_text('<img src="absent.png"><script>console.error("broken")</script>')
    with opened(tmp_path / "bad.html") as (_, problems):
        pass
    assert {"broken", f"request: {(tmp_path / 'absent.png').as_uri()}"} <= set(problems)


def test_the_same_study_gives_the_same_page(folder, tmp_path):
    assert write(tmp_path, full(NAME), (FINDING,)) == (folder / "report.html").read_text(encoding="utf-8")


def test_sections_without_data_are_left_out(tmp_path):
    assert re.findall(r'<section id="(\w+)"', write(tmp_path, bare())) == ALWAYS


def test_degenerate_parts_still_give_a_report(tmp_path):
    study = full()
    failed = tuple(search.model_copy(update={"losses": np.full(3, np.nan)}) for search in study.searches)
    evidence = bare(
        predictions(12, risk=np.full(12, 0.2)),
        external={"unlabelled": predictions(0), "single": predictions(1)},
        searches=failed,
        fidelity=study.fidelity.model_copy(update={"detection": np.full(5, np.nan)}),
    )
    page = write(tmp_path, evidence)
    assert "no outcome is known" in page
    assert not re.search(r"\bnan\b", page)
