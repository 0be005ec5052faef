"""One small trained model, and workspaces that hold versions of it."""

import json
from functools import cache

import numpy as np
import pandas as pd

from cardiopipe.core.recipe import STEPS
from cardiopipe.core.workspace import Workspace
from cardiopipe.models.logistic import sigmoid
from cardiopipe.registry.bundle import Model, write_bundle
from cardiopipe.registry.manifest import Reference
from cardiopipe.registry.store import Registry
from tests.planted import CHECKOUT, clinic, params_for, run_stages

STUDY = "cleveland"
PATIENT = {"age": 70, "height": 170, "weight": 80, "ap_hi": 160, "ap_lo": 95, "sex": "m", "pain": "d"}


@cache
def trained(base):
    """Its schema, like one that `add` infers, has no ranges."""
    brief = {"split.folds": 3, "tune.trials": 2, "tune.epochs": 5, "evaluate.resamples": 100}
    params = params_for("auto", brief | {f"{step}.use": "never" for step in STEPS})
    return Model.open(run_stages(base / "trained", params, clinic(300)).folder() / "bundle")


def altered(model, folder, *, noise=0, shift=0, low=0.7, rows=300, values=None, **schema):
    """A bundle with noise in its out-of-fold logits, a shift in all its logits, or another schema."""
    logits = np.log(model.reference_risk / (1 - model.reference_risk))
    risk = sigmoid(logits + shift + noise * np.random.default_rng(0).standard_normal(300))
    changes = {"about": model.schema.model_copy(update=schema)} | (
        {} if values is None else {"values": values}
    )
    reference = Reference(
        cohort=model.reference.model_copy(update=changes).take(np.arange(rows)), risk=risk[:rows]
    )
    served = model.predictor.model
    blend = served.blend.model_copy(update={"intercept": served.blend.intercept + shift})
    metrics = json.loads((model.folder / "metrics.json").read_bytes()) | {"roc_auc_low": low}
    write_bundle(
        folder, served.model_copy(update={"blend": blend}), reference, metrics, model.manifest.lineage
    )
    return folder


def stocked(folder, *bundles):
    """A workspace in which each bundle has been the champion in turn."""
    folder.mkdir(exist_ok=True)
    for name in ("dvc.yaml", "params.yaml"):
        (folder / name).write_bytes((CHECKOUT / name).read_bytes())
    registry = Registry(Workspace(folder).registry(STUDY))
    with registry.locked():
        for bundle in bundles:
            registry.promote(registry.install(bundle), "It was next.")
    return Workspace(folder), registry


def as_table(cohort):
    columns = zip(cohort.about.measured, cohort.values.T, strict=False)
    return pd.DataFrame(
        {c.name: pd.Series(x).map(dict(enumerate(c.levels))) if c.levels else x.copy() for c, x in columns}
    )
