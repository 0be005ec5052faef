"""Which readings are critical, and the plain threshold rule."""

from typing import Self

import numpy as np

from cardiopipe.bodynet.vitals import vital_places
from cardiopipe.core.bodynet import VITALS, BodyNetwork, Patients, Thresholds
from cardiopipe.core.records import Array, Record
from cardiopipe.core.schema import Schema

# Adults at rest breathe 12 to 20 times a minute, and newborns 30 to 60.
NEWBORN_BREATHS = 30


class Triage(Record):
    """The thresholds that apply to a cohort."""

    patients: Patients
    thresholds: Thresholds
    places: tuple[int, ...]

    @classmethod
    def of(cls, values: Array, schema: Schema, network: BodyNetwork) -> Self:
        places, patients = vital_places(schema, network), network.patients
        if patients == "auto":
            breaths = values[:, places[VITALS.index("rr")]]
            fast = (breaths >= NEWBORN_BREATHS).sum() > (breaths < NEWBORN_BREATHS).sum()
            patients = "newborn" if fast else "adult"
        return cls(patients=patients, thresholds=network.thresholds[patients], places=tuple(places))

    def critical(self, values: Array) -> Array:
        """Rows × vitals. A missing reading is not critical."""
        limits = [getattr(self.thresholds, vital) for vital in VITALS]
        below, above = np.array([(each.below, each.above) for each in limits], dtype=float).T
        readings = values[:, self.places]
        return (readings < below) | (readings > above)

    def rule(self, values: Array) -> Array:
        """The threshold rule's verdicts, as risks of 0 or 1."""
        return (self.critical(values).sum(axis=1) >= self.thresholds.signs).astype(float)
