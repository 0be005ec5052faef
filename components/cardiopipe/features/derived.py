"""Features computed from one patient's own measurements."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Column, Schema


class Source(NamedTuple):
    names: tuple[str, ...]
    unit: str


class Formula(NamedTuple):
    column: Column
    sources: tuple[Source, Source]
    compute: Callable[[Array, Array], Array]


@cache
def _formulas() -> dict[str, Formula]:
    bmi = Formula(
        Column(name="bmi", kind="number", description="Body mass index", edges=(18.5, 25, 30, 35, 40)),
        (Source(("weight", "weight_kg"), "kg"), Source(("height", "height_cm"), "cm")),
        lambda kg, cm: kg / np.where(cm > 0, cm / 100, np.nan) ** 2,
    )
    pressure = Formula(
        Column(
            name="map", kind="number", description="Mean arterial pressure", edges=tuple(range(70, 121, 10))
        ),
        (
            Source(("ap_hi", "sbp", "sysbp", "systolic", "systolic_bp"), "mmHg"),
            Source(("ap_lo", "dbp", "diabp", "diastolic", "diastolic_bp"), "mmHg"),
        ),
        lambda systolic, diastolic: (systolic + 2 * diastolic) / 3,
    )
    return {formula.column.name: formula for formula in (bmi, pressure)}


def with_derived(cohort: Cohort) -> Cohort:
    """Adds BMI and mean arterial pressure, where the cohort has their sources and lacks them."""
    schema = cohort.about
    numbers = {column.name.lower(): column for column in schema.features if column.kind == "number"}
    added = []
    for name, formula in _formulas().items():
        found = [next((numbers[n] for n in source.names if n in numbers), None) for source in formula.sources]
        sources = [column for column in found if column]
        if len(sources) < len(found) or name in map(str.lower, schema.names):
            continue
        # In other or unstated units the formula still ranks patients, but the clinical bins do not apply.
        same_units = all(have.unit == want.unit for have, want in zip(sources, formula.sources, strict=True))
        update = {"derived_from": tuple(column.name for column in sources)}
        added.append(formula.column.model_copy(update=update if same_units else update | {"edges": ()}))
    schema = schema.model_copy(update={"features": (*schema.features, *added)})
    return cohort.model_copy(update={"about": schema, "values": complete(cohort.values, schema)})


def complete(measured: Array, schema: Schema) -> Array:
    """The measured features, followed by the schema's derived ones."""
    derived = schema.features[measured.shape[1] :]
    if not derived:
        return measured
    formulas, names = _formulas(), schema.names
    columns = [
        formulas[column.name].compute(*(measured[:, names.index(name)] for name in column.derived_from))
        for column in derived
    ]
    return np.column_stack([measured, *columns])
