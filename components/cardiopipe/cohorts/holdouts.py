"""Harder tests than random folds: later patients, and sites that training never saw."""

from typing import Literal

import numpy as np

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.records import Array, Record

LATER_SHARE = 0.25
# Each hold-out costs a whole search, so past this number the sites are left out in pools.
MOST_SITES = 8


class Holdout(Record):
    kind: Literal["time", "site"]
    name: str
    rows: Array
    # Marks the rows that its models may not learn from: its own, and those that would give them away.
    barred: Array


def holdouts(cohort: Cohort, groups: Array) -> list[Holdout]:
    found = []
    if cohort.times is not None and not np.isnan(cohort.times).all():
        found.append(_later(cohort.times, groups))
    if cohort.sites is not None:
        for name, sites in _pools(cohort.sites, cohort.site_names).items():
            rows = np.flatnonzero(np.isin(cohort.sites, sites))
            found.append(Holdout(kind="site", name=name, rows=rows, barred=np.isin(groups, groups[rows])))
    return found


def _later(times: Array, groups: Array) -> Holdout:
    """Scores the patients first seen from a cut-off on, with a model of the rows before it."""
    first_seen = np.full(groups.max() + 1, np.nan)
    np.fmin.at(first_seen, groups, times)
    cut_off = np.nanquantile(first_seen, 1 - LATER_SHARE, method="higher")
    rows = np.flatnonzero(first_seen[groups] >= cut_off)
    return Holdout(kind="time", name="later patients", rows=rows, barred=~(times < cut_off))


def _pools(sites: Array, names: tuple[str, ...]) -> dict[str, list[int]]:
    sizes = np.bincount(sites[sites >= 0], minlength=len(names))
    present = int(np.count_nonzero(sizes))
    pools: list[list[int]] = [[] for _ in range(min(MOST_SITES, present))]
    for site in np.argsort(-sizes, kind="stable")[:present].tolist():
        min(pools, key=lambda pool: sizes[pool].sum()).append(site)
    return {names[pool[0]] + (f" and {len(pool) - 1} more" if pool[1:] else ""): pool for pool in pools}
