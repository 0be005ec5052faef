"""How many patients a model needs: Riley et al., BMJ 2020;368:m441, doi:10.1136/bmj.m441."""

from math import ceil, exp, log
from typing import NamedTuple

from cardiopipe.core.schema import Schema

# The paper's advice where no earlier model suggests an R²: this share of the largest possible one.
EXPLAINED = 0.15
MARGIN = 0.05
SHRINKAGE = 0.9
# The formula for the mean error was fitted to models of up to this size.
MOST_PARAMETERS = 30


class Needed(NamedTuple):
    """Patients, by each of the paper's steps B1 to B4."""

    overall_risk: int
    mean_error: int
    shrinkage: int
    optimism: int


def patients_needed(parameters: int, prevalence: float, r_squared: float | None = None) -> Needed:
    """`r_squared` is the Cox–Snell R² expected of the model."""
    largest = 1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2
    expected = EXPLAINED * largest if r_squared is None else r_squared

    def for_shrinkage(factor: float) -> int:
        return ceil(parameters / ((factor - 1) * log(1 - expected / factor)))

    rarer = min(prevalence, 1 - prevalence)
    for_error = exp((-0.508 + 0.259 * log(rarer) + 0.504 * log(parameters) - log(MARGIN)) / 0.544)
    return Needed(
        overall_risk=ceil((1.96 / MARGIN) ** 2 * prevalence * (1 - prevalence)),
        mean_error=ceil(for_error) if parameters <= MOST_PARAMETERS else 0,
        shrinkage=for_shrinkage(SHRINKAGE),
        optimism=for_shrinkage(expected / (expected + MARGIN * largest)),
    )


def too_small(schema: Schema, patients: int, prevalence: float) -> str | None:
    """The finding, if there are fewer patients than any of the criteria asks for."""
    parameters = max(
        1, sum(max(len(column.levels) - 1, column.kind == "number") for column in schema.measured)
    )
    if not 0 < prevalence < 1 or patients >= (needed := max(patients_needed(parameters, prevalence))):
        return None
    return (
        f"The cohort is too small for its {parameters} predictor parameters: it has {patients:,} "
        f"patients, and the sample size criteria of Riley et al. (BMJ 2020) ask for {needed:,}, "
        f"of whom {needed * prevalence:,.0f} would have the outcome. The risks may be unstable."
    )
