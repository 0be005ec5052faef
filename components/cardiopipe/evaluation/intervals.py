"""95% percentile bootstrap intervals, in which the patients of one group are drawn together."""

from collections.abc import Iterator, Sequence
from math import isnan, nan
from typing import NamedTuple

import numpy as np

from cardiopipe.core.records import Array
from cardiopipe.evaluation.metrics import Ranking, from_sums, terms

TAIL = 0.025
# Weights held at once, and the part of them that is ranked at once, which fits a processor's cache.
_BLOCK = 2**21
_SLICE = 2**16
# Above this many rows, groups are dealt at random into POOLS and those are drawn, and samples are ranked
# in bins of risk. That changes an interval's width by about as much as another seed would.
MOST_EXACT, POOLS, BINS = 10_000, 2000, 256


class Estimate(NamedTuple):
    """A figure and its 95% interval. All three are NaN where the rows do not define it."""

    value: float
    low: float
    high: float

    @property
    def defined(self) -> bool:
        return not isnan(self.value)


def estimate(draws: Array) -> Estimate:
    """From a score on the cohort itself, followed by its score on each bootstrap sample."""
    value, samples = float(draws[0]), draws[1:][~np.isnan(draws[1:])]
    if isnan(value) or not len(samples):
        return Estimate(nan, nan, nan)
    low, high = np.quantile(samples, [TAIL, 1 - TAIL])
    return Estimate(value, min(float(low), value), max(float(high), value))


def share_estimate(draws: Array, trials: int) -> Estimate:
    """As `estimate`, for a share of `trials` independent trials.

    Every sample of 8 hits in 8 is perfect too, so at 0 and 1 the Clopper-Pearson bound stands in.
    """
    found = estimate(draws)
    if found.value == 1:
        return found._replace(low=TAIL ** (1 / trials))
    if found.value == 0:
        return found._replace(high=1 - TAIL ** (1 / trials))
    return found


class Bootstrap:
    """The same samples for every model of a cohort, so that differences between models are paired."""

    def __init__(self, labels: Array, groups: Array, *, resamples: int, seed: int) -> None:
        self.labels, self.resamples, self.seed = np.asarray(labels), resamples, seed
        # Sorted, so that the samples do not depend on the order of the rows.
        distinct, self.units = np.unique(groups, return_inverse=True)
        self.size = self.drawn = len(distinct)
        # What each row is drawn with: its group, or its group's pool.
        self.places = self.units
        if len(self.labels) > MOST_EXACT and self.size > POOLS:
            pools = np.random.default_rng([seed, 1]).permutation(self.size) % POOLS
            self.drawn, self.places = POOLS, pools[self.units]

    def groups_among(self, rows: Array) -> int:
        return int(np.count_nonzero(np.bincount(self.units[rows])))

    def auc(self, draws: Array) -> Estimate:
        # The smaller class bounds the number of independent pairs.
        return share_estimate(draws, min(self.groups_among(self.labels == label) for label in (0, 1)))

    def areas(self, risks: Sequence[Array]) -> list[dict[str, Array]]:
        """Each model's ROC and precision-recall areas, as the draws that `estimate` takes."""
        if len(self.labels) > MOST_EXACT:
            return [self._binned_areas(risk) for risk in risks]
        rankings = [Ranking(self.labels, risk, self.units) for risk in risks]
        step = max(1, _SLICE // max(len(self.labels), 1))
        parts: list[list[dict[str, Array]]] = [[] for _ in risks]
        for block in self._weights():
            for ranking, found in zip(rankings, parts, strict=True):
                found += [ranking.areas(block[start : start + step]) for start in range(0, len(block), step)]
        return [
            {name: np.concatenate([part[name] for part in found]) for name in found[0]} for found in parts
        ]

    def _binned_areas(self, risk: Array) -> dict[str, Array]:
        """The areas themselves are exact. The bins only tell how far each sample's lie from them."""
        exact = Ranking(self.labels, risk, self.places).areas(np.ones((1, self.drawn), dtype=np.int32))
        ranked = [np.sort(each) for each in (risk, risk[self.labels == 1])]
        edges = np.unique(np.concatenate([each[:: len(each) // BINS + 1] for each in ranked]))
        ((events, patients),) = self.tallies([edges.searchsorted(risk, side="right") - 1], len(edges))
        cells = Ranking(np.repeat([1, 0], len(edges)), np.tile(edges, 2), np.arange(2 * len(edges)))
        binned = cells.areas(np.hstack([events, patients - events]))
        return {name: np.clip(draws - draws[0] + exact[name], 0, 1) for name, draws in binned.items()}

    def scores(self, risks: Sequence[Array], threshold: float | Array) -> list[dict[str, Array]]:
        """Each model's draws of every score."""
        names = list(terms(self.labels, risks[0], threshold))
        by_group = np.empty((len(risks), len(names), self.drawn))
        for model, risk in zip(by_group, risks, strict=True):
            model[:] = [np.bincount(self.places, t) for t in terms(self.labels, risk, threshold).values()]
        columns = by_group.reshape(len(risks) * len(names), self.drawn)
        sums = np.hstack([columns @ block.T.astype(float) for block in self._weights()])
        return [
            areas | from_sums(dict(zip(names, model, strict=True)))
            for areas, model in zip(self.areas(risks), np.split(sums, len(risks)), strict=True)
        ]

    def tallies(self, binnings: Sequence[Array], bins: int) -> list[tuple[Array, Array]]:
        """For each way to put the rows in bins: its events and its patients, as samples × bins."""
        from scipy.sparse import csr_array

        ones, shape = np.ones(len(self.labels)), (2 * bins, self.drawn)
        tables = [
            csr_array((ones, (2 * each + self.labels.astype(int), self.places)), shape) for each in binnings
        ]
        blocks = [[table @ block.T for table in tables] for block in self._weights()]
        counts = [np.hstack(parts).T for parts in zip(*blocks, strict=True)]
        return [(each[:, 1::2], each[:, 1::2] + each[:, ::2]) for each in counts]

    def _weights(self) -> Iterator[Array]:
        """Blocks of samples × groups or pools: how often each is drawn. The first is the cohort itself."""
        yield np.ones((1, self.drawn), dtype=np.int32)
        random = np.random.default_rng(self.seed)
        step = max(1, _BLOCK // max(self.drawn, 1))
        for start in range(0, self.resamples, step):
            block = np.empty((min(step, self.resamples - start), self.drawn), dtype=np.int32)
            for sample in block:
                sample[:] = np.bincount(random.integers(self.drawn, size=self.drawn), minlength=self.drawn)
            yield block


def auc_interval(labels: Array, risk: Array, groups: Array, *, resamples: int, seed: int) -> Estimate:
    bootstrap = Bootstrap(labels, groups, resamples=resamples, seed=seed)
    return bootstrap.auc(bootstrap.areas([risk])[0]["roc_auc"])


def auc_difference(
    labels: Array, risk: Array, other: Array, groups: Array, *, resamples: int, seed: int
) -> Estimate:
    """The AUC of `risk` less that of `other`, on the same patients."""
    first, second = Bootstrap(labels, groups, resamples=resamples, seed=seed).areas([risk, other])
    return estimate(first["roc_auc"] - second["roc_auc"])
