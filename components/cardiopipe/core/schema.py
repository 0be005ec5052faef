"""What a cohort's columns mean."""

import sys
from typing import Literal

from cardiopipe.core.records import Record

ROLES = ("id", "group", "time", "site", "episode")


class Column(Record):
    """One feature, in the source's own name and unit."""

    name: str
    kind: Literal["number", "category"]
    description: str = ""
    unit: str = ""
    # A category's values as text. In an array of values, a category is its index here.
    levels: tuple[str, ...] = ()
    # A number outside this range is implausible, and becomes missing.
    low: float | None = None
    high: float | None = None
    # Numbers that the source writes for "not measured".
    missing_codes: tuple[float, ...] = ()
    # Clinical bin edges. Without them, bins are quantiles of the training rows.
    edges: tuple[float, ...] = ()
    # The features that this one is computed from. Files never hold such a column.
    derived_from: tuple[str, ...] = ()
    # The user says that it is known before the outcome, however well it predicts it.
    confirmed: bool = False
    # Its median would make a critical patient look well, so prediction averages over a gap in it.
    vital: bool = False

    @property
    def bounds(self) -> tuple[float, float]:
        """The plausible range. Without one, any finite number is plausible."""
        largest = sys.float_info.max
        return -largest if self.low is None else self.low, largest if self.high is None else self.high

    @property
    def range_in_words(self) -> str:
        ends = [
            f"{word} {end:g}" for word, end in (("from", self.low), ("up to", self.high)) if end is not None
        ]
        return " ".join([*ends, self.unit]).strip() if ends else ""


class Outcome(Record):
    """The column to predict, with the values (as text) that mean each class."""

    name: str
    positive: tuple[str, ...]
    negative: tuple[str, ...]
    description: str = ""


class Ordering(Record):
    """A cross-column rule. Where it fails, both cells are implausible."""

    greater: str
    lesser: str


class Schema(Record):
    name: str
    title: str = ""
    credit: str = ""
    features: tuple[Column, ...]
    outcome: Outcome
    id: str | None = None
    group: str | None = None
    # When each row was measured, and where. Neither is a feature.
    time: str | None = None
    site: str | None = None
    # Tells apart one person's series of readings, such as their hospital stays.
    episode: str | None = None
    # The readings that make one row. Only the pipeline sets it, when it cuts a series into windows.
    window: int | None = None
    # True if the rows are no real patients.
    simulated: bool = False
    rules: tuple[Ordering, ...] = ()
    # Columns of the source that are not features, each with the reason.
    left_out: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.features]

    @property
    def measured(self) -> tuple[Column, ...]:
        """The features that a file holds. Derived ones follow them in `features`."""
        return tuple(column for column in self.features if not column.derived_from)

    @property
    def roles(self) -> dict[str, str]:
        """The column of each role that has one."""
        return {role: name for role in ROLES if (name := getattr(self, role))}

    @property
    def columns(self) -> list[str]:
        """The columns that a file needs for training: measured features, outcome and those with a role."""
        measured = (column.name for column in self.measured)
        return list(dict.fromkeys([*measured, self.outcome.name, *self.roles.values()]))
