"""`python -m benchmarks.commands [RECIPE…]`: the wall time of each interface, as a Markdown table.

Each recipe gets a new workspace for a small and a large simulated table. The large one is run with `--quick`.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd

from cardiopipe_flows.dvc_calls import environment

RECIPES = ("auto", "gan", "hho", "dcfnn", "wban")
SIZES = (600, 40_000)
PYTHON_CALL = """
import time, cardiopipe, pandas
model, frame = cardiopipe.load_model("s"), pandas.read_csv("new.csv")
start = time.perf_counter()
model.predict(frame)
print(time.perf_counter() - start)
"""


def write_patients(file: Path, rows: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    usual = {"age": (60, 9), "hr": (80, 14), "rr": (17, 3), "spo2": (94, 1.5), "chol": (210, 35)}
    usual |= {f"marker_{letter}": (10, 2) for letter in "abcde"}
    z = pd.DataFrame(rng.standard_normal((rows, len(usual))).clip(-3.5, 3.5), columns=list(usual))
    table = pd.DataFrame({name: (mean + sd * z[name]).round(1) for name, (mean, sd) in usual.items()})
    table["chol"] = table["chol"].mask(rng.random(rows) < 0.1)
    table["sex"] = rng.choice(["F", "M"], rows)
    table["pain"] = rng.choice(["none", "at rest", "on effort"], rows)
    logits = z["age"] + z["hr"] + z["rr"].abs() - z["spo2"] + (table["pain"] == "on effort") - 2
    table.assign(disease=(rng.logistic(size=rows) < logits).astype(int)).to_csv(file, index=False)


def timed(folder: Path, *command: str, **settings: str) -> tuple[float, subprocess.CompletedProcess[str]]:
    start = perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment() | settings, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    return perf_counter() - start, done


def study(home: Path, recipe: str, rows: int) -> Iterator[tuple[str, float]]:
    def command(words: str) -> float:
        return timed(folder, "cardiopipe", *words.split())[0]

    (folder := home / f"{recipe}-{rows}").mkdir()
    yield "`--help`", command("--help")
    yield "`init`", command("init .")
    for seed, name in enumerate(("data/own.csv", "new.csv")):
        write_patients(folder / name, rows, seed)
    yield "`check`", command("check data/own.csv --target disease")
    yield "`add`", command(f"add s --from data/own.csv --target disease --recipe {recipe}")
    run = ["cardiopipe", "run", "s", *["--quick"] * (rows > min(SIZES))]
    seconds, done = timed(folder, *run)
    yield "`run`", seconds
    stages = dict(re.findall(r"(\w+)@s: done in ([\d.]+) s", done.stderr))
    print(*(f"{stage} {spent}" for stage, spent in stages.items()), sep=", ", file=sys.stderr)
    yield "`run`, with nothing to do", timed(folder, *run)[0]
    yield "`predict`", command("predict s new.csv")
    yield "`predict --explain`", command("predict s new.csv --explain")
    yield "`model.predict`, once loaded", float(timed(folder, "python", "-c", PYTHON_CALL)[1].stdout)
    yield "`monitor`", command("monitor s new.csv")
    yield "`models`", command("models s")
    yield "`export`", command("export s -o s.zip")
    yield "`synthesize`", command(f"synthesize s -n {rows}")
    if rows == min(SIZES):
        yield from through_prefect(folder)


def through_prefect(folder: Path) -> Iterator[tuple[str, float]]:
    start, up = perf_counter(), ["cardiopipe", "up", "--port", "0"]
    with subprocess.Popen(up, cwd=folder, env=environment(), stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address = server.stdout.readline().split()[-1]
            yield "`up`, until it answers", perf_counter() - start
            # The call that the UI's Run button makes.
            run = ["prefect", "deployment", "run", "train/train", "-p", 'studies=["s"]', "--watch"]
            settings = {"PREFECT_API_URL": f"{address}/api", "PREFECT_HOME": str(folder / "client")}
            seconds, _ = timed(folder, *run, "--watch-interval", "1", DO_NOT_TRACK="1", **settings)
            yield "A deployment's run, with nothing to do", seconds
        finally:
            server.terminate()


def main(recipes: list[str]) -> None:
    found: dict[str, list[dict[str, float]]] = {recipe: [] for recipe in recipes}
    with TemporaryDirectory(prefix="commands-") as home:
        for recipe, rows in product(recipes, SIZES):
            found[recipe].append(dict(study(Path(home), recipe, rows)))
            print(recipe, rows, found[recipe][-1], file=sys.stderr)
    print("| Seconds |", " | ".join(f"`{each}`" for each in recipes), "|\n|---|" + "---|" * len(recipes))
    for name in found[recipes[0]][0]:
        cells = ([size[name] for size in sizes if name in size] for sizes in found.values())
        print(f"| {name} |", " | ".join(" / ".join(map(_rounded, cell)) for cell in cells), "|")


def _rounded(seconds: float) -> str:
    return f"{seconds:.0f}" if seconds >= 10 else f"{seconds:.2g}"


if __name__ == "__main__":
    main(sys.argv[1:] or list(RECIPES))
