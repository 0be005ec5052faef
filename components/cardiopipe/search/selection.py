"""Feature selection: a sampler moves one coordinate per feature, and logistic regression scores the mask."""

from collections.abc import Callable

import numpy as np
from optuna.distributions import BaseDistribution, FloatDistribution

from cardiopipe.cohorts.folds import deal_folds
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.recipe import SelectSettings
from cardiopipe.core.records import Array
from cardiopipe.features.inputs import Design
from cardiopipe.models.logistic import balanced_misses, fit_logistic, log_odds, sigmoid, with_intercept
from cardiopipe.samplers.catalog import SWARM_SAMPLERS
from cardiopipe.search.rounds import Search

MOST_ROWS = 10_000
FOLDS = 3
# Wide, because the sigmoid of [0, 1] spans only 0.50 to 0.73, which would give all but random masks.
BOX = 10.0
# Each further mask of the menu is the fittest when size counts this many times more.
SPARSER = 5


class MaskScorer:
    """The cross-validated error of logistic regression on a mask's features, within one training set."""

    def __init__(self, rows: Cohort, design: Design, error: str, seed: int) -> None:
        rows = rows.take(np.arange(min(len(rows), MOST_ROWS)))
        self.matrix, self.labels = with_intercept(design.matrix(rows.values)), rows.labels.astype(float)
        self.owners, self.measure = design.owners, error
        self.folds = deal_folds(rows.labels, rows.groups, FOLDS, np.random.default_rng(seed))
        self.training = (self.folds != np.arange(FOLDS)[:, None]).astype(float)
        self.errors: dict[tuple[bool, ...], float] = {}

    def error(self, mask: Array) -> float:
        key = tuple(mask.tolist())
        if key not in self.errors:
            matrix = self.matrix[:, np.append(np.isin(self.owners, np.flatnonzero(mask)), True)]
            coefficients = fit_logistic(matrix, self.labels, self.training, tolerance=0.05)
            logits = (coefficients[self.folds] * matrix).sum(axis=1)
            if self.measure == "balanced":
                errors = balanced_misses(logits, self.labels, log_odds(self.labels))
            else:
                # As if the classes were balanced, or for a rare outcome a mask's size would outweigh it.
                errors = (sigmoid(logits) - self.labels) ** 2 / max(4 * self.labels.var(), 1e-9)
            self.errors[key] = float(errors.mean())
        return self.errors[key]

    def fitness(self, mask: Array, size_weight: float) -> float:
        return (1 - size_weight) * self.error(mask) + size_weight * float(mask.mean())


def to_mask(position: Array, mode: str, rng: np.random.Generator) -> Array:
    mask = rng.random(len(position)) <= sigmoid(position) if mode == "faithful" else position > 0
    return mask if mask.any() else position == position.max()


def search_masks(scorer: MaskScorer, features: int, settings: SelectSettings, seed: int) -> Array:
    rng = np.random.default_rng(seed)

    def fitness(position: Array) -> float:
        return scorer.fitness(to_mask(position, settings.mode, rng), settings.size_weight)

    (_run_swarm if settings.sampler in SWARM_SAMPLERS else _run_study)(fitness, features, settings, seed)
    if settings.refine:
        _refine(scorer, settings)
    tried = np.array(list(scorer.errors))
    weights = [min(0.5, settings.size_weight * SPARSER**rank) for rank in range(settings.masks)]
    return np.array([min(tried, key=lambda mask: scorer.fitness(mask, weight)) for weight in weights])


def _refine(scorer: MaskScorer, settings: SelectSettings) -> None:
    """Spends what the swarm saved by repeating itself on adding or dropping one feature at a time."""
    expanded: set[tuple[bool, ...]] = set()
    while len(scorer.errors) < settings.evaluations and (
        left := [m for m in scorer.errors if m not in expanded]
    ):
        # The fittest whose neighbours are untried, so that a local optimum does not end the search.
        expanded.add(best := min(left, key=lambda mask: scorer.fitness(np.array(mask), settings.size_weight)))
        for mask in np.array(best) ^ np.eye(len(best), dtype=bool):
            if mask.any() and len(scorer.errors) < settings.evaluations:
                scorer.fitness(mask, settings.size_weight)


def _run_swarm(fitness: Callable[[Array], float], features: int, settings: SelectSettings, seed: int) -> None:
    """Without Optuna, whose records of a trial cost three times as much as scoring its mask."""
    box, left = np.full(features, BOX), settings.evaluations
    swarm = SWARM_SAMPLERS[settings.sampler].optimizer(
        -box, box, seed=seed, budget=left, population=settings.population, mode=settings.mode
    )
    while left:
        values = [fitness(position) for position in swarm.ask()[:left]]
        if left := left - len(values):
            swarm.tell(values)


def _run_study(fitness: Callable[[Array], float], features: int, settings: SelectSettings, seed: int) -> None:
    space: dict[str, BaseDistribution] = {f"x{i}": FloatDistribution(-BOX, BOX) for i in range(features)}
    search = Search(settings, space, settings.evaluations, seed)
    while trials := search.ask():
        for trial in trials:
            search.tell(trial, fitness(np.array(list(map(trial.params.get, space)))))
