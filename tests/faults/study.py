"""A real workspace with one tiny study, `s`, in which every stage has work to do."""

import json
import shutil
from functools import cache

import pandas as pd

from cardiopipe import load_model
from cardiopipe.checks.proposal import Roles
from cardiopipe.core.workspace import Workspace
from cardiopipe.registry.store import Registry
from cardiopipe_flows.scaffold import make_workspace
from cardiopipe_flows.studies import add_study
from tests.faults.pausing import hooked
from tests.flows.support import call, change_params
from tests.pipeline.workspaces import shrink
from tests.planted import clinic
from tests.registry.trained import as_table
from tests.stored.keep import STORED

RUN, REPRO = ("cardiopipe", "run"), ("dvc", "repro")


def patients(rows, seed=0):
    cohort = clinic(rows, seed)
    return as_table(cohort).assign(died=cohort.labels)


def stage_process(stage):
    return f"cardiopipe.stages {stage} s"


def make_study(folder):
    make_workspace(folder)
    workspace = Workspace(folder)

    def tiny(params):
        shrink(params)
        params["recipes"]["auto"]["augment"].update(use="search", steps=20)
        params["studies"].clear()

    change_params(workspace, tiny)
    own, other = folder / "data/own.csv", folder / "data/other.csv"
    patients(150).to_csv(own, index=False)
    patients(60, seed=2).to_csv(other, index=False)
    add_study(workspace, "s", "s", own, Roles("died"), "auto", [other])
    give_old_champion(workspace)
    return workspace


def give_old_champion(workspace):
    """As from a quick run, so that the study's own model takes its place."""
    registry = Registry(workspace.registry("s"))
    shutil.rmtree(registry.folder, ignore_errors=True)
    with registry.locked():
        version = registry.install(STORED / "auto/registry/versions/1")
        registry.promote(version, "It was there.", provisional=True)


@cache
def undisturbed(base):
    """The study after one `dvc repro`, and how many ticks of work and how many writes each stage had."""
    workspace, tally = make_study(base / "undisturbed"), base / "tally"
    call(workspace.root, *REPRO, **hooked(process="cardiopipe.stages ", tally=str(tally)))
    assert Registry(workspace.registry("s")).champion().version == 2
    return workspace, {line.pop("stage"): line for line in map(json.loads, tally.read_text().splitlines())}


def risks(workspace):
    return load_model("s", workspace.root).predict(pd.read_csv(STORED / "auto/patients.csv"))["risk"].tolist()


def outcome(workspace):
    return (workspace.reports("s") / "predictions.csv").read_bytes(), risks(workspace)
