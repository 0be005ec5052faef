"""Finds a cohort's sex and age by their columns' names, and divides the patients by them."""

import re
from itertools import pairwise

import numpy as np

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.evidence import Subgroup
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Column

SEX = {"sex", "gender", "male", "female"}
AGE = {"age", "ageyears", "agedays", "agegroup"}
MOST_LEVELS = 15
YEAR = 365.25


def find_subgroups(cohort: Cohort) -> tuple[Subgroup, ...]:
    found = []
    for names in (SEX, AGE):
        if (place := _place(cohort.about.measured, names)) is None:
            continue
        column, cells = in_years(cohort.about.features[place], cohort.values[:, place])
        parts = _parts(column, cells) | {"not recorded": np.isnan(cells)}
        found += [
            Subgroup(column=column.name, level=level, members=members)
            for level, members in parts.items()
            if members.any() and not members.all()
        ]
    return tuple(found)


def in_years(column: Column, cells: Array) -> tuple[Column, Array]:
    """An age in days as years, unless the patients are infants. Any other column is returned as it is."""
    words, present = _words(f"{column.name} {column.unit}"), cells[~np.isnan(cells)]
    if column.kind != "number" or not AGE & words or not len(present):
        return column, cells
    # With no unit stated, an age in the thousands is taken to be in days.
    stated = bool(words & {"day", "days", "agedays"})
    unstated = not column.unit and not words & {"hours", "minutes", "seconds", "weeks"}
    if np.median(present) > (2 * YEAR if stated else 10 * YEAR if unstated else np.inf):
        return column.model_copy(update={"unit": "years", "description": "Age"}), cells / YEAR
    return column, cells


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).lower()))


def _place(columns: tuple[Column, ...], names: set[str]) -> int | None:
    """The shortest name wins: `age` before `age at first symptom`."""
    places = [place for place, column in enumerate(columns) if names & _words(column.name)]
    return min(places, key=lambda place: len(columns[place].name), default=None)


def _parts(column: Column, cells: Array) -> dict[str, Array]:
    if column.kind == "category":
        levels = column.levels if len(column.levels) <= MOST_LEVELS else ()
        return {f"= {level}": cells == code for code, level in enumerate(levels)}
    present = cells[~np.isnan(cells)]
    if len(distinct := np.unique(present)) <= 3:
        return {f"= {value:g}": cells == value for value in distinct}
    thirds = np.quantile(present, [1 / 3, 2 / 3])
    cuts = np.unique(thirds.round(0 if thirds[1] - thirds[0] >= 2 else 2))
    names = [
        f"under {cuts[0]:g}",
        *(f"{a:g} to under {b:g}" for a, b in pairwise(cuts)),
        f"from {cuts[-1]:g}",
    ]
    return {
        f"{name} {column.unit}".strip(): (cells >= low) & (cells < high)
        for name, (low, high) in zip(names, pairwise([-np.inf, *cuts, np.inf]), strict=True)
    }
