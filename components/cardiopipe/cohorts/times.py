"""When and where each row was measured."""

import numpy as np
import pandas as pd

from cardiopipe.cohorts.cells import distinct, first_row, spell, tidy, token
from cardiopipe.cohorts.kinds import SHEET_1970, SHEET_2000, SHEET_2040, Profile
from cardiopipe.cohorts.numbers import read_numbers
from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array

DAY_AND_MONTH = r"^(\d{1,2})[-/. ]+(\d{1,2})[-/. ]+(\d{4}|\d\d)(?!\d)(.*)$"
# Without a year, a parser would supply one.
HAS_YEAR = r"\d{4}|\d\d?[-/., ]+\w+[-/., ]+\d\d|[a-zA-Z]{3}[-, ]*\d\d$"
CURE = "Write dates as 2024-01-31."


def read_times(cells: pd.Series) -> Array:
    """Dates as days since 1970, and plain numbers such as years as they are. Missing is NaN."""
    if cells.dtype.kind == "M":
        return _days(cells)
    places, texts = distinct(cells)
    words = pd.Series([tidy(text) if token(text) not in ("", "-") else "" for text in texts], dtype="str")
    filled = (words != "").to_numpy()
    numbers, _ = read_numbers(words.rename(cells.name))
    if 2 * np.isfinite(numbers).sum() > filled.sum():
        times = numbers
        if np.nanmin(numbers) >= 1900_01_01 and np.nanmax(numbers) <= 2100_01_01:
            times = _days(words.map(token), "%Y%m%d")
        elif np.nanmin(numbers) >= SHEET_2000 and np.nanmax(numbers) <= SHEET_2040:
            times = numbers - SHEET_1970
    else:
        times = _dates(words, str(cells.name))
    if (unread := (filled & ~np.isfinite(times))[places]).any():
        raise UserError(
            f"Row {first_row(unread)} of '{cells.name}' is not a date, or not of the same kind as the other "
            f"rows. {CURE} Leave unknown ones empty."
        )
    return times[places]


def read_sites(cells: pd.Series) -> tuple[Array, tuple[str, ...]]:
    """Each row's place among the sites' names, or −1 where the cell is empty."""
    names = tuple(Profile(str(cells.name), cells).levels())
    places, words = spell(cells, names)
    index = {name: place for place, name in enumerate(names)}
    return np.array([index.get(word, -1) for word in words], np.int64)[places], names


def _days(cells: pd.Series, form: str = "mixed") -> Array:
    moments = pd.to_datetime(cells, format=form, errors="coerce", utc=True)
    return ((moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy(np.float64, copy=True)


def _dates(words: pd.Series, column: str) -> Array:
    parts = words.str.extract(DAY_AND_MONTH).dropna()
    days = _days(words.where(words.str.contains(HAS_YEAR) & ~words.index.isin(parts.index)))
    if parts.empty:
        return days
    first, second, year, clock = (parts[place] for place in range(4))
    # The POSIX rule for two digits: 69 is 1969, and 68 is 2068.
    year = year.where(year.str.len() == 4, np.where(year.astype(int) >= 69, "19", "20") + year)

    def read(month: pd.Series, day: pd.Series) -> Array:
        return _days((year + "-" + month + "-" + day + clock).where(month.astype(int) <= 12))

    readings = sorted((read(second, first), read(first, second)), key=lambda days: np.isnan(days).sum())
    if not np.isnan(readings[1]).any() and not np.array_equal(readings[0], readings[1]):
        raise UserError(f"The dates in '{column}' are ambiguous: the day or the month could be first. {CURE}")
    days[parts.index] = readings[0]
    return days
