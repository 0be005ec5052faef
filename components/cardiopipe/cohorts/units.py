"""Whether a column of numbers is in the unit of the training rows."""

import re

import numpy as np

from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Column

# The nearest units in common use, such as pounds and kilograms, differ by a factor above 2.
LEAST_FACTOR = 1.8
# One ward may well be twice the age of another, and the nearest unit to years is months.
LEAST_AGE_FACTOR = 6
AGE = re.compile(r"(?<![a-z])age(?![a-z])", re.IGNORECASE)
# Another unit moves nearly every cell out of the usual range. Other patients overlap with it.
OUTSIDE_SHARE = 0.8
# Fewer cells than this may be unusual patients, unless each is implausible too.
FEW_CELLS = 5

Sizes = tuple[float, float, float]


def usual_sizes(column: Column, cells: Array) -> Sizes | None:
    """The 2.5th, 50th and 97.5th percentiles of a number's size. Zero is the same in any unit."""
    sizes = np.abs(cells[np.abs(cells) > 0])
    if column.kind == "category" or not len(sizes):
        return None
    low, middle, high = map(rounded, np.quantile(sizes, [0.025, 0.5, 0.975]))
    return low, middle, high


def refuse_other_units(column: Column, usual: Sizes | None, cells: Array, far: Array | None = None) -> None:
    """`far` marks the cells that are implausible by themselves."""
    sized = np.abs(cells) > 0
    count = int(sized.sum())
    if usual is None or count < 2 or (count < FEW_CELLS and (far is None or not far[sized].all())):
        return
    sizes, (low, middle, high) = np.abs(cells[sized]), usual
    median = np.median(sizes)
    outside = (sizes > high if median > middle else sizes < low).mean()
    factor = LEAST_AGE_FACTOR if column.unit == "years" or AGE.search(column.name) else LEAST_FACTOR
    if outside >= OUTSIDE_SHARE and not 1 / factor < median / middle < factor:
        raise UserError(
            f"'{column.name}' seems to be in another unit: its values are about "
            f"{rounded(median / middle):g} times those of the training rows, which are "
            f"mostly from {f'{low:g} to {high:g} {column.unit}'.strip()}. Convert the column. "
            "If the unit is right, the model does not apply to these patients."
        )


def rounded(figure: float) -> float:
    return float(f"{figure:.3g}")
