"""Measures cardiopipe beside other tools. A comparison holds if its ratio is at least its target."""

import argparse
import json
import os
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.lines import Line, Run, cells, not_run
from benchmarks.sides import CPU_TIME, SideError

# Each comparison's function in `benchmarks.rows`.
ROWS = {
    "tune-dense": "tuning:dense",
    "tune-conv": "tuning:convolutional",
    "tune-recurrent": "tuning:recurrent",
    "time-to-score": "tuning:time_to_score",
    "automl": "automl:compare",
    "kmodes": "kmodes:compare",
    "gan": "gan:compare",
    "sampler": "sampler:compare",
    "select": "select:compare",
    "fcm": "fcm:compare",
    "predict-one": "predict:one",
    "predict-many": "predict:many",
    "fresh-repro": "fresh_repro:compare",
    "growth": "growth:compare",
    "reading": "reading:compare",
    "network": "network:compare",
}


def measure(name: str, run: Run) -> Iterator[Line]:
    module, function = ROWS[name].split(":")
    try:
        for found in getattr(import_module(f"benchmarks.rows.{module}"), function)(run):
            yield {"name": name} | found
    except SideError as error:
        yield {"name": name} | not_run(error)


def in_words(found: Line) -> str:
    text = cells(found)
    start = f"{text.pop('Comparison')}: {text.pop('Result')}"
    return " | ".join([start, *(f"{name}: {cell}" for name, cell in text.items() if cell)])


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--json", action="store_true", help="print each line as JSON")
    parser.add_argument("--full", action="store_true", help="more repeats, seeds and cohorts; takes hours")
    parser.add_argument("--repeats", type=int, help="in place of each comparison's own number")
    parser.add_argument(
        "--cpu-time", action="store_true", help="count CPU seconds, on a machine that is busy"
    )
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.names if name not in ROWS]:
        parser.error(f"{unknown[0]} is no comparison. Choose from {', '.join(ROWS)}.")
    if options.repeats is not None and options.repeats < 1:
        parser.error("--repeats must be at least 1.")
    if options.cpu_time:
        os.environ[CPU_TIME] = "1"
    failed = False
    with TemporaryDirectory(prefix="benchmarks-") as folder:
        for name in options.names or ROWS:
            start = time.perf_counter()
            for found in measure(name, Run(Path(folder), options.full, options.repeats)):
                print(json.dumps(found) if options.json else in_words(found), flush=True)
                failed |= found["ratio"] is None
            print(f"{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
