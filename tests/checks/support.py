"""Tables to check, and the way from a file to what `validate` writes."""

import numpy as np
import pandas as pd

from cardiopipe.checks.proposal import Roles
from cardiopipe.core.cohort import Cohorts
from cardiopipe.core.findings import Findings
from cardiopipe.core.params import load_params
from cardiopipe.core.workspace import Workspace
from cardiopipe.stages import ingest, validate
from cardiopipe.stages.context import Context
from cardiopipe_flows.studies import add_study
from tests.planted import CHECKOUT, draw_labels


def clinic(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    age = rng.integers(30, 80, rows)
    columns = {
        "age": age,
        "platelets": rng.integers(100, 500, rows) * 1000,
        "creatinine": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(0, 0.3, rows).round(2)),
        "pain": rng.choice(["mild", "none", "severe"], rows),
        "outcome": draw_labels((age - 57) / 10, rng).astype(int),
    }
    return pd.DataFrame(columns)


def added(root, file, external=(), **roles):
    root.mkdir(exist_ok=True)
    workspace = Workspace(root)
    workspace.params.write_bytes((CHECKOUT / "params.yaml").read_bytes())
    add_study(workspace, "mine", "mine", file, Roles(**roles), "auto", external)
    return workspace


def validated(workspace):
    for name, stage in (("ingest", ingest), ("validate", validate)):
        context = Context(workspace, load_params(workspace.params), "mine", name)
        context.folder().mkdir(parents=True, exist_ok=True)
        stage.run(context)
    return context.read("validate", Cohorts), context.read("validate", Findings).findings


def saved(table, path):
    table.to_csv(path, index=False)
    return path


def said(findings, check):
    return " ".join(finding.message for finding in findings if finding.check == check)
