"""What a name or a cell says, however it was typed."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from cardiopipe.core.errors import UserError, unknown
from cardiopipe.core.records import Array

# "None" and "-" are not here: they are real answers, as in smoking or a test's result.
MISSING = frozenset(
    {"", "?", ".", "na", "n/a", "n.a.", "nan", "null", "<na>", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
TRUTH = dict.fromkeys(("0", "no", "n", "false"), False) | dict.fromkeys(("1", "yes", "y", "true"), True)
PLAIN_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
WHOLE_NUMBER = re.compile(r"([+-]?\d{1,40})(\.0*)?", re.ASCII)


def tidy(text: str) -> str:
    """The text with one form of each letter and digit, and single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("−", "-").split())


def name_key(name: object) -> str:
    return tidy(str(name)).casefold().replace(" ", "")


def token(cell: object) -> str:
    """One spelling for all that mean the same: 1, 1.0 and ' 1 ', or 'Male' and 'MALE'. Missing is ''."""
    text = tidy(str(cell)).casefold()
    if text in MISSING:
        return ""
    # Long identifiers would lose digits as floats.
    if whole := WHOLE_NUMBER.fullmatch(text):
        return str(int(whole[1]))
    if PLAIN_NUMBER.fullmatch(text):
        return repr(float(text) + 0.0).removesuffix(".0")
    return text.removesuffix(".")


def id_text(cell: object) -> str:
    """An identifier's one spelling. It is text, so 1.1 is not 1.10, but a float's 7.0 is 7. Missing is ''."""
    text = tidy(str(cell)).casefold()
    if text in MISSING:
        return ""
    return whole[1] if (whole := WHOLE_NUMBER.fullmatch(text)) else text


def spell_ids(cells: pd.Series) -> tuple[Array, list[str]]:
    """Like `distinct`, with each text as its `id_text`."""
    places, texts = distinct(cells)
    return places, texts if cells.dtype.kind in "iu" else list(map(id_text, texts))


def distinct(cells: pd.Series) -> tuple[Array, list[str]]:
    """Each cell's place in a list of the column's distinct texts. Missing cells point to the last, ''."""
    places, values = pd.factorize(cells.array)
    return places, [*map(str, values.tolist()), ""]


def spell(cells: pd.Series, levels: Sequence[str] = ()) -> tuple[Array, list[str]]:
    """Like `distinct`, with a level spelled as `levels` has it, and anything else as its token."""
    spellings = {token(level): level for level in levels}
    if spellings.keys() <= TRUTH.keys():
        meaning = {TRUTH[word]: level for word, level in spellings.items()}
        spellings = {word: meaning[truth] for word, truth in TRUTH.items() if truth in meaning} | spellings
    places, texts = distinct(cells)
    words = texts if cells.dtype.kind in "iu" else map(token, texts)
    return places, [spellings.get(word, word) for word in words]


def find_columns(frame: pd.DataFrame, names: Iterable[str]) -> dict[str, pd.Series]:
    """The columns that the frame has, under the names asked for, whatever their case and spaces."""
    labels: dict[str, list[object]] = {}
    for label in frame.columns:
        labels.setdefault(name_key(label), []).append(label)
    found = {}
    for name in names:
        matches = labels.get(name_key(name), [])
        if len(matches) > 1:
            raise UserError(
                f"The table has {len(matches)} columns named '{name}'. Rename or remove the extra."
            )
        if matches:
            found[name] = frame[matches[0]]
    return found


def own_name(frame: pd.DataFrame, name: str) -> str:
    """The frame's spelling of a column that the user named."""
    found = find_columns(frame, [name])
    if not found:
        raise UserError(unknown("column", name, map(str, frame.columns)))
    return str(found[name].name)


def first_row(mask: Array) -> int:
    """The first marked data row, counted from 1."""
    return int(np.argmax(mask)) + 1
