"""How large a table may be. Each limit is checked before the memory that it guards is taken."""

import math
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from cardiopipe.core.errors import UserError
from cardiopipe.core.schema import Schema

MAX_BYTES = 1_000_000_000
MAX_WORKBOOK_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 2_000_000_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 250_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_CATEGORY_LEVELS = 1_000
# An .xlsx sheet opens with its corners, such as A1:N304. They take in cells that only have a format.
CORNERS = re.compile(rb'<(?:\w+:)?dimension ref="([A-Z]{1,3}\d{1,7}):([A-Z]{1,3}\d{1,7})"')
CELL = re.compile(r"([A-Z]{1,3})(\d{1,7})")
SHEET_HEAD_BYTES = 4096


def check_size(path: Path, is_workbook: bool) -> None:
    limit = MAX_WORKBOOK_BYTES if is_workbook else MAX_BYTES
    if path.stat().st_size > limit:
        raise UserError(f"{path.name} is over the limit of {limit / 1e6:,.0f} MB. Split it.")


def check_unpacked(path: Path, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise UserError(
            f"{path.name} unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1e6:,.0f} MB. "
            "Split it, or leave out its columns of long text."
        )


def check_shape(path: Path, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UserError(f"{path.name} has more than {MAX_COLUMNS:,} columns. Keep those that you need.")
    if rows > MAX_ROWS:
        raise UserError(f"{path.name} is over the limit of {MAX_ROWS:,} rows. Split it.")
    if rows * columns > MAX_CELLS:
        raise UserError(f"{path.name} is over the limit of {MAX_CELLS:,} cells. Split it.")


def check_sheets(path: Path) -> None:
    """A sheet is read as the whole rectangle of its cells, so one stray cell could take all the memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_unpacked(path, sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as sheet:
                    corners = CORNERS.search(sheet.read(SHEET_HEAD_BYTES))
                    sheet.seek(0)
                    if corners and _too_far(map(bytes.decode, corners.groups())):
                        _check_filled_cells(path, sheet)


def _check_filled_cells(path: Path, sheet: IO[bytes]) -> None:
    if cell := _too_far(_filled_cells(sheet)):
        raise UserError(
            f"A sheet of {path.name} reaches cell {cell}, which is over the limit of "
            f"{MAX_SHEET_CELLS:,} cells. Delete the rows and columns beyond the table, or save it as CSV."
        )


def _filled_cells(sheet: IO[bytes]) -> Iterator[str]:
    for _, element in ElementTree.iterparse(sheet):
        if element.tag.endswith("}row"):
            yield from (cell.get("r", "") for cell in element if len(cell))
            element.clear()


def _too_far(cells: Iterable[str]) -> str | None:
    """The first cell with which the rectangle around them passes the limit."""
    left = top = math.inf
    right = bottom = 0
    for cell in filter(None, map(CELL.fullmatch, cells)):
        column = sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(cell[1][::-1]))
        left, right = min(left, column), max(right, column)
        top, bottom = min(top, int(cell[2])), max(bottom, int(cell[2]))
        if (right - left + 1) * (bottom - top + 1) > MAX_SHEET_CELLS:
            return cell[0]
    return None


def check_levels(schema: Schema) -> None:
    """Each level is an input of every model."""
    for column in schema.features:
        if len(column.levels) > MAX_CATEGORY_LEVELS:
            raise UserError(
                f"The category '{column.name}' is over the limit of {MAX_CATEGORY_LEVELS:,} levels. "
                "Group its levels, or leave it out of the schema."
            )
