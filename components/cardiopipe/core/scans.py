"""Patients as echocardiogram frames: what the stages of a recipe that reads scans work on."""

from hashlib import blake2b
from typing import Self

import numpy as np

from cardiopipe.core.records import Array, Record

VIEWS, PHASES = ("2CH", "4CH"), ("ED", "ES")
# Every frame is brought to this many pixels a side.
SIDE = 224
# A mask's classes, after the background.
CAVITY, WALL, ATRIUM = 1, 2, 3
# The simulated cohort, which needs no files.
PHANTOM, PHANTOM_TITLE = "phantom", "Simulated echocardiograms"


def hash_frames(frames: Array) -> Array:
    """One hash for each of frames × height × width."""
    digests = (blake2b(frame.tobytes(), digest_size=8).digest() for frame in frames)
    return np.frombuffer(b"".join(digests), "<u8")


class Scans(Record):
    """In order of the patients' ids, which it does not hold. Every array's first dimension is the patient."""

    # int64: the patient's first data row in the manifest, counted from 1.
    rows: Array
    # uint64: hashes of the id, and of the manifest's group. In `groups`, those that share a frame are one.
    keys: Array
    given_groups: Array
    groups: Array
    # float64, in percent; missing is NaN.
    ef: Array
    # uint8, patients × views × phases × SIDE × SIDE. An absent frame or mask is zero.
    frames: Array
    masks: Array
    # uint64, patients × views × phases: a hash of each frame as its file holds it, since the crop of a frame
    # depends on the other phase too.
    hashes: Array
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
