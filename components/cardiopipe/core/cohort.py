"""Patients as arrays: what every stage after `validate` works on."""

from typing import Self

import numpy as np

from cardiopipe.core.records import Array, Record
from cardiopipe.core.schema import Schema

UNLABELLED = -1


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

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, index: Array) -> Self:
        return self.model_copy(
            update={name: part[index] for name, part in self if isinstance(part, np.ndarray)}
        )

    def labelled(self) -> Self:
        return self.take(np.flatnonzero(self.labels != UNLABELLED))


class Cohorts(Record):
    """A study's own patients, and the external ones that it never trains on."""

    own: Cohort
    external: dict[str, Cohort] = {}  # noqa: RUF012 (pydantic copies defaults)


def whole_rows(values: Array) -> Array:
    """Each row as one item, to sort or compare. Missing equals missing, and −0 equals 0."""
    cells = np.ascontiguousarray(np.where(np.isnan(values), np.inf, values + 0.0))
    return cells.view(f"V{cells.itemsize * cells.shape[1]}").ravel()
