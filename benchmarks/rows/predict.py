"""From a data frame to risks: the `auto` model of the Kaggle set against FLAML's."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cohorts import large_cohort
from benchmarks.lines import Line, Run, speed
from benchmarks.rows.automl import NEEDS, PEER, TIME_GIVEN, trained
from benchmarks.sides import Found, ours, per_call, theirs
from cardiopipe.core.schema import Column

SIZES = [1, 100_000]


def one(run: Run) -> Iterator[Line]:
    yield _lines(run)[0]


def many(run: Run) -> Iterator[Line]:
    yield _lines(run)[1]


@cache
def _lines(run: Run) -> list[Line]:
    model, timing = (
        trained(run, large_cohort(), 0, ablate=False),
        {"sizes": SIZES, "repeats": run.repeats(5)},
    )
    # What it has for each fold in `automl`.
    budget = TIME_GIVEN * model["seconds"] / model["folds"]
    peer = theirs(
        f"{PEER}:flaml_predictions", run.folder, NEEDS["FLAML"], seconds=budget, **model["data"], **timing
    )
    own = ours(predictions, run.folder, bundle=model["bundle"], **timing)
    return [
        speed("FLAML", 2, *(side | {"seconds": side[str(size)]} for side in (own, peer)), case=large_cohort())
        for size in SIZES
    ]


def predictions(bundle: str, sizes: list[int], repeats: int) -> Found:
    from cardiopipe.registry.bundle import Model

    model = Model.open(Path(bundle))
    columns = zip(model.schema.measured, model.reference.values.T, strict=False)
    frame = pd.DataFrame({column.name: _as_in_a_file(column, cells) for column, cells in columns})
    return {
        str(size): per_call(model.predict, frame.sample(size, replace=True, random_state=0), repeats)
        for size in sizes
    }


def _as_in_a_file(column: Column, cells: np.ndarray) -> np.ndarray:
    """The large cohort's categories are numbers, and none is missing."""
    return np.array(column.levels, dtype=int)[cells.astype(int)] if column.levels else cells
