"""The cohorts and parameters that the comparisons run on. Nothing is ever downloaded for them."""

import os
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.sides import CHECKOUT
from cardiopipe.checks.proposal import Roles, propose_schema, read_unknown
from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.cohorts.sources import MIRROR, read_known
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.params import Params, check_params, read_tree
from cardiopipe.core.schema import Column, Outcome, Schema
from cardiopipe.core.workspace import Workspace
from cardiopipe.stages.context import Context
from cardiopipe.stages.in_process import STAGES, run_stages

UP_TO_TRAIN = STAGES[: STAGES.index("train") + 1]
# Public files that are read as a user's own would be: their place in the mirror, and their columns' roles.
FILES = {
    "heart-1025": ("kaggle-forms/heart_johnsmith88_1025.csv", Roles()),
    "heart-918": ("kaggle-forms/heart_fedesoriano_918.csv", Roles()),
    "heart-1190": ("comprehensive/heart_statlog_cleveland_hungary_final.csv", Roles()),
    "eicu": (
        "vitals/eicu_people.csv",
        Roles(
            target="cardiac_admission",
            id="person_id",
            drop=(
                "stay_id",
                "hospital_id",
                "cardiac_group",
                "cardiac_history",
                "hospital_death",
                "admission_dx",
            ),
        ),
    ),
}


def is_present(name: str) -> bool:
    paths = (
        [FILES[name][0]] if name in FILES else [o.path for o in KNOWN[name].originals if o.bundled is None]
    )
    return all(MIRROR in os.environ and Path(os.environ[MIRROR], path).is_file() for path in paths)


def large_cohort() -> str:
    return "kaggle-cardio" if is_present("kaggle-cardio") else "simulated"


def load_cohort(name: str) -> Cohort:
    """One that is present."""
    if name == "simulated":
        return simulated(70_000, 11)
    if name in FILES:
        path, roles = FILES[name]
        table = read_unknown(Path(os.environ[MIRROR], path))
        return read_cohort(table, propose_schema(table, name, roles)).labelled()
    known, public = KNOWN[name], CHECKOUT / "data" / "public"
    return read_cohort(read_known(known, public, public), known.schema).labelled()


def simulated(rows: int, columns: int) -> Cohort:
    """Two numbers to each four-level category. The outcome follows the first four columns, not linearly."""
    rng = np.random.default_rng(0)
    values = rng.standard_normal((rows, columns))
    values[:, 2::3] = rng.integers(0, 4, values[:, 2::3].shape)
    logits = values[:, 0] + values[:, 1] * values[:, 3] + (values[:, 2] == 3) - 1
    features = tuple(
        Column(name=f"x{i}", kind="category", levels=tuple("1234"))
        if i % 3 == 2
        else Column(name=f"x{i}", kind="number")
        for i in range(columns)
    )
    outcome, keys = Outcome(name="y", positive=("1",), negative=("0",)), np.arange(rows, dtype=np.uint64)
    return Cohort(
        about=Schema(name="simulated", features=features, outcome=outcome),
        values=values,
        labels=(rng.logistic(size=rows) < logits).astype(np.int8),
        rows=np.arange(1, rows + 1),
        keys=keys,
        groups=keys,
    )


def auto_params(seed: int = 0, changes: dict[str, Any] | None = None) -> Params:
    """The checkout's parameters with one study, `s`. A change's key is a dotted path within `auto`."""
    tree = read_tree(CHECKOUT / "params.yaml")
    for key, value in (changes or {}).items():
        *sections, setting = key.split(".")
        reduce(getitem, sections, tree["recipes"]["auto"])[setting] = value
    study = {"cohort": "benchmark", "recipe": "auto", "source": "none", "external": []}
    return check_params(tree | {"seed": seed, "studies": {"s": study}})


def run_auto(folder: Path, cohort: Cohort, params: Params, stages: tuple[str, ...] = UP_TO_TRAIN) -> Context:
    return run_stages(Workspace(folder), params, "s", cohort, stages)
