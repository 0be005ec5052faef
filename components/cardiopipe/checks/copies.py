"""What the public copies of the UCI data got wrong, judged against the original patients."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cardiopipe.checks.leaks import GIVES_AWAY, separation
from cardiopipe.checks.uci import FEWEST_PATIENTS, Match
from cardiopipe.cohorts.cells import spell
from cardiopipe.cohorts.conform import read_column, read_labels
from cardiopipe.cohorts.kinds import Profile
from cardiopipe.cohorts.numbers import read_numbers
from cardiopipe.cohorts.outcomes import evident_event
from cardiopipe.core.cohort import UNLABELLED
from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Column, Outcome, Schema

FILLED = f"{GIVES_AWAY}: this copy of the UCI data filled its gaps according to the diagnosis."
HOSPITAL = (
    "It names the hospital, which is no trait of a patient. Give it to --site to test across hospitals."
)
CLEAN = "The cohort uci-heart has the original patients, with their gaps and their true outcome."
# The 918-row and 1,190-row copies filled all of these by the diagnosis, so proof in one condemns the rest.
FILLED_TOGETHER = {"slope", "fbs", "exang", "oldpeak"}
AGREEMENT = 0.9


def true_outcome(cells: pd.Series, match: Match) -> Outcome | None:
    """The column's values for disease and for none, if it is UCI's diagnosis in any coding."""
    levels = list(Profile(str(cells.name), cells).levels())
    if not 2 <= len(levels) <= 5:
        return None
    places, words = spell(cells, levels)
    spelled, ill = np.array(words)[places][match.sure], match.original("num")[match.sure]
    shares = {level: ill[spelled == level].mean() for level in levels if level in spelled}
    positive = tuple(level for level, share in shares.items() if share > 0.5)
    negative = tuple(level for level, share in shares.items() if share <= 0.5)
    agreement = (np.isin(spelled, positive) == ill)[spelled != ""]
    # Nearly all of one site are ill, so each class must agree by itself.
    kinds = [agreement[ill[spelled != ""] == kind] for kind in (0, 1)]
    if len(shares) < len(levels) or not all(len(kind) and kind.mean() >= AGREEMENT for kind in kinds):
        return None
    return Outcome(name=str(cells.name), positive=positive, negative=negative)


def filled_by_diagnosis(table: pd.DataFrame, schema: Schema, match: Match) -> list[str]:
    """The features that have values where UCI has gaps, and whose values there follow the outcome."""
    labels = read_labels(table[schema.outcome.name], schema.outcome)
    filled, proven = [], []
    for column in schema.measured:
        if column.name not in match.sources:
            continue
        values = read_column(table[column.name], column)[0]
        rows = _gaps(match, column.name) & ~np.isnan(values) & (labels != UNLABELLED)
        ill, well = values[rows & (labels == 1)], values[rows & (labels == 0)]
        if rows.any() and match.sources[column.name] in FILLED_TOGETHER:
            filled.append(column.name)
        enough = min(len(ill), len(well)) >= 3 and len(np.unique(match.patients[rows])) >= FEWEST_PATIENTS
        if enough and separation(ill, well) >= 0.95:
            proven.append(column.name)
    condemned = {*proven, *filled} if set(proven) & set(filled) else set(proven)
    return [name for name in schema.names if name in condemned]


def with_missing_codes(column: Column, cells: pd.Series, match: Match) -> Column:
    """The column, with the number that the copy writes where UCI has no value."""
    if column.name not in match.sources:
        return column
    numbers, gaps = read_numbers(cells)[0], _gaps(match, column.name)
    if match.sources[column.name] in ("chol", "trestbps"):
        codes = [0.0] * bool((numbers == 0).any())
    else:
        known = match.sure & ~gaps
        written = numbers[gaps & match.sure]
        alike = len(written) and (written == written[0]).all()
        codes = [float(written[0])] if alike and written[0] not in numbers[known] else []
    if not codes:
        return column
    levels = tuple(level for level in column.levels if level != f"{codes[0]:g}")
    return column.model_copy(update={"missing_codes": tuple(codes), "levels": levels})


def refuse_uncorrected(table: pd.DataFrame, schema: Schema, match: Match) -> None:
    """Stop if the schema would give a reversed or inflated model of a copy."""
    outcome, truth = schema.outcome, true_outcome(table[schema.outcome.name], match)
    if truth:
        cells = table[outcome.name]
        labels, true = read_labels(cells, outcome), read_labels(cells, truth)
        if (labels != true)[labels != UNLABELLED].all():
            raise UserError(
                f"'{schema.name}' is a copy of the UCI heart-disease data in which {outcome.name} = "
                f"{', '.join(outcome.positive)} means healthy, so the model would be reversed. Make "
                f"{', '.join(truth.positive)} the outcome's positive value, or use the cohort cleveland."
            )
    if filled := filled_by_diagnosis(table, schema, match):
        raise UserError(
            f"'{schema.name}' is a copy of the UCI heart-disease data whose gaps in {', '.join(filled)} were "
            f"filled according to the diagnosis. That leak would inflate every score: leave those columns "
            f"out of the schema's features. {CLEAN}"
        )


def describe_copy(table: pd.DataFrame, schema: Schema, match: Match) -> Iterator[str]:
    rows, patients = match.sure.sum(), len(np.unique(match.patients[match.sure]))
    repeats = f" It repeats them, {rows / patients:.1f} times each on average." * bool(rows > 1.1 * patients)
    yield f"These are the public UCI heart-disease patients, so no other copy of them is a test.{repeats}"
    outcome = schema.outcome
    levels = [*outcome.positive, *outcome.negative]
    if len(levels) == 2 and evident_event(levels) == levels[1] and true_outcome(table[outcome.name], match):
        yield (
            f"This copy has its outcome inverted: {outcome.name} = {levels[1]} means healthy. "
            f"That is corrected, so every risk is of disease ({outcome.name} = {levels[0]})."
        )


def _gaps(match: Match, name: str) -> Array:
    return (match.patients >= 0) & np.isnan(match.original(match.sources[name]))
