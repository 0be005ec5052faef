import csv
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from cardiopipe.core.cohort import Cohorts
from cardiopipe.core.findings import Finding, Findings
from cardiopipe.core.schema import Column, Outcome, Schema
from cardiopipe.evaluation.scores import score_study
from cardiopipe.reporting.material import Material
from cardiopipe.reporting.study import write_report
from tests.evaluation.studies import bare, full, predictions
from tests.planted import cohort_of, params_for
from tests.reporting.browser import opened

NAME = r"=<script>$\x$ &amp;心"
SCHEMA = Schema(
    name="demo",
    credit=f"Credit to {NAME}",
    features=(
        Column(name=NAME, kind="number", description=NAME),
        Column(name="age", kind="number", unit="days"),
        Column(name="ward", kind="category", levels=(NAME, *"abcdefghijk")),
    ),
    outcome=Outcome(name=NAME, positive=(NAME,), negative=("0",), description=NAME),
    left_out={NAME: NAME},
)
FINDING = Finding(cohort=NAME, check="leak", column=NAME, rows=3, action="set to missing", message=NAME)
SECTIONS = """conclusion flow characteristics discrimination calibration decisions thresholds subgroups
external held-out comparison ablation importance search limits lineage card checklist findings scores
networks choices training clusters memberships synthetic time"""
ALWAYS = """conclusion flow characteristics discrimination calibration decisions thresholds comparison limits
lineage card checklist scores time"""
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def patients(labels):
    """The first 7 lack two of their three features, and the next 5 lack one."""
    place = np.arange(len(labels))
    values = np.column_stack([place, 365.25 * (50 + 10.0 * labels), place % 12])
    values[:12, 0] = values[:7, 2] = np.nan
    return cohort_of(values, labels).model_copy(update={"about": SCHEMA})


def write(folder, evidence, findings=(), changes=()):
    cohorts = Cohorts(
        own=patients(np.append(evidence.predictions.labels, np.full(evidence.unlabelled, -1))),
        external={name: patients(each.labels) for name, each in evidence.external.items()},
    )
    scores, checked = (
        score_study(evidence, resamples=100),
        Findings(expectations=len(findings), findings=findings),
    )
    write_report(
        folder, Material(evidence, scores, cohorts, checked, params_for("auto", changes).recipe("s"), 0.5)
    )
    return (folder / "report.html").read_text(encoding="utf-8")


def table(folder, name):
    return pd.read_csv(folder / "tables" / f"{name}.csv", index_col=0, float_precision="round_trip")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write(folder, full(NAME), (FINDING,))
    return folder


def test_predictions_read_back_exactly_in_order_of_row(folder):
    own = full(NAME).predictions
    table = pd.read_csv(folder / "predictions.csv", float_precision="round_trip")
    assert list(table)[:6] == ["row", "fold", "label", "risk", "prediction", "risk_network"]
    assert table["row"].tolist() == list(range(1, 301))
    expected = np.column_stack([own.folds + 1, own.labels, own.risk, own.risk >= 0.5, *own.others.values()])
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
        assert page.locator("section").evaluate_all("all => all.map(each => each.id)") == SECTIONS.split()
        assert page.locator("h1").inner_text() == f"Study {NAME}"
        for section in (
            *("conclusion", "characteristics", "subgroups", "external", "held-out", "importance", "limits"),
            *("lineage", "card", "checklist", "findings", "networks", "choices", "clusters"),
        ):
            assert NAME in page.locator(f"#{section}").inner_text()
        for section in ("external", "importance", "memberships"):
            assert NAME in page.locator(f"#{section} svg text").all_text_contents()
        first_row = page.locator("#scores tbody tr").first.inner_text()
        assert f"{metrics['roc_auc_low']:.3f} to {metrics['roc_auc_high']:.3f}" in first_row
        assert f"{metrics['logistic_roc_auc']:.3f}" in first_row
        effects = page.locator("#ablation tbody td:last-child").all_inner_texts()
        assert effects == ["Helped", "Hurt", "Nothing", "Nothing"]
        assert "not a medical device" in page.locator("footer").inner_text()
        assert not re.search(r"\b(nan|None)\b", page.locator("body").inner_text().replace("None of", ""))
        # Paper cannot scroll: every table must fit an A4 page.
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 700, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 700
        page.emulate_media(media="screen")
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


def test_sections_without_data_are_left_out_and_so_are_their_old_files(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables" / "external.csv").touch()
    page = write(tmp_path, bare())
    assert re.findall(r'<section id="([\w-]+)"', page) == ALWAYS.split()
    assert page.count("<!-- gate -->") == 1
    assert not (tmp_path / "tables" / "external.csv").exists()


def test_every_table_and_figure_has_its_file(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    # The decision curve's table is too long for the page.
    assert len(list(folder.glob("tables/*.csv"))) == page.count("<table") + 1
    figures = list(folder.glob("figures/*.svg"))
    assert len(figures) == page.count("<svg")
    assert {ElementTree.parse(file).getroot().tag for file in figures} == {"{http://www.w3.org/2000/svg}svg"}
    metrics = json.loads((folder / "metrics.json").read_text())
    slope = table(folder, "calibration").loc["Calibration slope"]
    assert slope[:3].tolist() == [metrics[f"calibration_slope{end}"] for end in ("", "_low", "_high")]


def test_no_cell_of_a_table_is_a_formula(folder):
    cells = set()
    for path in folder.glob("tables/*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells |= {cell for row in csv.reader(file) for cell in row}
    assert f"'{NAME}" in cells
    assert not [cell for cell in cells if re.match(r"[=+@]|-\D", cell)]


def test_the_patients_are_counted_and_described(folder):
    events = full(NAME).predictions.labels.sum()
    assert table(folder, "flow")["This cohort"].tolist() == [303, 3, 300, events, 300 - events, 7]
    assert "withhold 7 of this cohort" in (folder / "model-card.html").read_text(encoding="utf-8")
    described = table(folder, "characteristics")
    assert described.loc["age, years", ["With the outcome", "Without"]].tolist() == [
        "60 (60 to 60)",
        "50 (50 to 50)",
    ]
    assert described.loc[[f"'{NAME} missing", "ward = k", "ward, other"], "All"].tolist() == [
        "12 (4%)",
        "25 (9%)",
        "48 (16%)",
    ]


def test_each_row_is_flagged_at_its_own_folds_threshold_and_the_rule_is_stated(tmp_path):
    own = predictions(fold_thresholds=0.3 + np.arange(300) % 5 / 10)
    assert "its own threshold (30% to 70%)" in write(tmp_path, bare(own))
    written = pd.read_csv(tmp_path / "predictions.csv")
    assert (written["prediction"] == (written["risk"] >= 0.2 + written["fold"] / 10)).all()
    assert "fixed beforehand" in write(tmp_path, bare(), changes={"train.threshold": 0.5})


def test_the_checklist_has_every_item_and_claims_only_what_is_known(folder):
    items = table(folder, "tripod-ai")
    assert len(items) == 52
    assert {int(item.rstrip("abcdefg")) for item in items.index} == set(range(1, 28))
    assert (items["Answer"].isna() == (items["Status"] == "For the authors")).all()
    assert items.loc[["13", "17"], "Status"].tolist() == ["Filled in", "For the authors"]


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
