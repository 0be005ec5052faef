"""The notice that goes with a simulated cohort."""

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.findings import Finding
from cardiopipe.core.schema import Schema


def simulation_warning(schema: Schema) -> str:
    return (
        f"The patients of {schema.name} are simulated. Its scores and risks say nothing about real patients."
    )


def simulation_notice(cohort: Cohort) -> list[Finding]:
    schema = cohort.about
    notice = Finding(
        cohort=schema.name,
        check="simulated",
        column=None,
        rows=len(cohort),
        action="kept",
        message=simulation_warning(schema),
    )
    return [notice] if schema.simulated else []
