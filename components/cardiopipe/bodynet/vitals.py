"""The three vital signs: which columns hold them, and the cohort that the sensors see."""

import re

import numpy as np

from cardiopipe.cohorts.cells import name_key
from cardiopipe.cohorts.conform import MANY_CELLS
from cardiopipe.cohorts.names import name_words
from cardiopipe.core.bodynet import VITALS, BodyNetwork, Vital
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Column, Schema

TITLES: dict[Vital, str] = {"hr": "heart rate", "rr": "respiratory rate", "spo2": "oxygen saturation"}
# Without case, spaces or punctuation. Where a table has several, the first is used.
USUAL_NAMES: dict[Vital, str] = {
    "hr": "hr heartrate pulse pulserate heartbeat",
    "rr": "rr resp resprate respiratoryrate respirationrate respiration respirations breathingrate "
    "breathrate",
    "spo2": "spo2 sp02 o2sat o2sats oxygensaturation oxygensat o2saturation o2saturationpulseoxymetry "
    "pulseox bloodoxygen sao2 sats saturation",
}
# A bare `min` is no unit: `hr_min` is the least heart rate.
UNITS = "bpm|brpm|rpm|((beats|breaths|b|1)?per|beats|breaths)min(ute)?|pct|percent"
# The median of any ward, of newborns or of adults, lies well within these.
MEDIANS: dict[Vital, tuple[int, int, str]] = {
    "hr": (30, 250, "beats a minute"),
    "rr": (5, 90, "breaths a minute"),
    "spo2": (50, 100, "percent"),
}
UNSENSED = "No sensor of the body-area network measures it."


def vital_places(schema: Schema, network: BodyNetwork) -> list[int]:
    """The place of each of VITALS among the features."""
    named = {name_key(column.name): place for place, column in enumerate(schema.measured)}
    places: dict[Vital, int | None] = {}
    for vital in VITALS:
        given = network.vitals.get(vital)
        places[vital] = named.get(name_key(given)) if given else _usual_place(vital, schema)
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


def _usual_place(vital: Vital, schema: Schema) -> int | None:
    """A usual name may be followed by another and by a unit, as in `Heart rate (HR), 1/min`."""
    names = USUAL_NAMES[vital].split()
    pattern = re.compile("({0})({0})?({1})?".format("|".join(names), UNITS))
    plain = ["".join(name_words(column.name.replace("/", " per "))) for column in schema.measured]
    found = [
        (names.index(match[1]), name, place)
        for place, name in enumerate(plain)
        if (match := pattern.fullmatch(name))
    ]
    return min(found)[-1] if found else None


def sensed(cohort: Cohort, network: BodyNetwork) -> Cohort:
    """The features that the model may use: the vitals, as numbers, and others if the settings say so."""
    schema, places = cohort.about, vital_places(cohort.about, network)
    columns, values = list(schema.measured), cohort.values.copy()
    for vital, place in zip(VITALS, places, strict=True):
        columns[place], values[:, place] = _as_number(columns[place], values[:, place], schema)
        _refuse_other_measure(vital, columns[place].name, values[:, place], schema)
        columns[place] = columns[place].model_copy(update={"vital": True})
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


def _refuse_other_measure(vital: Vital, name: str, cells: Array, schema: Schema) -> None:
    """The thresholds have units, and `RR` also names an ECG interval and, in German, a blood pressure."""
    # Monitors write 0 when a probe is off.
    readings, (low, high, unit) = cells[cells > 0], MEDIANS[vital]
    if vital == "spo2" and (readings <= 1).sum() > min(MANY_CELLS - 1, len(readings) / 2):
        raise UserError(
            f"'{name}' of '{schema.name}' is written as a fraction in {(readings <= 1).sum():,} rows, and "
            "the thresholds are in percent. Multiply those cells by 100."
        )
    if len(readings) and not low <= np.median(readings) <= high:
        raise UserError(
            f"'{name}' of '{schema.name}' cannot be the {TITLES[vital]} in {unit}: its median is not from "
            f"{low} to {high}. Convert it, or name the right column in the recipe's prepare.network.vitals."
        )
