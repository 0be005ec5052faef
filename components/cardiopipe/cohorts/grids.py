"""A text file or a workbook as named columns of text: where the header is, and which rows lie under it."""

import csv
import io
import re
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import chardet
import pyarrow as pa
import pyarrow.csv
from clevercsv import Detector
from python_calamine import CalamineError, CalamineWorkbook

from cardiopipe.cohorts.catalogue.entry import Layout
from cardiopipe.cohorts.cells import MISSING, name_key
from cardiopipe.cohorts.limits import check_shape, check_sheets
from cardiopipe.core.errors import UserError

HEAD_ROWS = 60
SNIFFED_CHARACTERS = 50_000
# Unicode, and one Windows code page for each script: a table has too few letters to tell Latin ones apart.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1251", "cp1252", "cp1253", "cp932", "cp949", "gb18030"),
)
SEPARATORS = ",;\t|"
NUMBER_LIKE = re.compile(r"[+-]?[.,]?\d[\d.,]*(e[+-]?\d+)?")
JSON_START = re.compile(r'\[\s*[\[{]|\{\s*"')


class NoHeaderError(UserError):
    """The file may still be a known cohort's original."""


@dataclass(frozen=True)
class Grid:
    # '' where a column has no name.
    names: list[str]
    columns: list[pa.Array]
    separator: str | None = None
    # Set if the file has no header, and was read as a known cohort's original.
    layout: Layout | None = None


def text_grid(path: Path, expected: set[str], layouts: list[Layout]) -> Grid:
    data = path.read_bytes()
    lines = max(data.count(b"\n"), data.count(b"\r")) - 1
    check_shape(path, lines, 1)
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise _no_table(path)
    text = (
        data.decode(encoding, "replace")
        .lstrip("\ufeff")
        .replace("\0", "")
        .replace("\r\n", "\n")
        .replace("\r", "\n")
    )
    sample = "\n".join(text[:SNIFFED_CHARACTERS].strip().split("\n")[:HEAD_ROWS])
    if not sample:
        raise UserError(f"{path.name} is empty. Export the table again.")
    if JSON_START.match(sample):
        raise _no_table(path)
    has_names = any(name in name_key(sample) for name in expected)
    for layout in [] if has_names else layouts:
        if grid := _original_grid(path, text, sample, layout):
            return grid
    dialect = Detector().detect(sample, delimiters=SEPARATORS)
    separator = dialect.delimiter if dialect and dialect.delimiter else ","
    if ' "' in text:
        # Arrow takes a quote as text unless it follows the separator at once.
        text = re.sub(f'{re.escape(separator)} +"', f'{separator}"', text)
    data = text.encode() + b"\n"
    del text
    reader = csv.reader(io.TextIOWrapper(io.BytesIO(data), "utf-8"), delimiter=separator)
    try:
        head = [(row, reader.line_num) for row in islice(reader, HEAD_ROWS)]
    except csv.Error:
        raise _no_table(path) from None
    at = _header_row(path, [row for row, _ in head], expected)
    names, header_line = head[at]
    widths = Counter(len(row) for row, _ in head[at + 1 :] if "".join(row).strip())
    width = widths.most_common(1)[0][0] if widths else len(names)
    check_shape(path, lines, width)
    start = 0
    for _ in range(header_line):
        start = data.index(b"\n", start) + 1
    columns = _split(path, data, start, separator, width)
    # A trailing separator may be on the header alone, or on the rows alone.
    overhang = names[width:] + [cell for column in columns[len(names) :] for cell in column.unique().tolist()]
    if "".join(overhang).strip():
        raise UserError(
            f"The header of {path.name} has {len(names)} fields, but its rows have {width}. "
            "Name every column, and put quotes around values that hold the separator."
        )
    return Grid(names[:width], columns[: len(names)], separator)


def workbook_grid(path: Path, expected: set[str]) -> Grid:
    """The one sheet that holds a table or, among several, the one with most of the expected columns."""
    try:
        check_sheets(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
                for name in book.sheet_names
            }
    except (CalamineError, BadZipFile, ParseError, zlib.error, RuntimeError):
        raise _no_table(path) from None
    matches = {
        name: len(expected.intersection(name_key(cell) for row in rows[:HEAD_ROWS] for cell in row))
        for name, rows in sheets.items()
        if rows and len(rows[0]) > 1
    }
    best = [name for name, count in matches.items() if count == max(matches.values())]
    if not best:
        raise _no_table(path)
    if len(best) > 1:
        raise UserError(
            f"{path.name} has a table on several sheets: {', '.join(best)}. "
            "Save the sheet of patients as a file of its own."
        )
    rows = [[_cell_text(cell) for cell in row] for row in sheets[best[0]]]
    at = _header_row(path, rows[:HEAD_ROWS], expected)
    return Grid(rows[at], _columns(rows[at + 1 :], len(rows[at])))


