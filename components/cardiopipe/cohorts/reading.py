"""The one reader of users' tables: CSV as people save it, Excel and Parquet."""

import logging
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cardiopipe.cohorts.catalogue.entry import Layout
from cardiopipe.cohorts.cells import MISSING, name_key, tidy
from cardiopipe.cohorts.grids import Grid, text_grid, workbook_grid
from cardiopipe.cohorts.kinds import IDENTIFIER
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.cohorts.limits import check_shape, check_size, check_unpacked
from cardiopipe.cohorts.names import SURE, is_named, may_name_an_id
from cardiopipe.cohorts.numbers import BOUND, Numbers
from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Schema

PARQUET_START = b"PAR1"
DELTA_TEXT_ENCODINGS = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)

log = logging.getLogger(__name__)


def read_table(path: Path | str, schema: Schema | None = None, ids: Iterable[str] = ()) -> pd.DataFrame:
    """A file's data rows in order, with numbers as numbers, other cells as text and gaps as NaN.

    A schema helps to find the header, and lets a known cohort's original file be read without one.
    Identifiers keep their spelling: those of the schema, those named as such, and the columns in `ids`.
    """
    path = Path(path)
    expected = {name_key(name) for name in schema.columns} if schema else set()
    is_id = _id_test(schema, ids)
    try:
        if path.is_dir():
            raise UserError(f"{path} is a folder. Name the table's file.")
        with path.open("rb") as file:
            start = file.read(4)
        check_size(path, start in WORKBOOK_STARTS)
        if start == PARQUET_START:
            frame = _read_parquet(path)
        elif start in WORKBOOK_STARTS:
            frame = _typed(path, workbook_grid(path, expected), schema, expected, is_id)
        else:
            frame = _typed(path, text_grid(path, expected, _layouts(schema)), schema, expected, is_id)
    except FileNotFoundError:
        raise UserError(f"There is no file {path}. Check its name and folder.") from None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror or error}. Check the file.") from None
    if frame.empty:
        raise UserError(f"{path.name} has no data rows. Export the table again, with its patients.")
    return frame


def _id_test(schema: Schema | None, ids: Iterable[str]) -> Callable[[str], bool]:
    keys = set(map(name_key, ids))
    if schema is None:
        return lambda name: name_key(name) in keys or is_named(name, SURE)
    left_out = (name for name, reason in schema.left_out.items() if reason == IDENTIFIER)
    keys |= {name_key(name) for name in (schema.id, schema.group, *left_out) if name}
    used = set(map(name_key, schema.columns))
    keys -= set(map(name_key, schema.names))
    return lambda name: name_key(name) in keys or (name_key(name) not in used and may_name_an_id(name))


def _layouts(schema: Schema | None) -> list[Layout]:
    """The headerless layouts of the schema's source, which it names or credits, and of that one's kin."""
    if schema is None:
        return []
    sources = [
        k.schema for k in KNOWN.values() if k.schema.name == schema.name or k.schema.credit == schema.credit
    ]
    kin = [known for known in KNOWN.values() if any(known.schema.columns == s.columns for s in sources)]
    return [original.layout for known in kin for original in known.originals if original.layout]


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path) as file:
            _check_parquet(path, file.metadata)
            table = file.read()
    except pa.ArrowException:
        raise UserError(f"{path.name} is a damaged Parquet file. Export it again.") from None
    # Lists and records are no cells of a table, and pandas stores an unnamed index as a column.
    flat = [
        index
        for index, field in enumerate(table.schema)
        if not pa.types.is_nested(field.type) and not field.name.startswith("__index_level_")
    ]
    table = table.select(flat)
    names = _checked_names(path, table.column_names)
    return table.rename_columns(names).to_pandas(ignore_metadata=True, integer_object_nulls=True)


