"""The fold plan: which rows each model is trained on, stopped on and scored on."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from cardiopipe.cohorts.holdouts import Holdout, holdouts
from cardiopipe.core.cohort import Cohort, whole_rows
from cardiopipe.core.errors import UserError
from cardiopipe.core.params import SplitSettings
from cardiopipe.core.records import Array, Record

# An outer fold, a hold-out (numbered after the folds), or None for the final model.
Outer = int | None
SMALLEST_SUBSAMPLE = 2000


class TrainingSet(Record):
    """Every row outside some folds or hold-outs. Both parts are shuffled, so any prefix is a fair sample."""

    left_out: tuple[int, ...]
    fit: Array
    stop: Array

    @property
    def rows(self) -> Array:
        return np.concatenate([self.fit, self.stop])


class FoldPlan(Record):
    """Indexes a cohort's labelled rows.

    The other outer folds serve as a fold's inner folds, so every training set leaves out none, one
    or two folds, and the set without folds i and j serves the searches of both.
    """

    count: int
    folds: Array
    # Rows that share a group, an id or all their features have the same number.
    groups: Array
    sets: tuple[TrainingSet, ...]
    # The most rows that a candidate is trained on; None if the cohort is small enough to use them all.
    search_rows: int | None
    holdouts: tuple[Holdout, ...]
    # The hold-outs that would leave too few patients to train on.
    skipped: tuple[str, ...]

    @property
    def outers(self) -> list[Outer]:
        return [*range(self.count + len(self.holdouts)), None]

    def set_without(self, *folds: Outer) -> int:
        left_out = tuple(sorted(fold for fold in folds if fold is not None))
        return [each.left_out for each in self.sets].index(left_out)

    def inner(self, outer: Outer) -> list[tuple[int, int]]:
        """The (training set, fold to score) pairs that judge candidates for an outer fold."""
        folds = _inner_folds(outer, self.count, just_one=self.search_rows is not None)
        return [(self.set_without(outer, fold), fold) for fold in folds]

    def rows_of(self, fold: int) -> Array:
        return (
            np.flatnonzero(self.folds == fold) if fold < self.count else self.holdouts[fold - self.count].rows
        )

    def inner_rows(self, index: int, fold: int) -> Array:
        """The rows of a fold on which a training set's candidates are judged."""
        rows, last = self.rows_of(fold), self.sets[index].left_out[-1]
        return rows if last < self.count else rows[~self.holdouts[last - self.count].barred[rows]]

    def training_rows(self, cohort: Cohort, *, with_stop: bool = True) -> Iterator[Cohort]:
        return (self.own_rows(cohort, each, with_stop=with_stop) for each in self.sets)

    def own_rows(self, cohort: Cohort, training: TrainingSet, *, with_stop: bool = True) -> Cohort:
        """A training set's rows and nothing else: all that a step's `fit` is handed."""
        return cohort.model_copy(update={"groups": self.groups}).take(
            training.rows if with_stop else training.fit
        )


def plan_folds(cohort: Cohort, settings: SplitSettings, seed: int) -> FoldPlan:
    groups = linked_groups(cohort)
    _require_enough(cohort, groups, settings.folds)
    folds = deal_folds(cohort.labels, groups, settings.folds, np.random.default_rng(seed))
    large = len(cohort) > settings.search_rows
    left_outs = [(), *((fold,) for fold in range(settings.folds))] + [
        pair
        for pair in combinations(range(settings.folds), 2)
        if pair[1] in _inner_folds(pair[0], settings.folds, large)
        or pair[0] in _inner_folds(pair[1], settings.folds, large)
    ]

    def training_set(left_out: tuple[int, ...], barred: Array | bool = False) -> TrainingSet:
        rows = np.flatnonzero(~(np.isin(folds, left_out) | barred))
        # A few thousand rows tell when to stop as well as more would.
        share = min(settings.stop_share, 0.4 * settings.search_rows / max(1, len(rows)))
        rng = np.random.default_rng([seed, len(left_out), *left_out])
        stop = carve(cohort.labels[rows], groups[rows], share, rng)
        fit, stop = (rng.permutation(rows[part]).astype(np.int32) for part in (~stop, stop))
        if len(fit) > SMALLEST_SUBSAMPLE:
            fit = fit[_evenly(cohort.labels[fit])]
        return TrainingSet(left_out=left_out, fit=fit, stop=stop)

    sets = [training_set(left_out) for left_out in left_outs]
    kept: list[Holdout] = []
    skipped = []
    for holdout in holdouts(cohort, groups):
        outer = settings.folds + len(kept)
        inner = _inner_folds(outer, settings.folds, large)
        own = [training_set(each, holdout.barred) for each in [(outer,), *((fold, outer) for fold in inner)]]
        parts = [part for each in own for part in (each.fit, each.stop)]
        parts += [np.flatnonzero((folds == fold) & ~holdout.barred) for fold in inner]
        if all(len(np.unique(cohort.labels[part])) == 2 for part in parts):
            kept.append(holdout)
            sets += own
        else:
            skipped.append(holdout.name)
    return FoldPlan(
        count=settings.folds,
        folds=folds,
        groups=groups,
        sets=tuple(sets),
        search_rows=settings.search_rows if large else None,
        holdouts=tuple(kept),
        skipped=tuple(skipped),
    )


