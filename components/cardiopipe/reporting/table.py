"""A table that is defined once, and shown both on the page and as CSV."""

from collections.abc import Sequence
from math import isnan
from typing import NamedTuple

from cardiopipe.evaluation.intervals import Estimate
from cardiopipe.reporting.page import UNDEFINED, interval, number, percent


class Text(NamedTuple):
    text: str
    # In small print under it.
    note: str = ""


class Ranged(NamedTuple):
    """An estimate, and how the page writes it."""

    estimate: Estimate
    signed: bool = False
    share: bool = False
    digits: int = 3


Cell = str | int | Text | Estimate | Ranged | None


def signed(estimate: Estimate | None, digits: int = 3) -> Ranged | None:
    return estimate and Ranged(estimate, signed=True, digits=digits)


def share(estimate: Estimate) -> Ranged:
    return Ranged(estimate, share=True)


def shown(cell: Cell) -> Text:
    if isinstance(cell, Estimate):
        cell = Ranged(cell)
    if isinstance(cell, Ranged):
        figure = cell.estimate
        if not figure.defined:
            return Text(UNDEFINED)
        if cell.share:
            return Text(percent(figure.value, 1), f"{figure.low * 100:.1f} to {figure.high * 100:.1f}")
        return Text(
            number(figure.value, cell.digits, cell.signed), interval(figure, cell.digits, cell.signed)
        )
    if isinstance(cell, int):
        return Text(number(cell, 0))
    return cell if isinstance(cell, Text) else Text(cell or "")


class Table(NamedTuple):
    headings: Sequence[str]
    # The first cell names its row.
    rows: Sequence[Sequence[Cell]]
    # Whether the cells are words, which are set to the left.
    text: bool = False
    # The column to emphasise.
    ours: int | None = None

    def shown(self) -> list[list[Text]]:
        return [list(map(shown, row)) for row in self.rows]

    def records(self) -> list[list[object]]:
        """Headings, then rows. A column with estimates becomes three, and keeps every digit."""
        records: list[list[object]] = [[] for _ in range(len(self.rows) + 1)]
        for heading, *cells in zip(self.headings, *self.rows, strict=True):
            ranged = any(isinstance(cell, Estimate | Ranged) for cell in cells)
            heading = heading.removesuffix(" ↓")
            records[0] += [heading, f"{heading} low", f"{heading} high"] if ranged else [heading]
            for record, cell in zip(records[1:], cells, strict=True):
                record += _fields(cell)[: 3 if ranged else 1]
        return records


def _fields(cell: Cell) -> list[object]:
    if isinstance(cell, Ranged):
        cell = cell.estimate
    if isinstance(cell, Estimate):
        return [None if isnan(part) else part for part in cell]
    if isinstance(cell, Text):
        cell = f"{cell.text} ({cell.note})" if cell.text and cell.note else cell.text or cell.note
    return [cell, None, None]
