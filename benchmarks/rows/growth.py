"""The `auto` recipe from `prepare` to its report, against itself on a tenth of the simulated rows."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from benchmarks.cohorts import auto_params, run_auto, simulated
from benchmarks.lines import Line, Run, provided, speed
from benchmarks.sides import Found, ours, repeated
from cardiopipe.stages.in_process import STAGES

SHAPES = ((700_000, 12), (20_000, 200))
MOST_GIGABYTES = 4


def compare(run: Run) -> Iterator[Line]:
    for rows, columns in SHAPES:
        given = {
            "columns": columns,
            "quick": not run.full,
            "repeats": run.most_repeats or (3 if run.full else 1),
        }
        whole, tenth = (ours(study, run.folder, rows=count, **given) for count in (rows, rows // 10))
        found = speed("a tenth of the rows", 1 / 12, whole, tenth, case=f"{rows:,} × {columns}")
        yield provided(found, whole["gigabytes"] < MOST_GIGABYTES, f"It needs over {MOST_GIGABYTES} GB")


def study(rows: int, columns: int, quick: bool, repeats: int) -> Found:
    """Imports and a long search cost the same at any size, so leaving them out makes the test harder."""
    for stage in STAGES:
        import_module(f"cardiopipe.stages.{stage}")
    for lazy in ("catboost", "cardiopipe.augment.gan", "cardiopipe.augment.fidelity"):
        import_module(lazy)
    cohort, params = simulated(rows, columns), auto_params().quickened() if quick else auto_params()
    return {"seconds": repeated(lambda _: run_auto(Path("growth"), cohort, params, STAGES), repeats)[0]}
