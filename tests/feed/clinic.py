"""A workspace with one study of simulated patients, to drop files on."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count

import numpy as np
import pandas as pd

from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.cohorts.inference import load_schema, save_schema
from cardiopipe.cohorts.tables import load_own
from cardiopipe.core.feed import DAY
from cardiopipe.core.params import check_params, read_tree
from cardiopipe.core.recipe import STEPS
from cardiopipe.core.workspace import Workspace
from cardiopipe.feed.intake import accept_file, take_in_study
from cardiopipe.feed.ledger import open_ledger
from cardiopipe.feed.watch import watch_study
from cardiopipe.feed.windows import verdict_of
from cardiopipe.registry.bundle import Model
from cardiopipe.registry.issued import record_issued
from cardiopipe.registry.store import Promotion, Registry
from cardiopipe.stages import ingest
from cardiopipe.stages.context import Context
from tests.monitoring import wards
from tests.planted import CHECKOUT, params_for, run_stages

START = 1_700_000_000.0
ORDER = count(1)
TINY = {f"{step}.use": "never" for step in STEPS} | {
    "split.folds": 3,
    "tune.trials": 2,
    "tune.epochs": 5,
    "train.repeats": 1,
    "train.blend": ["logistic"],
    "train.ablate": [],
    "evaluate.resamples": 100,
}


class Patients:
    """Draws labelled patients, each with a new id."""

    def __init__(self, seed=0):
        self.random, self.drawn = np.random.default_rng(seed), 0

    def __call__(self, rows, change=lambda values: values):
        values = wards.patients(self.random, rows)
        at = wards.AT
        logit = (values[:, at["age"]] - 54) / 9 + values[:, at["depression"]] + values[:, at["pain"]] - 3.3
        ill = (self.random.logistic(size=rows) < logit).astype(int)
        frame = pd.DataFrame(change(values), columns=wards.SCHEMA.names)
        for name in wards.CATEGORIES:
            frame[name] = frame[name].map(dict(enumerate("abcd")))
        self.drawn += rows
        return frame.assign(ill=ill, mrn=[f"P{n}" for n in range(self.drawn - rows, self.drawn)])


@dataclass
class Clinic:
    workspace: Workspace
    params: object
    source: pd.DataFrame
    draw: Patients

    def write(self, frame, name=None):
        order = next(ORDER)
        path = self.workspace.incoming("s") / (name or f"export-{order}.csv")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(frame if isinstance(frame, bytes) else frame.to_csv(index=False).encode())
        os.utime(path, (START + order, START + order))
        return path

    def take_in(self, day=0):
        return take_in_study(self.workspace, self.params, "s", START + day * DAY)

    def drop(self, frame, day=0, name=None):
        self.write(frame, name)
        (file,) = self.take_in(day)
        return file

    def accept(self, which):
        return accept_file(self.workspace, self.params, "s", str(which))

    def ledger(self):
        return open_ledger(self.workspace, "s")

    def alerts(self):
        with self.ledger() as ledger:
            return [alert.kind for alert in ledger.alerts()]

    def context(self, stage):
        context = Context(self.workspace, self.params, "s", stage)
        context.folder().mkdir(parents=True, exist_ok=True)
        return context

    def table(self):
        """What training would get, indexed by row number."""
        ingest.run(self.context("ingest"))
        table, rows = load_own(self.context("ingest").folder())
        return table.set_axis(rows)

    def watch(self, day=0):
        watch_study(self.workspace, self.params, "s", START + day * DAY)

    def verdicts(self):
        with self.ledger() as ledger:
            return [verdict_of(window).drift for window in ledger.windows()]

    def train(self):
        """Makes a real, small model of what training would get, and returns its bundle."""
        cohort = read_cohort(self.table(), load_schema(self.workspace.schema("ward")))
        return run_stages(self.workspace.root, params_for("auto", TINY), cohort).folder() / "bundle"

    def crown(self, bundle, day=-1):
        registry = Registry(self.workspace.registry("s"))
        with registry.locked():
            version, time = registry.install(bundle), datetime.fromtimestamp(START + day * DAY, UTC)
            registry.record(Promotion(version=version, time=time, reason="Test.", provisional=False))
        return Model.open(registry.path(version))

    def issue(self, frame, risks, day=0):
        time = datetime.fromtimestamp(START + day * DAY, UTC)
        record_issued(self.workspace, "s", frame["mrn"], 1, risks, time)


def make_clinic(folder, keyed=True, rows=300, seed=0, schema=wards.SCHEMA, columns=(), external=(), **feed):
    workspace, draw = Workspace(folder), Patients(seed)
    source = draw(rows).assign(**dict(columns))
    folder.mkdir(exist_ok=True)
    source.to_csv(folder / "ward.csv", index=False)
    save_schema(schema.model_copy(update={"id": "mrn" if keyed else None}), workspace.schema("ward"))
    tree = read_tree(CHECKOUT / "params.yaml")
    tree["studies"] = {"s": {"cohort": "ward", "recipe": "auto", "source": "ward.csv", "external": external}}
    tree["feed"] |= {"settle_seconds": 0} | feed
    return Clinic(workspace, check_params(tree), source, draw)
