"""A study's report folder."""

from pathlib import Path

from cardiopipe.core.evidence import Evidence
from cardiopipe.core.findings import Findings
from cardiopipe.core.schema import Schema
from cardiopipe.evaluation.scores import Scores
from cardiopipe.reporting.files import write_curves, write_metrics, write_predictions
from cardiopipe.reporting.page import render


def write_report(
    folder: Path, evidence: Evidence, scores: Scores, schema: Schema, findings: Findings
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_metrics(folder / "metrics.json", scores)
    write_predictions(folder / "predictions.csv", evidence.predictions)
    write_curves(folder / "plots", evidence.predictions)
    page = render("study.html", evidence=evidence, scores=scores, schema=schema, findings=findings)
    (folder / "report.html").write_text(page, encoding="utf-8")
