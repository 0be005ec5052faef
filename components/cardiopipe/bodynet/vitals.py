"""The three vital signs: which columns hold them, and which readings are critical."""

import re
from typing import Self

import numpy as np

from cardiopipe.cohorts.cells import name_key
from cardiopipe.cohorts.names import name_words
from cardiopipe.core.bodynet import VITALS, BodyNetwork, Patients, Thresholds, Vital
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array, Record
from cardiopipe.core.schema import Column, Schema

TITLES: dict[Vital, str] = {"hr": "heart rate", "rr": "respiratory rate", "spo2": "oxygen saturation"}
# Without case, spaces or punctuation. Where a table has several, the first is used.
USUAL_NAMES: dict[Vital, tuple[str, ...]] = {
    "hr": ("hr", "heartrate", "pulse", "pulserate", "heartbeat"),
    "rr": (
        *("rr", "resp", "resprate", "respiratoryrate", "respirationrate", "respiration", "respirations"),
        "breathingrate",
    ),
    "spo2": (
        "spo2",
        "sp02",
        "o2sat",
        "o2sats",
        "oxygensaturation",
        "o2saturation",
        "sao2",
        "sats",
        "saturation",
    ),
}
UNITS = re.compile(r"(bpm|brpm|rpm|(beats|breaths)?(per)?min(ute)?|pct|percent)$")
# Adults at rest breathe 12 to 20 times a minute, and newborns 30 to 60.
NEWBORN_BREATHS = 30
UNSENSED = "No sensor of the body-area network measures it."


def vital_places(schema: Schema, network: BodyNetwork) -> list[int]:
    """The place of each of VITALS among the features."""
    named = {name_key(column.name): place for place, column in enumerate(schema.measured)}
    plain = {UNITS.sub("", "".join(name_words(c.name))): place for place, c in enumerate(schema.measured)}
    places: dict[Vital, int | None] = {}
    for vital in VITALS:
        usual = next((plain[name] for name in USUAL_NAMES[vital] if name in plain), None)
        places[vital] = named.get(name_key(given)) if (given := network.vitals.get(vital)) else usual
    found = [place for place in places.values() if place is not None]
    if absent := [vital for vital, place in places.items() if place is None]:
        lacking = ", ".join(f"{TITLES[vital]} ({network.vitals.get(vital) or vital})" for vital in absent)
        raise UserError(
            f"The body-area network needs three vital signs, and the features of '{schema.name}' lack "
            f"{lacking}. If its columns have other names, give them in the recipe's prepare.network.vitals; "
            "otherwise use another recipe."
        )
    if len(set(found)) < len(VITALS):
        raise UserError("prepare.network.vitals gives one column for two vital signs. Give each its own.")
    return found


def sensed(cohort: Cohort, network: BodyNetwork) -> Cohort:
    """The features that the model may use: the vitals, as numbers, and others if the settings say so."""
    schema, places = cohort.about, vital_places(cohort.about, network)
    columns, values = list(schema.measured), cohort.values.copy()
    for place in places:
        columns[place], values[:, place] = _as_number(columns[place], values[:, place], schema)
    saturation = values[:, places[VITALS.index("spo2")]]
    if (saturation <= 1).sum() > (saturation > 1).sum():
        raise UserError(
            f"The oxygen saturation of '{schema.name}' is written as a fraction, and the thresholds are in "
            "percent. Multiply the column by 100."
        )
    kept = list(range(len(columns))) if network.other_features else places
    names = {columns[place].name for place in kept}
    about = schema.model_copy(
        update={
            "features": tuple(columns[place] for place in kept),
            "rules": tuple(rule for rule in schema.rules if {rule.greater, rule.lesser} <= names),
            "left_out": schema.left_out | {name: UNSENSED for name in schema.names if name not in names},
        }
    )
    return cohort.model_copy(update={"about": about, "values": np.ascontiguousarray(values[:, kept])})


def _as_number(column: Column, cells: Array, schema: Schema) -> tuple[Column, Array]:
    """A saturation with a handful of distinct values is read as a category."""
    if column.kind == "number":
        return column, cells
    try:
        numbers = np.array([*map(float, column.levels), np.nan])
    except ValueError:
        raise UserError(
            f"'{column.name}' of '{schema.name}' holds words, and a vital sign must be a number. "
            "Export the readings themselves."
        ) from None
    places = np.nan_to_num(cells, nan=len(column.levels)).astype(int)
    return column.model_copy(update={"kind": "number", "levels": ()}), numbers[places]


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