def linked_groups(cohort: Cohort) -> Array:
    """Numbers the sets of rows that a shared group, key or set of features connects."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    firsts = []
    for shared in (cohort.groups, cohort.keys, whole_rows(cohort.values)):
        _, first, which = np.unique(shared, return_index=True, return_inverse=True)
        firsts.append(first[which])
    size = len(cohort)
    links = (np.tile(np.arange(size), len(firsts)), np.concatenate(firsts))
    graph = coo_array((np.ones(len(links[0]), dtype=bool), links), shape=(size, size))
    return connected_components(graph, directed=False)[1]


def deal_folds(labels: Array, groups: Array, count: int, rng: np.random.Generator) -> Array:
    """Deals whole groups, largest first, each to the fold that is shortest of the classes in it."""
    _, groups = np.unique(groups, return_inverse=True)
    sizes, positives = np.bincount(groups), np.bincount(groups, labels)
    shares = np.column_stack([positives, sizes - positives])
    shares /= np.maximum(shares.sum(axis=0), 1)
    order = np.lexsort((rng.permutation(len(sizes)), -sizes))
    held = [[0.0, 0.0] for _ in range(count)]
    dealt = []
    for ill, well in shares[order].tolist():
        _, _, fold = min((have[0] * ill + have[1] * well, sum(have), i) for i, have in enumerate(held))
        held[fold][0] += ill
        held[fold][1] += well
        dealt.append(fold)
    return np.array(dealt, dtype=np.int8)[np.argsort(order)][groups]


def carve(labels: Array, groups: Array, share: float, rng: np.random.Generator) -> Array:
    """Marks about `share` of each class, in whole groups, and never all of a class."""
    _, groups = np.unique(groups, return_inverse=True)
    sizes, has_positive = np.bincount(groups), np.bincount(groups, labels) > 0
    marked = np.zeros(len(sizes), dtype=bool)
    for stratum in (has_positive, ~has_positive):
        order = rng.permutation(np.flatnonzero(stratum))
        wanted = share * sizes[order].sum()
        # A group that is larger than the whole share is passed over, unless all are.
        order = order[sizes[order] <= max(wanted, sizes[order].min(initial=len(labels)))][: len(order) - 1]
        marked[order] = np.cumsum(sizes[order]) - sizes[order] < wanted
    return marked[groups]


def _evenly(labels: Array) -> Array:
    """An order in which each class is spread evenly, so that even a short prefix holds a rare outcome."""
    place = np.empty(len(labels))
    for label in (0, 1):
        place[labels == label] = np.linspace(0, 1, (labels == label).sum(), endpoint=False)
    return np.argsort(place, kind="stable")


def _inner_folds(outer: Outer, count: int, just_one: bool) -> list[int]:
    start = 0 if outer is None else outer + 1
    folds = [fold % count for fold in range(start, start + count) if fold % count != outer]
    return folds[:1] if just_one else folds


def _require_enough(cohort: Cohort, groups: Array, folds: int) -> None:
    # Every fold needs each class, and the smallest training set needs it for both fitting and stopping.
    needed = max(folds, 6 if folds == 3 else 4)
    for label, kind in ((1, "with"), (0, "without")):
        found = len(np.unique(groups[cohort.labels == label]))
        if found < needed:
            few_patterns = len(np.unique(whole_rows(cohort.values))) * 10 < len(cohort)
            cure = ("Add features that tell patients apart" if few_patterns else "Add patients") + (
                ", or lower split.folds." if 4 <= found < folds else "."
            )
            raise UserError(
                f"Too few rows for {folds} folds: '{cohort.about.name}' has {found} distinct patients "
                f"{kind} the outcome, and {needed} are needed. Identical rows and rows of one group "
                f"count once. {cure}"
            )
