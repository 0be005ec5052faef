"""Patients as echocardiogram frames: what the stages of a recipe that reads scans work on."""

from typing import Self

from cardiopipe.core.records import Array, Record

VIEWS, PHASES = ("2CH", "4CH"), ("ED", "ES")
# Every frame is brought to this many pixels a side.
SIDE = 224
# A mask's classes, after the background.
CAVITY, WALL, ATRIUM = 1, 2, 3
# The simulated cohort, which needs no files.
PHANTOM, PHANTOM_TITLE = "phantom", "Simulated echocardiograms"


class Scans(Record):
    """In order of the patients' ids, which it does not hold. Every array's first dimension is the patient."""

    # int64: the patient's first data row in the manifest, counted from 1.
    rows: Array
    # uint64: hashes of the id, and of the group. Patients who share a frame share a group.
    keys: Array
    groups: Array
    # float64, in percent; missing is NaN.
    ef: Array
    # uint8, patients × views × phases × SIDE × SIDE. An absent frame or mask is zero.
    frames: Array
    masks: Array
    # bool, patients × views: whether the view has both phases, and whether it has both their masks.
    present: Array
    outlined: Array

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, index: Array) -> Self:
        return self.model_copy(update={name: part[index] for name, part in self})


class ScanSets(Record):
    """A study's own patients, and the external ones that it never trains on."""

    own: Scans
    external: dict[str, Scans] = {}  # noqa: RUF012 (pydantic copies defaults)
