"""Reading and checking a million rows, against `pandas.read_csv` alone."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.lines import Line, Run, speed
from benchmarks.sides import Found, ours, repeated, theirs
from cardiopipe.checks.proposal import Roles
from cardiopipe_flows.checking import check_file

ROWS, FILE = 1_000_000, Path("export.csv")


def compare(run: Run) -> Iterator[Line]:
    write_cohort(run.folder / FILE)
    own = ours(check, run.folder, repeats=run.repeats(3))
    yield speed("pandas.read_csv", 1 / 5, own, theirs(f"{__name__}:read", run.folder, repeats=run.repeats(3)))


def check(repeats: int) -> Found:
    return {"seconds": repeated(lambda _: bool(check_file(FILE, "benchmark", Roles())), repeats)[0]}


def read(repeats: int) -> Found:
    return {"seconds": repeated(lambda _: len(pd.read_csv(FILE)), repeats)[0]}


def write_cohort(path: Path) -> None:
    """An export of the usual kind: an identifier, whole numbers, decimals, words and some gaps."""
    rng = np.random.default_rng(0)
    age, pressure = rng.integers(30, 85, ROWS), rng.normal(130, 17, ROWS).round().astype(int)
    columns = {
        "id": rng.permutation(ROWS) + 1,
        "age": age,
        "sex": rng.choice(["F", "M"], ROWS),
        "height": rng.normal(170, 9, ROWS).round().astype(int),
        "weight": rng.normal(78, 13, ROWS).round(1),
        "systolic": pressure,
        "diastolic": rng.normal(80, 9, ROWS).round().astype(int),
        "cholesterol": np.where(rng.random(ROWS) < 0.1, np.nan, rng.normal(5.4, 1, ROWS).round(2)),
        "glucose": rng.lognormal(1.7, 0.2, ROWS).round(1),
        "pain": rng.choice(["none", "atypical", "typical"], ROWS),
        "smokes": rng.choice(["no", "yes"], ROWS),
        "diabetes": rng.integers(0, 2, ROWS),
        "outcome": (rng.logistic(size=ROWS) < (age - 65) / 12 + (pressure - 130) / 20).astype(int),
    }
    pd.DataFrame(columns).to_csv(path, index=False)
