"""`cardiopipe add` for a manifest of scans."""

import csv
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cardiopipe.checks.proposal import Roles
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.core.errors import UserError
from cardiopipe.core.extras import needing_imaging
from cardiopipe.core.params import PUBLIC_SOURCE, Params, load_params
from cardiopipe.core.scans import PHANTOM, PHANTOM_TITLE, PHASES, VIEWS, Scans
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.entries import (
    check_names,
    external_name,
    insert_study,
    keep_out_of_git,
    source_of,
    undone_on_failure,
)
from cardiopipe_flows.folders import turn

if TYPE_CHECKING:
    from cardiopipe.imaging.manifest import Exam

log = logging.getLogger("cardiopipe.add")


def reads_scans(workspace: Workspace, cohort: str, recipe: str) -> bool:
    """Whether the recipe does. One that reads tables refuses the phantom."""
    recipes = load_params(workspace.params).recipes
    if recipe in recipes and recipes[recipe].prepare.scans:
        return True
    if cohort == PHANTOM and recipe in recipes and not workspace.schema(cohort).exists():
        raise UserError(f"'{PHANTOM}' is a cohort of scans, and '{recipe}' reads tables. Add --recipe echo.")
    return False


def add_scan_study(
    workspace: Workspace,
    name: str,
    cohort: str,
    file: Path | None,
    roles: Roles,
    recipe: str,
    external: Sequence[Path] = (),
) -> None:
    with turn(workspace, "params"), needing_imaging():
        params = load_params(workspace.params)
        check_names(params, name, cohort, recipe)
        if roles.given:
            raise UserError(f"A manifest's columns have fixed names. Leave out {roles.given}.")
        if cohort in KNOWN or (cohort == PHANTOM and file):
            raise UserError(
                f"'{cohort}' is a known cohort, and '{recipe}' needs '{PHANTOM}' alone or a manifest. "
                "Give the manifest with --from, and another name with --cohort."
            )
        source = PUBLIC_SOURCE if cohort == PHANTOM else source_of(workspace, params, cohort, file)
        copies: dict[Path, Path] = {}
        for other in dict.fromkeys(external):
            stem = external_name(other, (cohort, *(copy.stem for copy in copies)))
            copies[workspace.external(name) / f"{stem}.csv"] = other
        with undone_on_failure(workspace.root / ".gitignore", *copies):
            if cohort == PHANTOM:
                log.info("%s.", PHANTOM_TITLE)
            else:
                _check_own(workspace, workspace.root / source, params, recipe)
            for copy, other in copies.items():
                _copy_external(workspace, other, copy)
            insert_study(
                workspace,
                name,
                cohort=cohort,
                recipe=recipe,
                source=source,
                external=[c.stem for c in copies],
            )


def _read(workspace: Workspace, manifest: Path) -> tuple[list["Exam"], Scans]:
    """Also keeps the manifest and its images out of Git, where they are in the workspace."""
    from cardiopipe.imaging.cohort import files_of, read_scans
    from cardiopipe.imaging.manifest import read_manifest

    exams = read_manifest(manifest, training=True)
    scans = read_scans(exams, manifest)
    files = {file.parent.resolve() / file.name for file in (manifest, *(file for _, file in files_of(exams)))}
    inside = [file.relative_to(workspace.root) for file in files if file.is_relative_to(workspace.root)]
    # A folder of images is ignored whole, since more will come. The workspace's own folders are not.
    depths = [2 if path.parts[0] == "data" else 1 for path in inside]
    for path in sorted({Path(*path.parts[:depth]) for path, depth in zip(inside, depths, strict=True)}):
        keep_out_of_git(workspace, str(path))
    return exams, scans


def _check_own(workspace: Workspace, manifest: Path, params: Params, recipe: str) -> None:
    from cardiopipe.imaging.plan import deal_parts

    settings, (_, scans) = params.recipes[recipe].prepare.scans, _read(workspace, manifest)
    assert settings
    known = ~np.isnan(scans.ef)
    low = scans.ef[known] < settings.threshold
    deal_parts(manifest.name, low, scans.groups[known], params.split, params.seed)
    log.info(
        "%s patients: %s with an EF, %s of them below %g; %s with masks; %s with one view.",
        *(f"{count:,}" for count in (len(scans), known.sum(), low.sum())),
        settings.threshold,
        *(f"{count:,}" for count in (scans.outlined.any(axis=1).sum(), (~scans.present.all(axis=1)).sum())),
    )


def _copy_external(workspace: Workspace, manifest: Path, copy: Path) -> None:
    """With absolute paths, since it no longer lies beside its images."""
    if copy.exists():
        raise UserError(f"{copy} exists. Remove it, or rename {manifest.name}.")
    rows = [
        (
            exam.patient,
            VIEWS[entry.view],
            None if entry.phase is None else PHASES[entry.phase],
            entry.image,
            entry.mask,
            None if np.isnan(exam.ef) else exam.ef,
            exam.group,
        )
        for exam in _read(workspace, manifest)[0]
        for entry in exam.entries
    ]
    copy.parent.mkdir(parents=True, exist_ok=True)
    with copy.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("patient", "view", "phase", "image", "mask", "ef", "group"), *rows])
