"""Numbers written as text, with a decimal point or a decimal comma, and with or without thousands marks."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cardiopipe.cohorts.cells import MISSING, distinct, first_row, tidy
from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array

# A laboratory writes <5 or >60 for a value beyond what it can measure.
BOUND = r"^(?:[<>]=?|[≤≥]) ?"
WITH_UNIT = re.compile(r"(?:[<>]=?|[≤≥])? ?[+-]?[\d.,]*\d ?((?![eE][+-]?\d)(?:[^\W\d_]|°)\S*(?: \S+)?)")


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
    # Marks the texts that are read as their bound, if there are any.
    bounded: Array | None = None

    @classmethod
    def parse(cls, texts: pa.Array) -> Self:
        if pc.all(pc.ascii_is_decimal(texts)).as_py():
            digits = pc.cast(texts, pa.float64()).to_numpy(zero_copy_only=False)
            return cls(digits, digits)
        signed = pc.match_substring_regex(texts, BOUND).to_numpy(zero_copy_only=False)
        if not signed.any():
            return cls(_parse(texts, ".", ","), _parse(texts, ",", "."))
        bare = pc.replace_substring_regex(texts, BOUND, "")
        point, comma = _parse(bare, ".", ","), _parse(bare, ",", ".")
        return cls(point, comma, signed & ~(np.isnan(point) & np.isnan(comma)))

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
                cure = (
                    "Save the file with commas between fields, decimal points and no thousands marks."
                    if separator
                    else "Write it with a decimal point and no thousands mark, as 1250 or 1.25."
                )
                raise UserError(
                    f"Row {first_row(doubt[places])} of '{column}' is ambiguous: the mark before its "
                    f"last three digits could be a decimal mark or a thousands mark. {cure}"
                )
        first, second = self.with_point, self.with_comma
        if marks == {","}:
            first, second = second, first
        return np.where(np.isnan(first), second, first)[places]


def read_numbers(cells: pd.Series, unit: str = "") -> tuple[Array, Array]:
    """A column of any type as floats, and a mask of the cells that hold something other than a number.

    A number may be followed by `unit`, and by no other.
    """
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(np.float64, na_value=np.nan), np.zeros(len(cells), bool)
    places, filled, numbers = _parse_cells(cells, unit)
    return numbers.values(places, str(cells.name), set(), None), (filled & ~numbers.readable)[places]


def bounded_cells(cells: pd.Series, unit: str = "") -> Array:
    """Marks the cells, such as <5, that `read_numbers` reads as their bound."""
    if cells.dtype.kind not in "biuf":
        places, _, numbers = _parse_cells(cells, unit)
        if numbers.bounded is not None:
            return numbers.bounded[places]
    return np.zeros(len(cells), bool)


def _parse_cells(cells: pd.Series, unit: str) -> tuple[Array, Array, Numbers]:
    places, texts = distinct(cells)
    texts = [tidy(text).casefold() for text in texts]
    filled = np.array([text not in MISSING and text != "-" for text in texts])
    if unit := tidy(unit).casefold():
        texts = [text.removesuffix(unit).rstrip() for text in texts]
    texts = [{"true": "1", "false": "0"}.get(text, text) for text in texts]
    return places, filled, Numbers.parse(pa.array(texts))
