"""What the training rows looked like, in a few rounded figures for each column, and what departs from it."""

import re
from typing import Self

import numpy as np

from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array, Record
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


class Span(Record):
    # The median, or the index of the commonest level.
    typical: float | None = None
    # A number beyond these is far from any that the model has seen.
    least: float | None = None
    most: float | None = None
    # The 2.5th, 50th and 97.5th percentiles of its size. Zero is the same in any unit, and is left aside.
    sizes: tuple[float, float, float] | None = None
    has_zeros: bool = False

    @classmethod
    def of(cls, column: Column, cells: Array) -> Self:
        cells = cells[~np.isnan(cells)]
        if not len(cells):
            return cls()
        if column.kind == "category":
            return cls(typical=np.bincount(cells.astype(int)).argmax())
        sized = cells[cells != 0]
        if not len(sized):
            return cls(typical=0, has_zeros=True)
        bottom, low, high, top = np.quantile(sized, [0.001, 0.025, 0.975, 0.999])
        reach = (high - low) or abs(high)
        # A measure that keeps well clear of zero, such as cholesterol, does not fall to half of its least.
        least = max(bottom - reach, bottom / 2) if low > high / 10 > 0 else bottom - reach
        # A range that the schema states is not second-guessed.
        return cls(
            typical=_rounded(np.median(cells)),
            least=_rounded(least) if column.low is None else None,
            most=_rounded(top + reach) if column.high is None else None,
            sizes=tuple(map(_rounded, np.quantile(np.abs(sized), [0.025, 0.5, 0.975]))),
            has_zeros=len(sized) < len(cells),
        )


class Spans:
    """The spans of the measured columns, as arrays."""

    def __init__(self, columns: tuple[Column, ...], spans: tuple[Span, ...]) -> None:
        self._columns, self._spans = columns, spans
        figures = np.array([(span.typical, span.least, span.most) for span in spans], dtype=float)
        self.typical, self._least, self._most = figures.T
        self._no_zeros = np.array([not span.has_zeros for span in spans])

    def far(self, values: Array) -> Array:
        return ((values < self._least) | (values > self._most)) & (self._no_zeros | (values != 0))

    def refuse_other_units(self, values: Array) -> None:
        for column, span, cells, far in zip(
            self._columns, self._spans, values.T, self.far(values).T, strict=True
        ):
            sized = np.abs(cells) > 0
            count = int(sized.sum())
            if span.sizes is None or count < 2 or (count < FEW_CELLS and not far[sized].all()):
                continue
            sizes, (low, middle, high) = np.abs(cells[sized]), span.sizes
            median = np.median(sizes)
            outside = (sizes > high if median > middle else sizes < low).mean()
            factor = LEAST_AGE_FACTOR if column.unit == "years" or AGE.search(column.name) else LEAST_FACTOR
            if outside >= OUTSIDE_SHARE and not 1 / factor < median / middle < factor:
                raise UserError(
                    f"'{column.name}' seems to be in another unit: its values are about "
                    f"{_rounded(median / middle):g} times those that the model was trained on, which were "
                    f"mostly from {f'{low:g} to {high:g} {column.unit}'.strip()}. Convert the column. "
                    "If the unit is right, the model does not apply to these patients."
                )


def _rounded(figure: float) -> float:
    return float(f"{figure:.3g}")
