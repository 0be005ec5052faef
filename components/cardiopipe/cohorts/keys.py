"""Hashes of patients. Registered models store them, so they must never change between versions."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
import pandas as pd

from cardiopipe.cohorts.cells import name_key, spell_ids, token
from cardiopipe.cohorts.folds import linked_groups
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Schema


def content_keys(values: Array, schema: Schema) -> Array:
    """A hash of each row's features, whatever the order of the schema's columns and levels."""
    keys = np.zeros(len(values), np.uint64)
    salts = _hash_texts(name_key(column.name) for column in schema.measured)
    for column, cells, salt in zip(schema.measured, values.T, salts, strict=True):
        present = ~np.isnan(cells)
        if column.kind == "category":
            bits = _hash_texts(map(token, column.levels))[cells[present].astype(np.intp)]
        else:
            # Single precision hides the last digits, which change when a spreadsheet saves a number again.
            with np.errstate(over="ignore"):
                bits = (cells[present].astype(np.float32) + np.float32(0)).view(np.uint32).astype(np.uint64)
        keys[present] += _mix(bits ^ salt)
    return keys


def alike_by_chance(values: Array) -> bool:
    """Whether over 1% of patients would have another's features, as with a few yes/no answers."""
    shares = (pd.Series(cells[:10_000]).value_counts(normalize=True, dropna=False) for cells in values.T)
    return bool(len(values) * np.prod([(share**2).sum() for share in shares]) > 0.01)


def sampling_units(cohort: Cohort) -> Array:
    """Numbers the rows that an interval must resample together: those of one patient.

    To count patients who are alike by chance as one would make every interval far too wide.
    """
    if not alike_by_chance(cohort.values[:, : len(cohort.about.measured)]):
        return linked_groups(cohort)
    if cohort.about.group or cohort.about.id:
        return np.unique(cohort.groups, return_inverse=True)[1]
    return np.arange(len(cohort))


def cell_keys(cells: pd.Series, otherwise: Array) -> Array:
    """A hash of each cell of an identifier, with `otherwise` where the cell is empty."""
    places, words = spell_ids(cells)
    empty = np.array([not word for word in words])
    return np.where(empty[places], otherwise, _hash_texts(words)[places])


def _hash_texts(texts: Iterable[str]) -> Array:
    return np.frombuffer(b"".join(blake2b(text.encode(), digest_size=8).digest() for text in texts), "<u8")


def _mix(bits: Array) -> Array:
    """The finalizer of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)
