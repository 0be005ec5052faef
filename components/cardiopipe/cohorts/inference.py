"""A schema for a user's table, and the YAML file in which they can edit it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from pydantic import ValidationError
from ruamel.yaml import YAML, CommentedSeq

from cardiopipe.cohorts.cells import find_columns, name_key, own_name, spell_ids, token
from cardiopipe.cohorts.kinds import IDENTIFIER, MANY_VALUES, MAX_CODES, Profile
from cardiopipe.cohorts.outcomes import find_target, infer_outcome
from cardiopipe.core.errors import UserError
from cardiopipe.core.params import describe, read_tree
from cardiopipe.core.schema import Column, Schema

PREAMBLE = """\
# How this cohort's file is read. Edit it, and the next run follows it.
# A feature is a number (optional: unit, low, high, missing_codes, edges) or a category (levels).
# A number outside low to high, a missing code and an unlisted level all count as missing.
# A feature that all but gives the outcome away needs `confirmed: true`.
"""
# An identifier with fewer rows to a value numbers visits, and not series.
LEAST_READINGS = 3


def infer_schema(
    frame: pd.DataFrame,
    *,
    name: str,
    target: str | None,
    positive: str | Sequence[str] | None = None,
    drop: Sequence[str] = (),
    id: str | None = None,
    group: str | None = None,
    time: str | None = None,
    site: str | None = None,
    keep: Sequence[str] = (),
) -> Schema:
    """Every column becomes the outcome, a feature, or an entry of `left_out`. No range is guessed."""
    columns = find_columns(frame, map(str, frame.columns))
    target = find_target(frame, target)
    id, group, time, site = (
        None if role is None else own_name(frame, role) for role in (id, group, time, site)
    )
    left_out = {own_name(frame, column): "You left it out." for column in drop}
    left_out |= {column: IDENTIFIER for column in (id, group) if column}
    left_out |= {column: f"It is the {role}." for role, column in (("time", time), ("site", site)) if column}
    if target in left_out:
        raise UserError(f"'{target}' is the outcome, so it cannot be dropped or have another role.")
    outcome = infer_outcome(target, columns.pop(target), positive)
    features, identifiers = [], []
    kept = {own_name(frame, column) for column in keep}
    for column, cells in columns.items():
        if column in (time, site):
            continue
        profile = Profile(column, cells)
        # Dropping a patient's number from the features must not scatter their visits over the folds.
        kind = IDENTIFIER if column in (id, group) else profile.kind(kept=column in kept)
        if kind == IDENTIFIER:
            identifiers.append(profile)
        if isinstance(kind, str):
            left_out.setdefault(column, kind)
        elif column not in left_out:
            features.append(kind)
    if not features:
        reasons = " ".join(f"{column}: {reason}" for column, reason in left_out.items())
        raise UserError(f"No column can be a feature. Add measurements to the table. {reasons}".strip())
    group = group or _repeated_identifier(identifiers)
    return Schema(
        name=name,
        features=tuple(features),
        outcome=outcome,
        id=id,
        group=group,
        time=time,
        site=site,
        episode=_episode(identifiers, columns[group]) if group and time else None,
        left_out=left_out,
    )


def _repeated_identifier(identifiers: list[Profile]) -> str | None:
    """The column that tells which rows are one patient's, if any patient has several."""
    people = [profile for profile in identifiers if profile.names_a_person]
    repeated = []
    for profile in people or identifiers:
        if profile.cells.dtype.kind in "iu" and profile.cells.is_unique:
            continue
        places, words = spell_ids(profile.cells)
        spelled = pd.Series(words, dtype=object).replace("", None).iloc[places]
        values, cells = spelled.nunique(), spelled.count()
        # A handful of values that each cover many rows are sites or wards, not patients.
        like_patients = people or values >= MANY_VALUES or cells <= 5 * values
        if like_patients and MAX_CODES < values < cells:
            repeated.append((values, name_key(profile.name), profile.name))
    return min(repeated)[-1] if repeated else None


