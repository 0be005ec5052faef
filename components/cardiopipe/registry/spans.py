"""What the training rows looked like, in a few rounded figures for each column, and what departs from it."""

from typing import Self

import numpy as np

from cardiopipe.cohorts.units import Sizes, refuse_other_units, rounded, usual_sizes
from cardiopipe.core.records import Array, Record
from cardiopipe.core.schema import Column

# What people type for "not measured".
NINES = (99, 99.9, 999, 999.9, 9999, 99_999, 999_999)
# No patient is this many times outside the usual range of a measure that keeps clear of zero.
UNREAL_FACTOR = 10


class Span(Record):
    # The median, or the index of the commonest level.
    typical: float | None = None
    # A number beyond these is far from any that the model has seen.
    least: float | None = None
    most: float | None = None
    # The 2.5th, 50th and 97.5th percentiles of its size. Zero is the same in any unit, and is left aside.
    sizes: Sizes | None = None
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
        if cells.min() >= 0:
            least = max(least, 0)
        # A range that the schema states is not second-guessed.
        return cls(
            typical=rounded(np.median(cells)),
            least=rounded(least) if column.low is None else None,
            most=rounded(top + reach) if column.high is None else None,
            sizes=usual_sizes(column, cells),
            has_zeros=len(sized) < len(cells),
        )


class Spans:
    """The spans of the measured columns, as arrays."""

    def __init__(self, columns: tuple[Column, ...], spans: tuple[Span, ...]) -> None:
        self._columns, self._spans = columns, spans
        figures = np.array([(span.typical, span.least, span.most) for span in spans], dtype=float)
        self.typical, self._least, self._most = figures.T
        self._no_zeros = np.array([not span.has_zeros for span in spans])
        low, _, high = np.array([span.sizes or (np.nan,) * 3 for span in spans]).T
        clear = (self._least > 0) & (low > high / 10)
        self._floor = np.where(clear, low / UNREAL_FACTOR, np.where(self._least >= 0, 0, -np.inf))
        self._ceiling = np.where(clear, high * UNREAL_FACTOR, np.inf)

    def far(self, values: Array) -> Array:
        return ((values < self._least) | (values > self._most)) & (self._no_zeros | (values != 0))

    def unreal(self, values: Array) -> Array:
        """Of values that are far, those that no patient can have. The rest may be true extremes."""
        return (values < self._floor) | (values > self._ceiling) | np.isin(np.abs(values), NINES)

    def refuse_other_units(self, values: Array) -> None:
        for column, span, cells, far in zip(
            self._columns, self._spans, values.T, self.far(values).T, strict=True
        ):
            refuse_other_units(column, span.sizes, cells, far)
