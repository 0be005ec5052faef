"""What the Prefect UI shows of a trained study. It holds no patient's row."""

import base64
import csv
import io
import re
from pathlib import Path
from typing import Any

from prefect.artifacts import create_image_artifact, create_markdown_artifact, create_table_artifact

from cardiopipe.core.findings import Findings
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.results import Result

PLOT_INCHES = 3.2


def artifact_key(study: str, subject: str) -> str:
    """Prefect allows only lowercase letters, digits and dashes."""
    return f"{study.lower().replace('_', '-')}-{subject}"


def publish(result: Result, folder: Workspace) -> None:
    """Attach the result, which a run left in `folder`, to the current flow run."""
    study = result.study
    findings = Findings.load(folder.artifacts(study, "validate") / "findings.safetensors")
    create_markdown_artifact(gate(result), artifact_key(study, "gate"), "Champion or not, and why")
    create_image_artifact(
        plots(folder.reports(study) / "plots"), artifact_key(study, "plots"), "Curves of out-of-fold risks"
    )
    # The UI shows a table's cells as plain text, so users' names in them need no escaping.
    tables = {
        "scores": (scores(result.metrics), "With 95% intervals"),
        "validation": (validation(findings), f"{findings.expectations:,} expectations were checked"),
        "drift": (drift(result.verdicts), "In the external cohorts"),
    }
    for subject, (rows, description) in tables.items():
        create_table_artifact(rows, artifact_key(study, subject), description)


def gate(result: Result) -> str:
    receipt = result.receipt
    checks = "".join(f"- {as_text(check)}\n" for check in receipt.get("checks", ()))
    report = as_text(str(result.reports / "report.html"))
    return f"**{as_text(result.outcome)}** {as_text(receipt['reason'])}\n\n{checks}\nReport: {report}\n"


def as_text(text: str) -> str:
    """CommonMark lets a backslash escape any ASCII punctuation."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(text.split()))


def scores(metrics: dict[str, float]) -> list[dict[str, Any]]:
    def shown(name: str) -> str:
        return f"{metrics[name]:,}" if isinstance(metrics[name], int) else f"{metrics[name]:.3f}"

    bounded = [name for name in metrics if f"{name}_low" in metrics and f"{name}_high" in metrics]
    bounds = {f"{name}_{end}" for name in bounded for end in ("low", "high")}
    return [
        {
            "Score": name,
            "Value": shown(name),
            "Interval": f"{shown(f'{name}_low')} to {shown(f'{name}_high')}" if name in bounded else "",
        }
        for name in metrics
        if name not in bounds
    ]


def validation(findings: Findings) -> list[dict[str, Any]]:
    return [
        {
            "Cohort": each.cohort,
            "Column": each.column or "",
            "Finding": each.message,
            "Rows": each.rows,
            "Action": each.action,
        }
        for each in findings.findings
    ] or [{"Finding": "Nothing is wrong."}]


def drift(verdicts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    words = {True: "yes", False: "no", None: "too few rows"}
    return [
        {"Cohort": each["file"], "Drift": words[each["drift"]], "Columns": ", ".join(each["columns"])}
        for each in verdicts
    ] or [{"Drift": "The study has no external cohort."}]


def plots(folder: Path) -> str:
    """A `data:` address of one picture, with each file's second column against its first."""
    from matplotlib.figure import Figure

    files = sorted(folder.glob("*.csv"), reverse=True)
    figure = Figure(figsize=(PLOT_INCHES * len(files), PLOT_INCHES), layout="constrained")
    for axes, file in zip(figure.subplots(1, len(files), squeeze=False)[0], files, strict=True):
        header, *rows = csv.reader(file.read_text(encoding="utf-8").splitlines())
        x, y, title = (name.replace("_", " ") for name in (*header[:2], file.stem))
        axes.plot([float(row[0]) for row in rows], [float(row[1]) for row in rows], clip_on=False)
        axes.set(xlabel=x, ylabel=y, title=title, xlim=(0, 1), ylim=(0, 1))
    figure.savefig(picture := io.BytesIO(), format="png", dpi=100)
    return f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