def _check_parquet(path: Path, about: pq.FileMetaData) -> None:
    check_shape(path, about.num_rows, about.num_columns)
    groups = list(map(about.row_group, range(about.num_row_groups)))
    check_unpacked(path, sum(group.total_byte_size for group in groups))
    # A text that repeats is stored once, so that size may be a thousandth of what the cells will take.
    texts = [column.path for column in about.schema if column.physical_type == "BYTE_ARRAY"]
    # Arrow cannot read the delta encodings as dictionaries, so those are unpacked a few rows at a time.
    chunks = (group.column(place) for group in groups for place in range(about.num_columns))
    deltas = {each.path_in_schema for each in chunks if {*each.encodings} & DELTA_TEXT_ENCODINGS}
    size = 0
    with pq.ParquetFile(path, read_dictionary=[name for name in texts if name not in deltas]) as file:
        for batch in file.iter_batches(1024 if deltas else 65_536, columns=texts):
            size += sum(map(_unpacked_bytes, batch.columns))
            check_unpacked(path, size)


def _unpacked_bytes(cells: pa.Array) -> int:
    if not pa.types.is_dictionary(cells.type):
        return cells.nbytes
    return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices), min_count=0).as_py()


def _checked_names(path: Path, names: list[str]) -> list[str]:
    names = [" ".join(name.split()) or f"column {place}" for place, name in enumerate(names, 1)]
    places: dict[str, int] = {}
    for place, name in enumerate(names):
        if (first := places.setdefault(name_key(name), place)) != place:
            raise UserError(
                f"{path.name} has more than one column named '{names[first]}': column {first + 1}, and "
                f"column {place + 1} ('{name}'). Case and spaces do not count. Give each its own name."
            )
    return names


