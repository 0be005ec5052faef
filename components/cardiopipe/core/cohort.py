"""Patients as arrays: what every stage after `validate` works on."""

from typing import Self

import numpy as np

from cardiopipe.core.records import Array, Record
from cardiopipe.core.schema import Schema

UNLABELLED = -1
LEAST_HEARD = 50


class Cohort(Record):
    """Rows in order of their keys, so that nothing downstream depends on their order in the file."""

    about: Schema
    # float64, rows × features. A category is its index in the column's levels; missing is NaN.
    values: Array
    # int8: 1, 0 or UNLABELLED.
    labels: Array
    # int64: the source's data rows, counted from 1.
    rows: Array
    # uint64: a hash of the row's id or, without one, of its features. Never of its label.
    keys: Array
    # uint64: a hash of the group column's value, or the key where there is none.
    groups: Array
    # float64 that rises with the schema's time column (for dates, days since 1970); missing is NaN.
    times: Array | None = None
    # int64: the index in `site_names`, or −1 where the site is missing.
    sites: Array | None = None
    site_names: tuple[str, ...] = ()
    # uint64: a hash of the episode column's value.
    episodes: Array | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, index: Array) -> Self:
        return self.model_copy(
            update={name: part[index] for name, part in self if isinstance(part, np.ndarray)}
        )

    def labelled(self) -> Self:
        return self.take(np.flatnonzero(self.labels != UNLABELLED))

    def linkable(self) -> Self:
        """With the values by which rows may be one patient's. Windows are equal by chance, so have none."""
        if not self.about.window:
            return self
        return self.model_copy(
            update={"values": np.unique(self.groups, return_inverse=True)[1][:, None] + 0.0}
        )


class Cohorts(Record):
    """A study's own patients, and the external ones that it never trains on."""

    own: Cohort
    external: dict[str, Cohort] = {}  # noqa: RUF012 (pydantic copies defaults)
    # The own values as they reach the model, if they crossed a network that loses some. `own` keeps them
    # as measured, so that folds and the stored picture of normal rows owe nothing to the losses.
    received: Array | None = None

    @property
    def arrived(self) -> Cohort:
        return self.own if self.received is None else self.own.model_copy(update={"values": self.received})

    @property
    def starved(self) -> bool:
        """Whether so few rows arrived that models must learn from the measured values."""
        if self.received is None:
            return False
        sent, heard = (
            (~np.isnan(each.labelled().values)).any(axis=1).sum() for each in (self.own, self.arrived)
        )
        return bool(heard < min(LEAST_HEARD, sent / 2))


def whole_rows(values: Array) -> Array:
    """Each row as one item, to sort or compare. Missing equals missing, and −0 equals 0."""
    cells = np.ascontiguousarray(np.where(np.isnan(values), np.inf, values + 0.0))
    return cells.view(f"V{cells.itemsize * cells.shape[1]}").ravel()