def _no_table(path: Path) -> UserError:
    return UserError(f"{path.name} is not a readable table. Save it as CSV, Excel (no password) or Parquet.")


def _cell_text(cell: object) -> str:
    # With an exponent, a stored 1.234 cannot be taken for a number with a thousands mark.
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell) + "e0" * ("e" not in repr(cell))
    return str(cell)


def _columns(rows: list[list[str]], width: int) -> list[pa.Array]:
    return [pa.array(cells, pa.string()) for cells in list(zip_longest(*rows)) or [()] * width]


def _words_and_numbers(row: list[str]) -> tuple[set[str], int]:
    keys = [key for key in map(name_key, row) if key not in MISSING]
    words = [key for key in keys if not NUMBER_LIKE.fullmatch(key)]
    return set(words), len(keys) - len(words)


def _header_row(path: Path, rows: list[list[str]], expected: set[str]) -> int:
    """The first row with most of the expected names, or else with most words. A title has fewer."""
    check_shape(path, len(rows), max(map(len, rows), default=0))
    counts = [_words_and_numbers(row) for row in rows]
    ranks = [(len(words & expected), len(words)) for words, _ in counts]
    at = ranks.index(max(ranks))
    words, numbers = counts[at]
    if words & expected:
        return at
    # In prose, the commas fall anywhere and few fields are numbers.
    lines = [row for row in rows if "".join(row).strip()]
    widths = Counter(len(row) for row in lines if sum(bool(cell.strip()) for cell in row) > 1)
    uneven = 2 * max(widths.values(), default=0) <= len(lines) and 2 * sum(n for _, n in counts) < len(lines)
    if max(map(len, rows)) < 2 or (uneven and len(lines) > 1):
        raise NoHeaderError(
            f"{path.name} is not a table with columns. Give it a row of column names, "
            "and put commas, semicolons or tabs between the fields."
        )
    # Rows of patients above the wordiest row show that it is a patient too.
    if numbers >= len(words) or any(earlier > max(2, len(words) / 2) for _, earlier in counts[:at]):
        raise NoHeaderError(f"{path.name} has no header. Add a first row that names each column.")
    return at


def _original_grid(path: Path, text: str, sample: str, layout: Layout) -> Grid | None:
    def fields(line: str) -> list[str]:
        row = line.strip().split(None if layout.separator == " " else layout.separator)
        # One line of the UCI echocardiogram file starts with a stray separator.
        return row[1:] if len(row) == width + 1 and not row[0] else row

    width = len(layout.columns)
    first = fields(sample.partition("\n")[0])
    words, numbers = _words_and_numbers(first)
    if len(first) != width or len(words) > numbers:
        return None
    rows = {number: fields(line) for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    for number, row in rows.items():
        if len(row) != width:
            raise _ragged(path, number, len(row), width)
    return Grid(list(layout.columns), _columns(list(rows.values()), width), ",", layout)


def _ragged(path: Path, line: int, found: int, width: int) -> UserError:
    return UserError(
        f"Line {line} of {path.name} has {found} field{'s' * (found != 1)}, where the table has {width}. "
        "Complete or remove that line, and look for a stray separator or quote."
    )


def _split(path: Path, data: bytes, start: int, separator: str, width: int) -> list[pa.Array]:
    ragged: list[UserError] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip():
            return "skip"
        line = data.count(b"\n", 0, data.find(f"\n{row.text}\n".encode(), start - 1)) + 2
        ragged.append(_ragged(path, line, row.actual_columns, width))
        return "error"

    if start == len(data):
        return _columns([], width)
    names = [str(index) for index in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data).slice(start)),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        raise (ragged[0] if ragged else _unclosed(path)) from None
    columns = [column.combine_chunks() for column in table.columns]
    # A quote that never closes takes every later row into the last cell.
    if table.num_rows and data.count(b'"', start) % 2 and columns[-1][-1].as_py().endswith("\n"):
        raise _unclosed(path)
    return columns


def _unclosed(path: Path) -> UserError:
    return UserError(f"{path.name} has a quote that is never closed. Close or remove it.")