@dataclass(frozen=True)
class _Column:
    """Text cells as places in a list of the distinct ones, so that each is parsed once."""

    places: Array
    texts: pa.Array
    blank: Array
    missing: Array
    numbers: Numbers

    @classmethod
    def of(cls, cells: pa.Array) -> Self:
        return cls._of_decimals(cells) or cls._of_any(cells)

    @classmethod
    def _of_decimals(cls, cells: pa.Array) -> Self | None:
        """Plain decimals seldom repeat, and parsing them all is quicker than finding the distinct ones."""
        if Numbers.parse(cells[:100]).marks != {"."}:
            return None
        missing = pc.is_in(pc.ascii_lower(cells), pa.array(MISSING))
        try:
            values = pc.cast(pc.if_else(missing, None, cells), pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            return None
        blank = pc.equal(cells, "").to_numpy(zero_copy_only=False)
        numbers = Numbers(values, np.broadcast_to(np.nan, len(cells)))
        return cls(np.arange(len(cells), dtype=np.int32), cells, blank, np.isnan(values), numbers)

    @classmethod
    def _of_any(cls, cells: pa.Array) -> Self:
        encoded = cells.dictionary_encode()
        texts = pc.ascii_trim(encoded.dictionary, " ")
        unusual = pc.match_substring_regex(texts, "[^ -~]|  ")
        tidied = pa.array(map(tidy, texts.filter(unusual).tolist()), pa.string())
        texts = pc.replace_with_mask(texts, unusual, tidied)
        blank = pc.equal(texts, "").to_numpy(zero_copy_only=False)
        missing = pc.is_in(pc.ascii_lower(texts), pa.array(MISSING)).to_numpy(zero_copy_only=False)
        return cls(encoded.indices.to_numpy(), texts, blank, missing, Numbers.parse(texts))

    @property
    def words(self) -> Array:
        return ~self.missing & ~self.numbers.readable

    def mostly_numbers(self, rows: Array) -> bool:
        if not self.words.any():
            return True
        places = self.places[rows]
        return bool(self.numbers.readable[places].sum() >= self.words[places].sum())

    def text(self, rows: Array) -> pd.Series:
        return pc.if_else(self.missing, None, self.texts).take(self.places[rows]).to_pandas()

    def typed(self, rows: Array, name: str, marks: set[str], separator: str | None) -> pd.Series:
        places = self.places[rows]
        # An identifier would lose its leading zeros or its last digits as a number.
        digits = r"^(0\d+|\d{16,})$"
        codes = not self.numbers.marks and pc.any(pc.match_substring_regex(self.texts, digits)).as_py()
        if codes or not self.mostly_numbers(rows):
            return self.text(rows)
        values = self.numbers.values(places, name, marks, separator)
        words, bounded = self.words[places], self.numbers.bounded
        if words.any() or bounded is not None:
            text, plain = self.text(rows), pd.Series(values).astype("str").str.removesuffix(".0")
            if bounded is not None:
                # The sign stays, so that validation can report it.
                plain = text.str.extract(f"({BOUND})", expand=False).fillna("") + plain
            return text.where(words, plain)
        whole = bool((values == np.trunc(values)).all() and (np.abs(values) < 2**53).all())
        return pd.Series(values.astype(np.int64) if whole else values)

    def identifier(self, rows: Array, name: str, marks: set[str], separator: str | None) -> pd.Series:
        """Whole numbers stay numbers, since a spreadsheet may write 7 as 7.0. The rest is text."""
        plain = pc.or_(pc.match_substring_regex(self.texts, r"^-?\d[\d.,]*$"), self.missing)
        if plain.to_numpy(zero_copy_only=False)[self.places[rows]].all():
            with suppress(UserError):
                cells = self.typed(rows, name, marks, separator)
                if cells.dtype.kind == "i" or (cells.dtype.kind == "f" and not (cells % 1 > 0).any()):
                    return cells
        # A workbook's stored decimals come with an exponent.
        return self.text(rows).str.replace(r"^(-?\d+\.\d+)e0$", r"\1", regex=True)


def _typed(
    path: Path, grid: Grid, schema: Schema | None, expected: set[str], is_id: Callable[[str], bool]
) -> pd.DataFrame:
    parsed = [_Column.of(cells) for cells in grid.columns]
    columns = {
        name: column
        for name, given, column in zip(_checked_names(path, grid.names), grid.names, parsed, strict=True)
        if given.strip() or not column.blank.all()
    }
    rows = _data_rows(path, list(columns.values()))
    measures = (c for name, c in columns.items() if not is_id(name) and c.mostly_numbers(rows[:1000]))
    marks = {mark for column in measures for mark in column.numbers.marks}
    typed = {}
    for name, column in columns.items():
        try:
            read = column.identifier if is_id(name) else column.typed
            typed[name] = read(rows, name, marks, grid.separator)
        except UserError:
            if schema is None or name_key(name) in expected:
                raise
            typed[name] = column.text(rows)
    frame = pd.DataFrame(typed, copy=False)
    if grid.layout and (codes := grid.layout.outcome_codes):
        outcome = frame[grid.layout.columns[-1]]
        if outcome.dropna().isin(codes).all():
            frame[outcome.name] = outcome.map(codes)
    return frame


def _data_rows(path: Path, columns: list[_Column]) -> Array:
    """The rows that are patients: not blank, nor units under the header, nor totals at the foot."""
    rows = np.flatnonzero(~np.logical_and.reduce([column.blank[column.places] for column in columns]))
    if len(rows) > 2 and _is_total(columns, rows):
        log.warning("The last row of %s holds totals, and is left out.", path.name)
        rows = rows[:-1]
    if len(rows) > 1 and _is_units(columns, rows[:1000]):
        log.warning("The row under the header of %s holds units or notes, and is left out.", path.name)
        rows = rows[1:]
    return rows


def _is_units(columns: list[_Column], rows: Array) -> bool:
    """Whether the first row has words above numbers, and nothing that a patient has."""
    above_numbers = False
    for column in columns:
        first, below = column.places[rows[0]], column.places[rows[1:]]
        if column.numbers.readable[first] or (column.words[first] and first in below):
            return False
        if column.words[first] and not column.words[below].any() and not column.missing[below].all():
            above_numbers = True
    return above_numbers


def _is_total(columns: list[_Column], rows: Array) -> bool:
    # The word alone is not enough: an occlusion can be total.
    labelled = [c for c in columns if TOTAL.fullmatch(c.texts[c.places[rows[-1]]].as_py())]
    if not any((c.places[rows] == c.places[rows[-1]]).sum() == 1 for c in labelled):
        return False
    for column in columns:
        for values in (column.numbers.with_point, column.numbers.with_comma):
            cells = values[column.places[rows]]
            if cells[-1] > np.nanmax(cells[:-1], initial=0) and np.isclose(cells[-1], np.nansum(cells[:-1])):
                return True
    return False
