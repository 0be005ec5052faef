"""A trial of plain `study.optimize` with Harris hawks against TPE, Optuna's own share included."""

from collections.abc import Iterator

import optuna

from benchmarks.lines import Line, Run, speed
from benchmarks.sampler_quality import PROBLEMS, TRIALS, optimize
from benchmarks.sides import Found, ours, repeated, theirs
from cardiopipe.samplers.catalog import SAMPLERS


def compare(run: Run) -> Iterator[Line]:
    own = ours(trials, run.folder, sampler="hho", repeats=run.repeats(3))
    yield speed(
        "TPE", 10, own, theirs(f"{__name__}:trials", run.folder, sampler="tpe", repeats=run.repeats(3))
    )


def trials(sampler: str, repeats: int) -> Found:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    seconds, found = repeated(
        lambda seed: optimize(SAMPLERS[sampler](seed=seed), PROBLEMS["Sphere"], seed), repeats
    )
    return {
        "seconds": [each / TRIALS for each in seconds],
        "quality": {"best value": [curve[-1] for curve, _ in found]},
    }
