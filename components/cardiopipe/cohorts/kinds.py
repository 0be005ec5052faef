"""What a column is, judged by its name and its cells. Nothing here depends on the order of the rows."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from cardiopipe.cohorts.cells import PLAIN_NUMBER, TRUTH, distinct, tidy, token
from cardiopipe.cohorts.numbers import read_numbers
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Column

IDENTIFIER = "It is an identifier."
ROW_NUMBER = "It numbers the rows."
DATE = "It is a date or a time."
FREE_TEXT = "It is free text, or has too many different values."
CONSTANT = "It has one value only."
EMPTY = "It is empty."

MAX_LEVELS = 50
# Whole numbers with at most this many different values are taken for codes.
MAX_CODES = 5
# Fewer different values than this say nothing about whether a column identifies anyone.
MANY_VALUES = 20
# The numbers that a spreadsheet gives to the first days of these years.
SHEET_1970, SHEET_2000, SHEET_2040 = 25_569, 36_526, 51_136

_PERSON = "patient|pat|pt|person|subject|subj|participant|individual|member"
_RECORD = "record|case|study|sample|visit|stay|encounter|admission|hadm|row|serial|chart|file|hospital"
_NUMBERED = "id|identifier|no|nr|nbr|num|number|code|key"
PERSON_NAME = re.compile(rf"(unique)?({_PERSON})({_NUMBERED}|name)?|mrn|pid|ssn|nhs({_NUMBERED})|usubjid")
SURE_NAME = re.compile(
    rf"({_PERSON}|{_RECORD})({_NUMBERED})|(patient|first|last|full|sur)?name|mrn|ssn|[gu]uid|rowid|e?mail"
)
LIKELY_NAME = re.compile(rf"{_RECORD}|index|idx|s(l|r)?no|(tele)?phone({_NUMBERED})?|unnamed\d+")
DATE_WORDS = {"date", "datetime", "timestamp", "dob", "birthdate", "birthday"}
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
        self.words = re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", tidy(name)).casefold())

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
        return PERSON_NAME.fullmatch(self.letters) is not None

    def kind(self) -> Column | str:
        """The feature that this column is, or the reason why it is none."""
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
        if self._named_as_identifier(variety):
            return IDENTIFIER
        if variety == 1:
            return CONSTANT
        if self.cells.dtype.kind in "mM" or (variety > 2 and DATE_WORDS.intersection(self.words)):
            return DATE
        numbers, unreadable = read_numbers(self.cells)
        numbers = numbers[np.isfinite(numbers)]
        if len(numbers) > unreadable.sum():
            values = np.unique(numbers)
            whole = bool((values == np.trunc(values)).all())
            if whole and (reason := _whole_numbers_reason(values, len(numbers))):
                return reason
            coded = whole and len(values) <= MAX_CODES and len(numbers) >= 4 * len(values)
            if not levels or not (coded or (whole and variety == 2)):
                return Column(name=self.name, kind="number")
        elif reason := self._text_reason(levels):
            return reason
        return Column(name=self.name, kind="category", levels=tuple(levels or ()))

    def _named_as_identifier(self, variety: int) -> bool:
        if "id" in self.words[:1] + self.words[-1:] or SURE_NAME.fullmatch(self.letters):
            return True
        # `patient` or `case` may also name a yes/no column, and `visit` a kind of visit.
        likely = self.names_a_person or LIKELY_NAME.fullmatch(self.letters) is not None
        return likely and variety > MAX_CODES

    def _text_reason(self, levels: dict[str, int] | None) -> str | None:
        texts = sorted({token(cell) for cell in self.cells.dropna().unique()[:1000]} - {""})
        if 2 * sum(DATE_TEXT.fullmatch(text) is not None for text in texts) > len(texts):
            return DATE
        # Codes from one counter share their shape, such as P-0042. Diagnosis codes differ in their letters.
        shapes = {re.sub(r"\d+", "0", text) for text in texts}
        hashes = all(re.fullmatch(r"[0-9a-f-]{8,}", text) for text in texts)
        if len(texts) >= MANY_VALUES and (hashes or (len(shapes) == 1 and texts[0][-1].isdigit())):
            return IDENTIFIER if "/" not in texts[0] else FREE_TEXT
        if levels is None or len(levels) > min(MAX_LEVELS, max(2, sum(levels.values()) / 2)):
            return FREE_TEXT
        return None


def _whole_numbers_reason(values: Array, cells: int) -> str | None:
    low, high = values[0], values[-1]
    if len(values) == cells > MAX_CODES and low in (0, 1) and high - low + 1 == cells:
        return ROW_NUMBER
    if len(values) < MANY_VALUES:
        return None
    # A spreadsheet's day numbers, or days written like 20240131.
    if (low >= SHEET_2000 and high <= SHEET_2040) or (
        low >= 1900_01_01 and high <= 2100_01_01 and (values % 10_000 <= 1231).all()
    ):
        return DATE
    # Unrepeated numbers that nearly fill their range come from a counter. A few dozen ages might not.
    if len(values) == cells and high - low < 3 * cells and (cells >= 100 or low >= 1000):
        return ROW_NUMBER
    # Measurements this large, such as platelet counts, are rounded or differ in length.
    if low >= 100_000 and len(f"{low:.0f}") == len(f"{high:.0f}") and (values % 10 == 0).mean() < 0.5:
        return IDENTIFIER
    return None


def _is_number(word: str) -> bool:
    return PLAIN_NUMBER.fullmatch(word) is not None


def _natural(word: str) -> tuple[float, str]:
    return (float(word), "") if _is_number(word) else (np.inf, re.sub(r"\d+", lambda m: m[0].zfill(20), word))
