"""The schema that `add` and `check` propose: the inferred one, with every plain correction made."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from cardiopipe.checks import copies
from cardiopipe.checks.leaks import GIVES_AWAY, find_leaks, leak_values
from cardiopipe.checks.uci import Match, match_uci
from cardiopipe.cohorts.catalogue import uci_heart
from cardiopipe.cohorts.cells import find_columns, name_key, own_name
from cardiopipe.cohorts.conform import read_cells, read_labels
from cardiopipe.cohorts.grids import NoHeaderError
from cardiopipe.cohorts.inference import infer_schema
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.cohorts.outcomes import find_target
from cardiopipe.cohorts.reading import read_table
from cardiopipe.core.errors import UserError
from cardiopipe.core.schema import Column, Schema


@dataclass(frozen=True)
class Roles:
    """What the user says about the columns of their file."""

    target: str | None = None
    positive: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    id: str | None = None
    group: str | None = None
    time: str | None = None
    site: str | None = None
    keep: tuple[str, ...] = ()

    @property
    def given(self) -> str:
        return ", ".join(f"--{name}" for name, value in asdict(self).items() if value not in (None, ()))


def read_unknown(path: Path, ids: Iterable[str] = ()) -> pd.DataFrame:
    """A table that has no schema yet. Only a known cohort's file may lack a header."""
    try:
        return read_table(path, ids=ids)
    except NoHeaderError as error:
        for known in _families():
            try:
                table = read_table(path, known)
            except UserError:
                continue
            if _known_schema(table, match_uci(table)):
                return table
        raise error from None


def propose_schema(table: pd.DataFrame, name: str, roles: Roles) -> Schema:
    match = match_uci(table)
    known = _known_schema(table, match)
    target = find_target(table, known.outcome.name if known and roles.target is None else roles.target)
    truth = copies.true_outcome(table[target], match) if match else None
    schema = infer_schema(
        table,
        name=name,
        target=target,
        positive=roles.positive or (truth.positive if truth else None),
        drop=roles.drop,
        id=roles.id,
        group=roles.group,
        time=roles.time,
        site=roles.site,
        keep=roles.keep,
    )
    keep = {own_name(table, column) for column in roles.keep}
    if lost := sorted(keep - set(schema.names)):
        reason = schema.left_out.get(lost[0], "It is the outcome.")
        raise UserError(f"'{lost[0]}' cannot be a feature. {reason} Leave it out of --keep.")
    schema = _with_features(
        schema, [c.model_copy(update={"confirmed": c.name in keep}) for c in schema.features]
    )
    if known:
        schema = _as_known(schema, known, table)
    if match:
        schema = _corrected_copy(schema, table, match)
    return _without(schema, _leaks(schema, table))


def _families() -> list[Schema]:
    """One schema for each set of columns among the known cohorts."""
    return list({tuple(known.schema.columns): known.schema for known in KNOWN.values()}.values())


def _known_schema(table: pd.DataFrame, match: Match | None) -> Schema | None:
    """The known cohort whose columns, ranges and codes the table has."""
    for known in _families():
        # Hospitals borrow UCI's names for their own patients.
        if known.features == uci_heart.FEATURES:
            if not match:
                continue
            known = uci_heart.ALL_SITES.schema
        if len(find_columns(table, known.columns)) == len(known.columns):
            _, unusable = read_cells(table, known, strict=False)
            if unusable.mean(axis=0).max() < 0.05:
                return known
    return None


def _as_known(schema: Schema, known: Schema, table: pd.DataFrame) -> Schema:
    theirs = {name_key(column.name): column for column in known.features}
    features = [
        theirs.get(name_key(c.name), c).model_copy(update={"name": c.name, "confirmed": c.confirmed})
        for c in schema.features
    ]
    outcome, original = schema.outcome, known.outcome
    same_sides = {*outcome.positive} <= {*original.positive} and {*outcome.negative} <= {*original.negative}
    if name_key(outcome.name) == name_key(original.name) and same_sides:
        outcome = original.model_copy(update={"name": outcome.name})
    rules = tuple(rule for rule in known.rules if {rule.greater, rule.lesser} <= set(schema.names))
    schema = schema.model_copy(update={"outcome": outcome, "credit": known.credit, "rules": rules})
    reasons = known.left_out | {original.name: "It is the published outcome."}
    found = find_columns(table, reasons)
    return _without(_with_features(schema, features), {str(found[n].name): reasons[n] for n in found})


def _corrected_copy(schema: Schema, table: pd.DataFrame, match: Match) -> Schema:
    features = [copies.with_missing_codes(column, table[column.name], match) for column in schema.features]
    schema = _with_features(schema, features)
    reasons = {name: copies.HOSPITAL for name, source in match.sources.items() if source == "site"}
    return _without(
        schema, reasons | dict.fromkeys(copies.filled_by_diagnosis(table, schema, match), copies.FILLED)
    )


def _leaks(schema: Schema, table: pd.DataFrame) -> dict[str, str]:
    labels = read_labels(table[schema.outcome.name], schema.outcome)
    values = (leak_values(table[column.name], column) for column in schema.features)
    leaks = find_leaks(schema.features, values, labels)
    return {column.name: f"{GIVES_AWAY}: {leak.evidence}." for column, leak in leaks if leak.sure}


def _with_features(schema: Schema, features: list[Column]) -> Schema:
    return schema.model_copy(update={"features": tuple(features)})


def _without(schema: Schema, reasons: dict[str, str]) -> Schema:
    """Leaves out those of the columns that are features, unless the user confirmed them."""
    gone = {c.name: reasons[c.name] for c in schema.features if c.name in reasons and not c.confirmed}
    features = [column for column in schema.features if column.name not in gone]
    if not features:
        why = " ".join(f"{name}: {reason}" for name, reason in gone.items())
        raise UserError(
            f"No column can be a feature. {why} If one was known before the outcome, name it with --keep."
        )
    rules = tuple(rule for rule in schema.rules if not gone.keys() & {rule.greater, rule.lesser})
    return _with_features(schema, features).model_copy(
        update={"left_out": schema.left_out | gone, "rules": rules}
    )
