"""What a column is, judged by its name and its cells. Nothing here depends on the order of the rows."""

import re
from collections import Counter
from functools import cached_property

import numpy as np
import pandas as pd

from cardiopipe.cohorts import names
from cardiopipe.cohorts.cells import PLAIN_NUMBER, TRUTH, distinct, tidy, token
from cardiopipe.cohorts.numbers import WITH_UNIT, bounded_cells, read_numbers
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Column

IDENTIFIER = "It is an identifier."
ROW_NUMBER = "It numbers the rows."
DATE = "It is a date or a time."
FREE_TEXT = "It is free text, or has too many different values."
PAIRS = "It holds two numbers in a cell, as in 120/80. Split it into two columns."
MIXED_UNITS = "Its cells name different units. Convert them to one."
CONSTANT = "It has one value only."
EMPTY = "It is empty."

MAX_LEVELS = 50
# Whole numbers with at most this many different values are taken for codes.
MAX_CODES = 5
# Fewer different values than this say nothing about whether a column identifies anyone.
MANY_VALUES = 20
# The numbers that a spreadsheet gives to the first days of these years.
SHEET_1970, SHEET_2000, SHEET_2040 = 25_569, 36_526, 51_136
TWENTY_YEARS = 7_305

_MONTH = "((jan|febr?)(uary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|(sept?|oct|nov|dec)((em|o)ber)?)"
DATE_TEXT = re.compile(
    rf"\d{{1,4}}([-/.])\d{{1,2}}\1\d{{1,4}}([ t].*)?|\d{{4}}-\d\d|\d{{1,2}}:\d\d(:\d\d)?( ?[ap]m)?"
    rf"|(\d{{1,2}}[-. ]*)?{_MONTH}[-,. ]*\d.*"
)


class Profile:
    """A column's distinct values, each with its count and its commonest spelling."""

    def __init__(self, name: str, cells: pd.Series) -> None:
        self.name, self.cells = name, cells
        self.letters = re.sub(r"[\W_]", "", tidy(name).casefold())
        self.words = names.name_words(name)

    def levels(self) -> dict[str, int]:
        """The count of each value, in natural order: numbers by size, then words; no before yes."""
        places, texts = distinct(self.cells)
        spellings: dict[str, Counter[str]] = {}
        for text, count in zip(texts, np.bincount(places % len(texts)).tolist(), strict=False):
            if word := token(text):
                spellings.setdefault(word, Counter())[word if _is_number(word) else tidy(text)] += count
        if spellings.keys() <= TRUTH.keys():
            merged: dict[str, Counter[str]] = {}
            for word, counts in spellings.items():
                merged.setdefault(str(TRUTH[word]), Counter()).update(counts)
            spellings = merged
        ordered = [spellings[word] for word in sorted(spellings, key=_natural)]
        return {min(counts, key=lambda text: (-counts[text], text)): counts.total() for counts in ordered}

    @property
    def names_a_person(self) -> bool:
        return names.is_named(self.name, names.PERSON)

    def kind(self, *, kept: bool = False) -> Column | str:
        """The feature that this column is, or the reason why it is none. `kept` says that it is one."""
        most = MAX_CODES if self.cells.dtype.kind in "iuf" else 10 * MAX_LEVELS
        # Past that many values the exact count does not matter, and the first rows usually show it.
        variety = self.cells.iloc[:10_000].nunique()
        if variety <= most:
            variety = self.cells.nunique()
        # Counting levels reads each distinct cell in Python, which a column of measurements does not need.
        levels = self.levels() if variety <= most else None
        if levels is not None:
            variety = len(levels)
        if variety == 0:
            return EMPTY
        yes_or_no = levels is not None and variety == 2 and set(map(token, levels)) <= TRUTH.keys()
        if not kept and not yes_or_no and self._is_identifier(variety):
            return IDENTIFIER
        if variety == 1:
            return CONSTANT
        if self.cells.dtype.kind in "mM":
            return DATE
        unit = next(iter(self._units)) if len(self._units) == 1 and variety > MAX_CODES else ""
        numbers, unreadable = read_numbers(self.cells, unit)
        numbers = numbers[np.isfinite(numbers)]
        if len(numbers) > unreadable.sum() and not (levels and _are_bands(list(levels), unit)):
            values = np.unique(numbers)
            whole = bool((values == np.trunc(values)).all())
            if not kept and (reason := self._numbers_reason(values, len(numbers), whole)):
                return reason
            coded = whole and len(values) <= MAX_CODES and len(numbers) >= 4 * len(values)
            if not levels or not (coded or (whole and variety == 2)):
                return Column(name=self.name, kind="number", unit=unit)
        elif (reason := self._text_reason(levels)) and not (kept and levels and reason != DATE):
            return reason
        return Column(name=self.name, kind="category", levels=tuple(levels or ()))

    @cached_property
    def _texts(self) -> list[str]:
        """Some of the distinct cells of a column of text."""
        if self.cells.dtype.kind in "biuf":
            return []
        return sorted({tidy(str(cell)) for cell in self.cells.dropna().unique()[:1000] if token(cell)})

    @cached_property
    def _units(self) -> list[str]:
        """The units that follow the numbers, if most cells have one. A few strays make no second unit."""
        found = [match[1] for text in self._texts if (match := WITH_UNIT.fullmatch(text))]
        units = {unit.casefold(): unit for unit in sorted(found)}
        if 2 * len(found) <= len(self._texts):
            return []
        [(commonest, count)] = Counter(map(str.casefold, found)).most_common(1)
        return [units[commonest]] if count >= 0.8 * len(found) else list(units.values())

    def _is_identifier(self, variety: int) -> bool:
        if names.is_named(self.name, names.SURE):
            return True
        if variety > MAX_CODES and names.is_named(self.name, names.LIKELY):
            return True
        texts = self._texts
        padded = all(text.isdecimal() for text in texts) and len(set(map(len, texts))) == 1
        if padded and len(texts) >= MANY_VALUES and texts[0].startswith("0"):
            return True
        episode = names.is_named(self.name, names.EPISODE)
        return (episode or names.is_named(self.name, names.POSSIBLE)) and self._may_identify(variety, episode)

    def _may_identify(self, variety: int, episode: bool) -> bool:
        """Whether the cells agree with a name that a measurement or a category could also have."""
        numbers, unreadable = read_numbers(self.cells, self._units[0] if len(self._units) == 1 else "")
        numbers = numbers[np.isfinite(numbers)]
        if len(numbers) <= unreadable.sum():
            codes = all(re.search(r"\d", text) for text in self._texts)
            if episode:
                return variety > MAX_LEVELS or (codes and variety >= MANY_VALUES)
            return variety >= MANY_VALUES or (codes and variety > MAX_CODES)
        values = np.unique(numbers)
        if (values != np.trunc(values)).any():
            return False
        if values[0] >= 1000 or len(values) == len(numbers) > MAX_CODES:
            return True
        # The ID of a donor identifies, and that of the LV is a diameter.
        if self.words[-1] == "id" and len(self.words[-2]) > 2:
            return True
        # A stay also counts up from 1, but a clotting time or a diameter does not.
        return not episode and len(values) > MAX_CODES and bool(values[0] in (0, 1) or values[-1] >= 200)

    @property
    def _named_as_date(self) -> bool:
        return bool(names.DATE_WORDS.intersection(self.words)) and "age" not in self.words

    def _numbers_reason(self, values: Array, cells: int, whole: bool) -> str | None:
        # Years, a spreadsheet's day numbers and timestamps are all this large.
        if self._named_as_date and len(values) > 2 and np.median(values) >= 1900:
            return DATE
        return _whole_numbers_reason(values, cells) if whole else None

    def _text_reason(self, levels: dict[str, int] | None) -> str | None:
        texts = sorted(set(map(token, self._texts)))

        def most(pattern: str | re.Pattern[str]) -> bool:
            return 2 * sum(re.fullmatch(pattern, text) is not None for text in texts) > len(texts)

        if most(DATE_TEXT) or (self._named_as_date and len(texts) > 2 and most(r".*\d\d.*")):
            return DATE
        if len(texts) > MAX_CODES and most(r"\d{2,3} ?/ ?\d{2,3}( ?mm ?hg)?"):
            return PAIRS
        # Codes from one counter share their shape, such as P-0042. Diagnosis codes differ in their letters.
        shapes = {re.sub(r"\d+", "0", text) for text in texts}
        serials = all(re.fullmatch(r"[0-9a-f-]{8,}|[a-z]{1,3}-?\d{6,}", text) for text in texts)
        if len(texts) >= MANY_VALUES and (serials or (len(shapes) == 1 and texts[0][-1].isdigit())):
            return IDENTIFIER if "/" not in texts[0] else FREE_TEXT
        if len(texts) >= MANY_VALUES and 1 < len(self._units) <= 3:
            return MIXED_UNITS
        if levels is None or len(levels) > min(MAX_LEVELS, max(2, sum(levels.values()) / 2)):
            return FREE_TEXT
        return None


