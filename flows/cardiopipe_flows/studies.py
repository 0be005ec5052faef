"""`cardiopipe add`: a new study in `params.yaml`."""

import logging
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from cardiopipe.cohorts.inference import infer_schema, load_schema, save_schema
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.cohorts.reading import read_table
from cardiopipe.core.errors import UserError, unknown
from cardiopipe.core.params import PUBLIC_SOURCE, Params, checked_name, load_params
from cardiopipe.core.schema import Schema
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.editing import edited
from cardiopipe_flows.folders import state_folder, turn

log = logging.getLogger("cardiopipe.add")


@dataclass(frozen=True)
class Roles:
    """What the user says about the columns of their file."""

    target: str | None = None
    positive: str | None = None
    drop: tuple[str, ...] = ()
    id: str | None = None
    group: str | None = None

    @property
    def given(self) -> str:
        return ", ".join(f"--{name}" for name, value in asdict(self).items() if value not in (None, ()))


def add_study(
    workspace: Workspace, name: str, cohort: str, file: Path | None, roles: Roles, recipe: str
) -> Schema | None:
    """Add the study, and return the schema of its cohort if that is the user's own."""
    with turn(workspace, "params"):
        params = load_params(workspace.params)
        _check_names(params, name, cohort, recipe)
        source = _source(workspace, params, cohort, file)
        schema = _schema(workspace, cohort, file, roles)
        schema_file, ignore_file = workspace.schema(cohort), workspace.root / ".gitignore"
        entry = {"cohort": cohort, "recipe": recipe, "source": source, "external": []}

        def insert(tree: Any) -> None:
            # At the end, it would come after the comments that close the section.
            tree["studies"].insert(0, name, entry)

        with _undone_on_failure(schema_file, ignore_file):
            if schema and not schema_file.exists():
                save_schema(schema, schema_file)
            if file and not Path(source).is_absolute():
                _keep_out_of_git(workspace, source, ignore_file)
            draft = state_folder(workspace, "drafts") / "params.yaml"
            draft.write_text(edited(workspace.params.read_text(encoding="utf-8"), insert), encoding="utf-8")
            load_params(draft)
            shutil.copymode(workspace.params, draft)
            draft.replace(workspace.params)
    return schema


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


def _schema(workspace: Workspace, cohort: str, file: Path | None, roles: Roles) -> Schema | None:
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
        if file:
            read_table(file, saved)
        return saved
    if not file:
        raise UserError(f"Cohort '{cohort}' already has a schema. Leave out {roles.given}, or edit {path}.")
    schema = infer_schema(read_table(file), name=cohort, **asdict(roles))
    if path.exists() and load_schema(path) != schema:
        raise UserError(
            f"{path} already describes cohort '{cohort}' differently. Leave out {roles.given} to use it, "
            "or give this table another name with --cohort."
        )
    return schema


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