def _episode(identifiers: list[Profile], people: pd.Series) -> str | None:
    """The identifier that cuts people's readings into series, each of which may start its clock anew."""
    persons, found = spell_ids(people)[0], []
    for profile in identifiers:
        episodes = pd.Series(persons).groupby(spell_ids(profile.cells)[0]).agg(["size", "nunique"])
        nested = len(episodes) > len(set(persons)) and (episodes["nunique"] == 1).all()
        if nested and episodes["size"].median() >= LEAST_READINGS:
            found.append((len(episodes), name_key(profile.name), profile.name))
    return max(found)[-1] if found else None


def save_schema(schema: Schema, path: Path) -> None:
    yaml = YAML()
    yaml.width = 110
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.write(PREAMBLE)
        yaml.dump(_lists_inline(schema.model_dump(mode="json", exclude_defaults=True)), file)


def _lists_inline(node: object) -> object:
    if isinstance(node, dict):
        return {key: _lists_inline(value) for key, value in node.items()}
    if not isinstance(node, list):
        return node
    items = CommentedSeq(map(_lists_inline, node))
    if not any(isinstance(item, dict) for item in items):
        items.fa.set_flow_style()
    return items


def load_schema(path: Path) -> Schema:
    if not path.is_file():
        raise UserError(f"There is no schema {path}. `cardiopipe add STUDY --from FILE` writes one.")
    tree = read_tree(path)
    if not isinstance(tree, dict):
        raise UserError(f"{path.name} is not a schema: it needs a name, features and an outcome.")
    try:
        schema = Schema.model_validate(_as_text(tree))
    except ValidationError as error:
        raise UserError(describe(error, path.name)) from None
    if problem := _contradiction(schema):
        raise UserError(f"{path.name}: {problem}")
    return schema


def _as_text(node: object, key: object = None) -> object:
    """People write `levels: [0, 1]` and `positive: 1`. Pydantic turns text into numbers where it must."""
    if isinstance(node, dict):
        return {
            str(name): _as_text(value, None if key == "left_out" else name) for name, value in node.items()
        }
    if isinstance(node, list):
        return [_as_text(value) for value in node]
    if node is None:
        return None
    return [str(node)] if key in ("positive", "negative", "missing_codes") else str(node)


def _repeat(words: list[str]) -> str | None:
    return next((word for word, count in Counter(words).items() if count > 1), None)


def _contradiction(schema: Schema) -> str | None:
    if not schema.features:
        return "it has no features. List at least one."
    if schema.window:
        return "it has window, which only the pipeline sets. Remove it, and set prepare.window in the recipe."
    roles = [*schema.names, schema.outcome.name, *set(schema.roles.values())]
    if twice := _repeat([name_key(name) for name in roles]):
        return f"'{twice}' is listed twice among the features, outcome, id, group, time and site. Keep one."
    if both := sorted(schema.left_out.keys() & schema.names):
        return f"'{both[0]}' is both a feature and left out. Remove one of the two."
    outcome = schema.outcome
    values = [token(value) for value in outcome.positive + outcome.negative]
    if not outcome.positive or not outcome.negative or "" in values or _repeat(values):
        return "the outcome needs positive values and different negative ones. Correct them."
    numbers = {column.name for column in schema.features if column.kind == "number"}
    for rule in schema.rules:
        if len({rule.greater, rule.lesser} & numbers) < 2:
            return f"the rule {rule.greater} > {rule.lesser} needs two features that are numbers. Correct it."
    return next(filter(None, map(_column_contradiction, schema.features)), None)


def _column_contradiction(column: Column) -> str | None:
    levels = [token(level) for level in column.levels]
    if column.derived_from:
        return f"'{column.name}' has derived_from, which only the pipeline sets. Remove it."
    if column.kind == "category":
        if not levels or "" in levels or _repeat(levels):
            return (
                f"the category '{column.name}' needs levels that differ and do not mean missing. List them."
            )
        if column.low is not None or column.high is not None or column.edges:
            return f"the category '{column.name}' cannot have low, high or edges. Remove them."
    elif levels:
        return f"the number '{column.name}' cannot have levels. Remove them, or make it a category."
    if not column.bounds[0] <= column.bounds[1]:
        return f"'{column.name}' has low above high. Swap them."
    if list(column.edges) != sorted(set(column.edges)):
        return f"the edges of '{column.name}' must rise. Sort them."
    return None
