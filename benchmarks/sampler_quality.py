"""How close each sampler gets to an off-centre optimum, and what a trial costs beside TPE.

Run `python -m benchmarks.sampler_quality`. It prints the tables of docs/samplers.md.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.samplers import BaseSampler, CmaEsSampler, RandomSampler, TPESampler
from rich.console import Console
from rich.progress import track

from cardiopipe.samplers.adapter import SwarmSampler
from cardiopipe.samplers.catalog import SWARM_SAMPLERS, ask_generation
from cardiopipe.samplers.swarm import Move, Swarm, Vector

DIMENSION, TRIALS = 10, 1000
SHORT_RUNS = (50, 260)
MASK_SIZES, MASK_TRIALS = (11, 25), 260

SamplerFactory = Callable[..., BaseSampler]


@dataclass(frozen=True)
class Problem:
    """A function with its minimum, 0, at zero, searched within ±`bound` in every coordinate."""

    function: Callable[[Vector], float]
    bound: float

    def shifted(self, seed: int) -> Callable[[Vector], float]:
        """The function with its optimum moved anywhere within 80% of the box."""
        # A stream of its own, or a sampler with the same seed would draw points related to the optimum.
        optimum = np.random.default_rng([seed, 1]).uniform(-0.8, 0.8, DIMENSION) * self.bound
        return lambda point: self.function(point - optimum)


PROBLEMS = {
    "Sphere": Problem(lambda z: np.sum(z**2), 100),
    "Rastrigin": Problem(lambda z: np.sum(z**2 + 10 - 10 * np.cos(2 * np.pi * z)), 5.12),
    "Rosenbrock": Problem(lambda z: np.sum(100 * (z[1:] + 1 - (z[:-1] + 1) ** 2) ** 2 + z[:-1] ** 2), 30),
}


class NoiseOnly(Swarm):
    """The control: it tries the unbiased mode's noisy origin itself, with no equations at all."""

    def move(self, agent: int) -> Move:
        return Move(agent, self.origin())


class NoiseOnlySampler(SwarmSampler):
    optimizer = NoiseOnly


CONTENDERS: dict[str, SamplerFactory] = {
    **{f"`{name}`": sampler for name, sampler in SWARM_SAMPLERS.items()},
    "Noise only": NoiseOnlySampler,
    "TPE": TPESampler,
    "CMA-ES": CmaEsSampler,
    "Random": RandomSampler,
}


def optimize(sampler: BaseSampler, problem: Problem, seed: int, trials: int = TRIALS) -> tuple[Vector, float]:
    """The best value after each trial of a plain `study.optimize`, and the CPU seconds that it took."""
    function, bound = problem.shifted(seed), problem.bound

    def objective(trial: optuna.Trial) -> float:
        return function(np.array([trial.suggest_float(f"x{i}", -bound, bound) for i in range(DIMENSION)]))

    study = optuna.create_study(sampler=sampler)
    start = time.process_time()
    study.optimize(objective, n_trials=trials)
    seconds = time.process_time() - start
    return np.minimum.accumulate(np.array([t.value for t in study.get_trials(deepcopy=False)])), seconds


def mask_error(sampler: BaseSampler, features: int, seed: int) -> float:
    """The percentage of the features' total weight that the best mask found gets wrong."""
    rng = np.random.default_rng([seed, 1])
    weights, wanted = rng.exponential(size=features) ** 2, rng.random(features) < 0.5
    space: dict[str, BaseDistribution] = {f"x{i}": FloatDistribution(-10, 10) for i in range(features)}
    study, left = optuna.create_study(sampler=sampler), MASK_TRIALS
    while left:
        for trial in ask_generation(study, space, left):
            kept = np.array([trial.suggest_float(name, -10, 10) for name in space]) > 0
            study.tell(trial, 100 * weights[kept != wanted].sum() / weights.sum())
            left -= 1
    return study.best_value


def measure(make: SamplerFactory, repeats: int) -> dict[str, float]:
    """One sampler's figures, by column."""
    seeds = range(repeats)
    row: dict[str, float] = {}
    seconds: list[float] = []
    for name, problem in PROBLEMS.items():
        curves, times = zip(*(optimize(make(seed=seed), problem, seed) for seed in seeds), strict=True)
        median = np.median(curves, axis=0)
        row[name] = median[-1]
        row |= {f"{name}, {trials}": median[trials - 1] for trials in SHORT_RUNS}
        seconds += times
    row["ms per trial"] = 1000 * float(np.median(seconds)) / TRIALS

    def sphere(trials: int, **settings: object) -> float:
        runs = (optimize(make(seed=seed, **settings), PROBLEMS["Sphere"], seed, trials) for seed in seeds)
        return float(np.median([curve[-1] for curve, _ in runs]))

    if isinstance(make(), SwarmSampler):
        row["Sphere, 260, budget given"] = sphere(260, budget=260)
        if make is not NoiseOnlySampler:
            row["Sphere, faithful"] = sphere(TRIALS, budget=TRIALS, mode="faithful")
        make = partial(make, budget=MASK_TRIALS)
    for size in MASK_SIZES:
        row[f"Mask of {size}"] = float(np.mean([mask_error(make(seed=seed), size, seed) for seed in seeds]))
    return row


def table(rows: dict[str, dict[str, float]], columns: list[str]) -> str:
    def cell(value: float | None) -> str:
        if value is None:
            return "–"
        rounded = float(f"{value:.3g}")
        return f"{rounded:,.0f}" if rounded >= 1000 else f"{value:.3g}"

    lines = [["Sampler", *columns], ["---", *["---:"] * len(columns)]]
    lines += [[name, *(cell(row.get(column)) for column in columns)] for name, row in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=15, help="seeds for each sampler")
    parser.add_argument("--tpe-repeats", type=int, default=5, help="seeds for TPE, which is slow")
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)

    rows = {
        name: measure(make, options.tpe_repeats if make is TPESampler else options.repeats)
        for name, make in track(CONTENDERS.items(), "Measuring", console=Console(stderr=True))
    }
    for row in rows.values():
        row["Times faster than TPE"] = rows["TPE"]["ms per trial"] / row["ms per trial"]
    print(table(rows, [*PROBLEMS, "Sphere, faithful", "ms per trial", "Times faster than TPE"]), end="\n\n")
    short = [f"Sphere, {trials}" for trials in SHORT_RUNS]
    print(table(rows, [*short, "Sphere, 260, budget given", *(f"Mask of {size}" for size in MASK_SIZES)]))


if __name__ == "__main__":
    main()
