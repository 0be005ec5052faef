"""Simulated cohorts whose truth is known, and a way to run the stages on them in this process."""

from pathlib import Path

import numpy as np
import pandas as pd

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.params import check_params, read_tree
from cardiopipe.core.schema import Column, Outcome, Schema
from cardiopipe.core.workspace import Workspace
from cardiopipe.stages import in_process
from cardiopipe.stages.in_process import STAGES

CHECKOUT = Path(__file__).parent.parent
# Those that read tables.
RECIPES = [
    name
    for name, recipe in read_tree(CHECKOUT / "params.yaml")["recipes"].items()
    if "scans" not in recipe["prepare"]
]

# Sends three of the clinic's numbers as if they were vital signs, over channels that lose a tenth of them.
ON_THE_AIR = {
    "prepare.network.vitals": {"hr": "ap_lo", "rr": "age", "spo2": "weight"},
    "prepare.network.other_features": True,
    "prepare.network.attempts": 1,
    "prepare.network.selection.compare": [],
    "prepare.network.selection.evaluations": 20,
    "encode.deep.epochs": 5,
    "tune.networks.bilstm.width": {"low": 2, "high": 8},
}


def cohort_of(values, labels, columns=None, groups=None):
    columns = columns or [Column(name=f"x{i}", kind="number") for i in range(values.shape[1])]
    schema = Schema(
        name="planted", features=columns, outcome=Outcome(name="y", positive=["1"], negative=["0"])
    )
    keys = pd.util.hash_pandas_object(pd.DataFrame(values), index=False).to_numpy()
    return Cohort(
        about=schema,
        values=values.astype(float),
        labels=labels.astype(np.int8),
        rows=np.arange(1, len(labels) + 1),
        keys=keys,
        groups=keys if groups is None else groups.astype(np.uint64),
    )


def draw_labels(logits, rng):
    return rng.random(len(logits)) < 1 / (1 + np.exp(-logits))


def clinic(rows, seed=0, intercept=-0.6):
    """Numbers, categories, gaps, and the sources of both derived features."""
    rng = np.random.default_rng(seed)
    age, height, weight, low = rng.normal([55, 170, 78, 80], [9, 9, 13, 9], (rows, 4)).round().T
    high = low + rng.integers(25, 70, rows)
    sex, pain = rng.integers(0, 2, rows), rng.integers(0, 4, rows)
    labels = draw_labels(intercept + (age - 55) / 7 + (high - 127) / 15 + 1.5 * (pain == 3) + sex - 0.9, rng)
    values = np.column_stack([age, height, weight, high, low, sex, pain])
    values[rng.random(rows) < 0.15, 0] = np.nan
    values[rng.random(rows) < 0.15, 6] = np.nan
    units = {"age": "years", "height": "cm", "weight": "kg", "ap_hi": "mmHg", "ap_lo": "mmHg"}
    columns = [Column(name=name, kind="number", unit=unit) for name, unit in units.items()]
    columns.append(Column(name="sex", kind="category", levels=["f", "m"]))
    columns.append(Column(name="pain", kind="category", levels=list("abcd")))
    return cohort_of(values, labels, columns)


def params_for(recipe, changes=()):
    """The checkout's parameters with one study, `s`. A change's key is a path from the recipe or the root."""
    tree = read_tree(CHECKOUT / "params.yaml")
    tree["studies"] = {"s": {"cohort": "planted", "recipe": recipe, "source": "none", "external": []}}
    network = ON_THE_AIR if "network" in tree["recipes"][recipe]["prepare"] else {}
    for key, value in (network | dict(changes)).items():
        *path, last = key.split(".")
        node = tree if (path or [last])[0] in tree else tree["recipes"][recipe]
        for part in path:
            node = node[part]
        node[last] = value
    return check_params(tree)


def run_stages(folder, params, cohort, stages=STAGES):
    return in_process.run_stages(Workspace(folder), params, "s", cohort, stages)


def read_predictions(context):
    return pd.read_csv(context.reports / "predictions.csv", float_precision="round_trip")
