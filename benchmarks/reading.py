"""Reading and checking a million rows, against `pandas.read_csv` alone. Run: python -m benchmarks.reading"""

import json
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from cardiopipe.checks.proposal import Roles
from cardiopipe_flows.checking import check_file

ROWS = 1_000_000
REPEATS = 3
# pandas' time over ours, so that more is better.
TARGET = 1 / 5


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


def measure(path: Path) -> tuple[float, float, float]:
    """The best CPU seconds of pandas and of `check`, and this process's peak in gigabytes."""

    def seconds(job: Callable[[], object]) -> float:
        start = time.process_time()
        job()
        return time.process_time() - start

    jobs = (lambda: pd.read_csv(path), lambda: check_file(path, "benchmark", Roles()))
    theirs, ours = np.min([[seconds(job) for job in jobs] for _ in range(REPEATS)], axis=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return float(theirs), float(ours), peak / 1e9


def compare() -> list[dict[str, object]]:
    # A fresh process for each step, so that the peak is the reader's own.
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as folder, pool:
        path = Path(folder) / "cohort.csv"
        pool.submit(write_cohort, path).result()
        theirs, ours, gigabytes = pool.submit(measure, path).result()
    line = {"name": "reading", "peer": "pandas.read_csv", "ratio": theirs / ours, "target": TARGET}
    return [line | {"seconds": ours, "gigabytes": gigabytes}]


if __name__ == "__main__":
    for comparison in compare():
        print(json.dumps(comparison))
