"""Numbers written as text, with a decimal point or a decimal comma, and with or without thousands marks."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cardiopipe.cohorts.cells import MISSING, distinct, first_row, tidy
from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array


def _parse(texts: pa.Array, decimal: str, thousands: str) -> Array:
    # Accounts write −0.5 as (0.5) or 0.5-.
    texts = pc.replace_substring_regex(texts, r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2")
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+)"
    pattern = rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)? ?%?$"
    numbers = pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)
    bare = pc.replace_substring_regex(numbers, f"[{thousands} '’%]", "")
    return pc.cast(pc.replace_substring(bare, decimal, "."), pa.float64()).to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class Numbers:
    """Some texts, read with each decimal mark. NaN is a text that is no number with that mark."""

    with_point: Array
    with_comma: Array

    @classmethod
    def parse(cls, texts: pa.Array) -> Self:
        if pc.all(pc.ascii_is_decimal(texts)).as_py():
            digits = pc.cast(texts, pa.float64()).to_numpy(zero_copy_only=False)
            return cls(digits, digits)
        return cls(_parse(texts, ".", ","), _parse(texts, ",", "."))

    @property
    def readable(self) -> Array:
        return ~(np.isnan(self.with_point) & np.isnan(self.with_comma))

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some text leaves no doubt about, as 2,5 does and 2,500 does not."""
        point, comma = ~np.isnan(self.with_point), ~np.isnan(self.with_comma)
        return {mark for mark, sure in ((".", point & ~comma), (",", comma & ~point)) if sure.any()}

    def values(self, places: Array, column: str, table_marks: set[str], separator: str | None) -> Array:
        """The number at each place. The column's sure mark settles a doubt, else the table's.

        With neither, the separator does: commas between fields go with decimal points, and only a file
        with semicolons is likely to write a thousand as 1.000.
        """
        marks = self.marks or table_marks
        if len(marks) != 1 and separator != ",":
            doubt = np.abs(self.with_point) > np.abs(self.with_comma)
            if separator == ";" or marks:
                doubt |= np.abs(self.with_point) < np.abs(self.with_comma)
            if doubt[places].any():
                raise UserError(
                    f"Row {first_row(doubt[places])} of '{column}' is ambiguous: the mark before its "
                    "last three digits could be a decimal mark or a thousands mark. "
                    "Save the file with commas between fields, decimal points and no thousands marks."
                )
        first, second = self.with_point, self.with_comma
        if marks == {","}:
            first, second = second, first
        return np.where(np.isnan(first), second, first)[places]


def read_numbers(cells: pd.Series) -> tuple[Array, Array]:
    """A column of any type as floats, and a mask of the cells that hold something other than a number."""
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(np.float64, na_value=np.nan), np.zeros(len(cells), bool)
    places, texts = distinct(cells)
    texts = [tidy(text).casefold() for text in texts]
    numbers = Numbers.parse(pa.array([{"true": "1", "false": "0"}.get(text, text) for text in texts]))
    filled = np.array([text not in MISSING and text != "-" for text in texts])
    return numbers.values(places, str(cells.name), set(), None), (filled & ~numbers.readable)[places]
