"""`cardiopipe add`: a new study in `params.yaml`."""

import filecmp
import logging
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cardiopipe.bodynet.vitals import sensed, vital_places
from cardiopipe.checks.narrowing import narrowed
from cardiopipe.checks.proposal import Roles
from cardiopipe.checks.review import review_external
from cardiopipe.checks.simulated import simulation_warning
from cardiopipe.cohorts.conform import read_cohort, without_absent_roles
from cardiopipe.cohorts.external import external_schema, refuse_other_external_units, without_own_patients
from cardiopipe.cohorts.folds import plan_folds
from cardiopipe.cohorts.inference import load_schema, save_schema
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.cohorts.reading import read_table
from cardiopipe.cohorts.series import Windows
from cardiopipe.core.errors import UserError
from cardiopipe.core.params import Params, load_params
from cardiopipe.core.schema import Schema
from cardiopipe.core.suitability import require_suitable
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.checking import Checked, check_file, check_with
from cardiopipe_flows.entries import (
    check_names,
    external_name,
    insert_study,
    keep_out_of_git,
    source_of,
    undone_on_failure,
)
from cardiopipe_flows.folders import turn

log = logging.getLogger("cardiopipe.add")


def add_study(
    workspace: Workspace,
    name: str,
    cohort: str,
    file: Path | None,
    roles: Roles,
    recipe: str,
    external: Sequence[Path] = (),
) -> Checked | None:
    """Add the study, and return how its file is read if that is the user's own."""
    with turn(workspace, "params"):
        params = load_params(workspace.params)
        check_names(params, name, cohort, recipe)
        source = source_of(workspace, params, cohort, file)
        checked = _checked(workspace, cohort, file, roles)
        schema = checked.schema if checked else _saved_schema(workspace, cohort)
        # Without --from, the cohort's table is where its other studies read it.
        own = workspace.root / source
        names, copies = _externals(workspace, name, schema, own if own.is_file() else None, external)
        checked = _as_served(params, recipe, schema, checked)
        schema_file = workspace.schema(cohort)
        with undone_on_failure(schema_file, workspace.root / ".gitignore", *copies):
            if checked and not schema_file.exists():
                save_schema(schema, schema_file)
            for copy, original in copies.items():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(original, copy)
            if file and not Path(source).is_absolute():
                keep_out_of_git(workspace, source)
            insert_study(workspace, name, cohort=cohort, recipe=recipe, source=source, external=names)
    return checked


def _as_served(params: Params, name: str, schema: Schema, checked: Checked | None) -> Checked | None:
    """With the findings that bear on this recipe. Refuses now what the run would refuse later."""
    recipe = params.recipes[name]
    network = recipe.prepare.network
    if network:
        vital_places(schema, network)
    require_suitable(name, recipe, schema)
    if schema.simulated:
        log.warning("%s", simulation_warning(schema))
    if not checked:
        return None
    cohort = sensed(checked.cohort, network) if network else checked.cohort
    windows = Windows.cut(cohort, recipe.prepare.window).cohort()
    plan_folds(windows.labelled().linkable(), params.split, params.seed)
    if (size := windows.about.window or 1) > 1:
        log.info("The readings make %s windows of up to %d.", f"{len(windows):,}", size)
    return replace(checked, findings=narrowed(checked.findings, schema, windows))


def _saved_schema(workspace: Workspace, cohort: str) -> Schema:
    return KNOWN[cohort].schema if cohort in KNOWN else load_schema(workspace.schema(cohort))


def _checked(workspace: Workspace, cohort: str, file: Path | None, roles: Roles) -> Checked | None:
    path = workspace.schema(cohort)
    if cohort in KNOWN:
        if roles.given:
            raise UserError(
                f"'{cohort}' is a known cohort, whose columns are fixed. Leave out {roles.given} or, "
                "for a table of your own, give it another name with --cohort."
            )
        return None
    if not roles.given and (path.exists() or not file):
        saved = load_schema(path)
        return check_with(read_table(file, saved), saved) if file else None
    if not file:
        raise UserError(f"Cohort '{cohort}' already has a schema. Leave out {roles.given}, or edit {path}.")
    checked = check_file(file, cohort, roles)
    if path.exists() and load_schema(path) != checked.schema:
        raise UserError(
            f"{path} already describes cohort '{cohort}' differently. Leave out {roles.given} to use it, "
            "or give this table another name with --cohort."
        )
    return checked


def _externals(
    workspace: Workspace, study: str, schema: Schema, own: Path | None, files: Sequence[Path]
) -> tuple[list[str], dict[Path, Path]]:
    """The external cohorts' names, and the copies to make, each with its original."""
    names: list[str] = []
    copies = {}
    for file in dict.fromkeys(files):
        if str(file) in KNOWN and not file.exists():
            external_schema(schema, KNOWN[str(file)].schema)
            names.append(str(file))
            continue
        name = external_name(file, (schema.name, *names))
        _check_external(file, name, schema, own)
        copy = workspace.external(study) / f"{name}{file.suffix or '.csv'}"
        present = list(copy.parent.glob(f"{name}.*"))
        if not present:
            copies[copy] = file
        elif present != [copy] or not filecmp.cmp(copy, file, shallow=False):
            raise UserError(f"{present[0]} exists, and is another table. Remove it, or rename {file.name}.")
        names.append(name)
    return names, copies


def _check_external(file: Path, name: str, schema: Schema, own: Path | None) -> None:
    table = read_table(file, schema)
    theirs = without_absent_roles(schema, table)
    try:
        cohort = read_cohort(table, theirs)
    except UserError as error:
        raise UserError(f"{file.name} cannot be an external cohort. {error}") from None
    theirs = theirs.model_copy(update={"name": name})
    review_external(table, theirs)
    if own:
        cohort, own_table = cohort.model_copy(update={"about": theirs}), read_table(own, schema)
        refuse_other_external_units(cohort, read_cohort(own_table, schema))
        without_own_patients(cohort, own_table, schema)
