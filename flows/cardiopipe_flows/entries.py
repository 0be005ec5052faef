"""A new study's entry in `params.yaml`: its names, its source, and the safe edit."""

import logging
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cardiopipe.cohorts.known import KNOWN
from cardiopipe.core.errors import UserError, unknown
from cardiopipe.core.params import PUBLIC_SOURCE, Params, checked_name, load_params
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.editing import edited
from cardiopipe_flows.folders import state_folder

log = logging.getLogger("cardiopipe.add")


def insert_study(workspace: Workspace, name: str, **entry: Any) -> None:
    """Hold the `params` turn."""

    def insert(tree: Any) -> None:
        # At the end, it would come after the comments that close the section.
        tree["studies"].insert(0, name, entry)

    draft = state_folder(workspace, "drafts") / "params.yaml"
    draft.write_text(edited(workspace.params.read_text(encoding="utf-8"), insert), encoding="utf-8")
    load_params(draft)
    shutil.copymode(workspace.params, draft)
    draft.replace(workspace.params)


def check_names(params: Params, name: str, cohort: str, recipe: str) -> None:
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


def source_of(workspace: Workspace, params: Params, cohort: str, file: Path | None) -> str:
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


def external_name(file: Path, others: Iterable[str]) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", file.stem).strip("-_")[:50] or "external"
    taken = {other.lower() for other in (*KNOWN, *others)}
    return next(
        n for n in (name, *(f"{name}-{i}" for i in range(2, len(taken) + 3))) if n.lower() not in taken
    )


def keep_out_of_git(workspace: Workspace, source: str) -> None:
    def git_confirms(*arguments: str) -> bool:
        return subprocess.run(["git", *arguments], cwd=workspace.root, capture_output=True).returncode == 0

    if not git_confirms("check-ignore", "--no-index", "--", f"./{source}"):
        pattern = re.sub(r"([][*? ])", r"\\\1", source)
        with (workspace.root / ".gitignore").open("a", encoding="utf-8") as file:
            file.write(f"\n/{pattern}\n")
    if git_confirms("--literal-pathspecs", "ls-files", "--error-unmatch", "--", source):
        log.warning("Git already tracks %s. To keep it out, use `git rm --cached` on it.", source)


@contextmanager
def undone_on_failure(*files: Path) -> Iterator[None]:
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
