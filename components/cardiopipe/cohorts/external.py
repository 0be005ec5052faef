"""Other cohorts as a test of a study: in the study's columns, and without the study's own patients."""

import numpy as np
import pandas as pd

from cardiopipe.cohorts.cells import name_key, token
from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.cohorts.keys import alike_by_chance, content_keys
from cardiopipe.cohorts.units import refuse_other_units, usual_sizes
from cardiopipe.core.cohort import UNLABELLED, Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.schema import Schema


def external_schema(own: Schema, other: Schema) -> Schema:
    """The other cohort's outcome and missing codes, with the study's features in the study's order."""
    theirs = {name_key(column.name): column for column in other.measured}
    cure = "Remove it from the study's `external` list."
    if absent := [column.name for column in own.measured if name_key(column.name) not in theirs]:
        raise UserError(f"'{other.name}' cannot test '{own.name}': it lacks {', '.join(absent)}. {cure}")
    features = []
    for column in own.measured:
        their = theirs[name_key(column.name)]
        if their.levels and not set(map(token, column.levels)) <= set(map(token, their.levels)):
            raise UserError(
                f"'{other.name}' cannot test '{own.name}': the two code '{column.name}' differently. {cure}"
            )
        codes = tuple(sorted({*column.missing_codes, *their.missing_codes}))
        features.append(column.model_copy(update={"missing_codes": codes}))
    return other.model_copy(update={"features": tuple(features), "rules": own.rules})


def refuse_other_external_units(external: Cohort, own: Cohort) -> None:
    """A table that prediction would refuse cannot test the model."""
    for column, ours, theirs in zip(own.about.measured, own.values.T, external.values.T, strict=True):
        try:
            refuse_other_units(column, usual_sizes(column, ours[own.labels != UNLABELLED]), theirs)
        except UserError as error:
            raise UserError(f"'{external.about.name}' cannot test '{own.about.name}'. {error}") from None


def without_own_patients(external: Cohort, own_table: pd.DataFrame, own: Schema) -> Cohort:
    """Patients are matched on their features, since two sources never share an identifier."""
    alike = own.model_copy(update={"features": external.about.features})
    own_values = read_cohort(own_table, alike).values
    seen = content_keys(own_values, alike)
    shared = np.isin(content_keys(external.values, alike), seen)
    # Where features are few, strangers match about as often as the study's own patients match each other.
    chance = pd.Series(seen).duplicated(keep=False).mean()
    margin = 3 * np.sqrt(chance * (1 - chance) * (1 / len(shared) + 2 / len(seen)))
    if alike_by_chance(own_values) and shared.mean() <= chance + margin:
        return external
    rest = external.take(np.flatnonzero(~shared))
    if not {0, 1} <= set(np.unique(rest.labels).tolist()):
        problem = "the rest have one outcome only" if len(rest) else "none is left"
        raise UserError(
            f"'{external.about.name}' cannot test '{own.name}': {len(external) - len(rest):,} of its "
            f"{len(external):,} patients are also in '{own.name}', and {problem}. "
            "Remove it from the study's `external` list."
        )
    return rest
