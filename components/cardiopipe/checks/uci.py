"""Finds the UCI heart-disease patients in any table, by their measurements and never by names."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product

import numpy as np
import pandas as pd

from cardiopipe.cohorts.catalogue import uci_heart
from cardiopipe.cohorts.cells import spell
from cardiopipe.cohorts.numbers import read_numbers
from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array

# Every published copy keeps these as they were, and three of them all but single out a patient.
ANCHORS = ("age", "trestbps", "chol", "thalach", "oldpeak")
CODED = ("fbs", "exang", "slope", "ca", "thal", "site")
FEWEST_PATIENTS = 20
SMALLEST_SHARE = 0.3
SAMPLE_ROWS = 2_000


@dataclass(frozen=True)
class Match:
    # For each row of the table, its place in `originals()` or −1.
    patients: Array
    # Marks the rows that agree on three measurements or more. The rest lack them in the original.
    sure: Array
    # The table's columns that hold a UCI column, in any coding, each with UCI's name for it.
    sources: dict[str, str]

    def original(self, name: str) -> Array:
        """A UCI column's value for each row of the table, or NaN."""
        return np.append(originals()[name].to_numpy(float), np.nan)[self.patients]


@cache
def originals() -> pd.DataFrame:
    sites = [pd.read_csv(str(original.bundled)) for original in uci_heart.ALL_SITES.originals]
    table = pd.concat([rows.assign(site=site) for site, rows in enumerate(sites)], ignore_index=True)
    return table.assign(num=table.num > 0).replace({"chol": {0: np.nan}, "trestbps": {0: np.nan}})


def match_uci(table: pd.DataFrame) -> Match | None:
    """None unless a good part of the table is UCI's patients."""
    anchors = _find_anchors(table.iloc[:: 1 + len(table) // SAMPLE_ROWS])
    if not anchors:
        return None
    measured = pd.DataFrame({role: _numbers(table[name]) for role, name in anchors.items()})
    patients, agreed = _look_up(measured)
    match = Match(patients, agreed >= 3, {name: role for role, name in anchors.items()})
    for name in table.columns.difference(list(anchors.values())):
        if role := _coded_source(table[name], match):
            match.sources[name] = role
    return match


def _numbers(cells: pd.Series) -> Array:
    try:
        return read_numbers(cells)[0].round(3) + 0.0
    except UserError:
        return np.full(len(cells), np.nan)


def _find_anchors(sample: pd.DataFrame) -> dict[str, str]:
    """Tries the columns that look most like each measurement, and keeps the choice that finds most rows."""
    columns = {name: _numbers(sample[name]) for name in sample.columns}
    options: dict[str, list[str]] = {}
    for role in ANCHORS:
        theirs = originals()[role].dropna()
        distances = {}
        for name, values in columns.items():
            values = values[np.isfinite(values) & (values != 0)]
            if len(np.unique(values)) > 5 and np.isin(values, theirs).mean() > 0.5:
                distances[name] = abs(np.median(values) - theirs[theirs != 0].median()) / theirs.std()
        options[role] = sorted((name for name in distances if distances[name] < 2), key=distances.__getitem__)
    for size in range(len(ANCHORS), 2, -1):
        found = []
        for roles in combinations(ANCHORS, size):
            known = _as_one_number(originals()[role].to_numpy(float) for role in roles)
            for names in product(*(options[role][:3] for role in roles)):
                rows = _as_one_number(columns[name] for name in names)
                hits = rows[np.isin(rows, known)].tolist()
                if len(set(hits)) >= FEWEST_PATIENTS and len(hits) >= SMALLEST_SHARE * len(sample):
                    found.append((len(hits), roles, names))
        if found:
            _, roles, names = max(found)
            return dict(zip(roles, names, strict=True))
    return {}


def _as_one_number(columns: Iterable[Array]) -> Array:
    """Rows that differ get different sums, since the weights are irrational."""
    return np.sum([values * np.pi**power for power, values in enumerate(columns)], axis=0)


def _look_up(measured: pd.DataFrame) -> tuple[Array, Array]:
    """The patient who agrees with each row on most measurements and differs on none, and on how many."""
    theirs = originals()[measured.columns]
    patients, agreed = np.full(len(measured), -1), np.zeros(len(measured), int)
    for present, rows in theirs.groupby([theirs[name].notna() for name in theirs]):
        names = list(theirs.columns[np.array(present)])
        if len(names) < 2:
            continue
        known = rows[names].drop_duplicates()
        places = pd.MultiIndex.from_frame(known).get_indexer(pd.MultiIndex.from_frame(measured[names]))
        better = (places >= 0) & (agreed < len(names))
        patients[better], agreed[better] = known.index[places[better]], len(names)
    return patients, agreed


def _coded_source(cells: pd.Series, match: Match) -> str | None:
    """The UCI column that all but settles these cells. A column of one-hot codes has one too."""
    places, words = spell(cells)
    codes = pd.factorize(np.array([word or None for word in words], object))[0][places]
    if codes.max() > 10:
        return None
    for role in CODED:
        theirs = match.original(role)
        rows = match.sure & ~np.isnan(theirs) & (codes >= 0)
        if rows.sum() >= FEWEST_PATIENTS:
            counts = pd.crosstab(theirs[rows], codes[rows]).to_numpy()
            unexplained, varied = rows.sum() - counts.max(axis=1).sum(), rows.sum() - counts.sum(axis=0).max()
            if unexplained < 0.1 * varied:
                return role
    return None
