"""`cardiopipe add`: a new study in `params.yaml`."""

import filecmp
import logging
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cardiopipe.checks.proposal import Roles
from cardiopipe.checks.review import review_external
from cardiopipe.cohorts.conform import read_cohort, without_absent_roles
from cardiopipe.cohorts.external import external_schema, refuse_other_external_units, without_own_patients
from cardiopipe.cohorts.folds import plan_folds
from cardiopipe.cohorts.inference import load_schema, save_schema
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.cohorts.reading import read_table
from cardiopipe.core.errors import UserError, unknown
from cardiopipe.core.params import PUBLIC_SOURCE, Params, checked_name, load_params
from cardiopipe.core.schema import Schema
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.checking import Checked, check_file, check_with
from cardiopipe_flows.editing import edited
from cardiopipe_flows.folders import state_folder, turn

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
        _check_names(params, name, cohort, recipe)
        source = _source(workspace, params, cohort, file)
        checked = _checked(workspace, cohort, file, roles)
        schema = checked.schema if checked else _saved_schema(workspace, cohort)
        # Without --from, the cohort's table is where its other studies read it.
        own = workspace.root / source
        names, copies = _externals(workspace, name, schema, own if own.is_file() else None, external)
        if checked:
            plan_folds(checked.cohort.labelled(), params.split, params.seed)
        schema_file, ignore_file = workspace.schema(cohort), workspace.root / ".gitignore"
        entry = {"cohort": cohort, "recipe": recipe, "source": source, "external": names}

        def insert(tree: Any) -> None:
            # At the end, it would come after the comments that close the section.
            tree["studies"].insert(0, name, entry)

        with _undone_on_failure(schema_file, ignore_file, *copies):
            if checked and not schema_file.exists():
                save_schema(schema, schema_file)
            for copy, original in copies.items():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(original, copy)
            if file and not Path(source).is_absolute():
                _keep_out_of_git(workspace, source, ignore_file)
            draft = state_folder(workspace, "drafts") / "params.yaml"
            draft.write_text(edited(workspace.params.read_text(encoding="utf-8"), insert), encoding="utf-8")
            load_params(draft)
            shutil.copymode(workspace.params, draft)
            draft.replace(workspace.params)
    return checked


def _check_names(params: Params, name: str, cohort: str, recipe: str) -> None:
    try:
        checked_name(name)
        checked_name(cohort)
    except ValueError as error:
        raise UserError(str(error)) from None
    # Names are folders, and some file systems ignore their case.
    for other in params.studies:
        if other.lower() == name.lower():
            raise UserError(f"There is already a study '{other}'. Choose another name, or edit params.yaml.")
    if recipe not in params.recipes:
        raise UserError(unknown("recipe", recipe, params.recipes))


def _source(workspace: Workspace, params: Params, cohort: str, file: Path | None) -> str:
    if file:
        if not file.is_file():
            raise UserError(f"There is no file {file}. Give --from the path of a table.")
        path = file.parent.resolve() / file.name
        # DVC turns a backslash into a slash, and a line break cannot be written in .gitignore.
        if re.search(r"[\\\r\n]", str(path)):
            raise UserError(f"The path {str(path)!r} has a backslash or a line break. Rename it.")
        return str(path.relative_to(workspace.root) if path.is_relative_to(workspace.root) else path)
    if cohort in KNOWN:
        return PUBLIC_SOURCE
    sources = {study.source for study in params.studies.values() if study.cohort == cohort}
    if len(sources) > 1:
        raise UserError(f"The studies of cohort '{cohort}' read different files. Choose one with --from.")
    if not sources:
        cohorts = dict.fromkeys([*KNOWN, *(study.cohort for study in params.studies.values())])
        raise UserError(
            f"{unknown('cohort', cohort, cohorts)} For a table of your own, add --from FILE --target COLUMN."
        )
    return sources.pop()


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
        name = re.sub(r"[^A-Za-z0-9_-]+", "-", file.stem).strip("-_")[:50] or "external"
        taken = {other.lower() for other in (*KNOWN, schema.name, *names)}
        name = next(
            n for n in (name, *(f"{name}-{i}" for i in range(2, len(taken) + 3))) if n.lower() not in taken
        )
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


def _keep_out_of_git(workspace: Workspace, source: str, ignore_file: Path) -> None:
    def git_confirms(*arguments: str) -> bool:
        return subprocess.run(["git", *arguments], cwd=workspace.root, capture_output=True).returncode == 0

    if not git_confirms("check-ignore", "--no-index", "--", f"./{source}"):
        pattern = re.sub(r"([][*? ])", r"\\\1", source)
        with ignore_file.open("a", encoding="utf-8") as file:
            file.write(f"\n/{pattern}\n")
    if git_confirms("--literal-pathspecs", "ls-files", "--error-unmatch", "--", source):
        log.warning("Git already tracks %s. To keep it out, use `git rm --cached` on it.", source)


@contextmanager
def _undone_on_failure(*files: Path) -> Iterator[None]:
    before = {file: file.read_bytes() if file.exists() else None for file in files}
    try:
        yield
    except BaseException:
        for file, content in before.items():
            if content is None:
                file.unlink(missing_ok=True)
            elif file.read_bytes() != content:
                file.write_bytes(content)
        raise