def _are_bands(levels: list[str], unit: str) -> bool:
    """Whether bounds name categories, as <40 and ≥40 do, with few plain numbers between them."""
    cells = pd.Series(levels)
    bounded = bounded_cells(cells, unit)
    return bool(bounded.any() and (~bounded & ~read_numbers(cells, unit)[1]).sum() <= MAX_CODES)


def _whole_numbers_reason(values: Array, cells: int) -> str | None:
    low, high = values[0], values[-1]
    if len(values) == cells > MAX_CODES and low in (0, 1) and high - low + 1 == cells:
        return ROW_NUMBER
    if len(values) < MANY_VALUES:
        return None
    # A spreadsheet's day numbers, or days written like 20240131.
    if (low >= SHEET_2000 and high <= min(SHEET_2040, low + TWENTY_YEARS)) or (
        low >= 1900_01_01 and high <= 2100_01_01 and (values % 10_000 <= 1231).all()
    ):
        return DATE
    # Unrepeated numbers that nearly fill their range come from a counter. A few dozen ages might not.
    if len(values) == cells and high - low < 3 * cells and (cells >= 100 or low >= 1000):
        return ROW_NUMBER
    # Measurements this large are rounded, or differ in length.
    if low >= 100_000 and len(f"{low:.0f}") == len(f"{high:.0f}") and (values % 10 == 0).mean() < 0.5:
        # Platelet counts have six digits too, but they spread widely and repeat only by chance.
        repeated = len(values) < 0.9 * cells and high - low > 20 * cells
        if low >= 1_000_000 or high < 1.5 * low or repeated:
            return IDENTIFIER
    return None


def _is_number(word: str) -> bool:
    return PLAIN_NUMBER.fullmatch(word) is not None


def _natural(word: str) -> tuple[float, str]:
    return (float(word), "") if _is_number(word) else (np.inf, re.sub(r"\d+", lambda m: m[0].zfill(20), word))
