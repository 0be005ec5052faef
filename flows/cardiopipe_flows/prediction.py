"""Scores a file of patients, for the `predict` command and the batch deployment."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, cast

from cardiopipe import load_model
from cardiopipe.core.errors import UserError
from cardiopipe.core.workspace import Workspace
from cardiopipe.registry.champion import is_export
from cardiopipe.registry.stored import SCAN_MODEL
from cardiopipe_flows.output import KEPT, check_output, write_csv

if TYPE_CHECKING:
    from pandas import DataFrame

    from cardiopipe.registry.bundle import Model
    from cardiopipe.registry.scan_bundle import ScanModel

log = logging.getLogger("cardiopipe.predict")


def predict_file(
    study: str,
    file: Path,
    out: Path | None,
    *,
    workspace: Workspace | None = None,
    explain: bool = False,
    masks: Path | None = None,
) -> "DataFrame":
    """Writes the scores as CSV, to standard output if `out` is None, and returns them.

    `study` may be an exported model's file, which needs no workspace and keeps no log.
    """
    from cardiopipe.checks.simulated import simulation_warning
    from cardiopipe.cohorts.reading import read_table

    with suppress(UserError):
        workspace = workspace or Workspace.find()
    root = workspace.root if workspace else None
    if masks:
        _make_mask_folder(masks, workspace)
    check_output(out, workspace, [file, Path(study)])
    model = load_model(study, root)
    if model.schema.simulated:
        log.warning("%s", simulation_warning(model.schema))
    if model.FILE == SCAN_MODEL:
        return _predict_scans(cast("ScanModel", model), file, out, explain, masks)
    if masks:
        raise UserError(f"'{study}' reads tables, and has no masks to write. Leave out --masks.")
    model = cast("Model", model)
    scored = model.predict(read_table(file, model.schema), explain=explain)
    if workspace and not is_export(study, root):
        _record(scored, model, workspace, study)
    write_csv(scored, out)
    _warn(scored, model)
    return scored


def _make_mask_folder(masks: Path, workspace: Workspace | None) -> None:
    kept = [workspace.root / name for name in KEPT] if workspace else []
    if masks.is_file() or any(masks.resolve().is_relative_to(path.resolve()) for path in kept):
        raise UserError(f"{masks} is a file, or one of the workspace's own folders. Give --masks another.")
    masks.mkdir(parents=True, exist_ok=True)


def _predict_scans(
    model: "ScanModel", file: Path, out: Path | None, explain: bool, masks: Path | None
) -> "DataFrame":
    from cardiopipe.imaging.cohort import files_of
    from cardiopipe.imaging.manifest import read_manifest

    if explain:
        raise UserError("--explain is for tables. For scans, --masks DIR shows what the EF was measured on.")
    if out and out.exists():
        check_output(out, None, [image for _, image in files_of(read_manifest(file, training=False))])
    scored = model.predict(file, masks=masks)
    write_csv(scored, out)
    for note in scored["note"][scored["note"].str.startswith("Line")]:
        log.warning("%s", note)
    if withheld := scored["risk"].isna().sum():
        log.warning(
            "%s of %s patients get no risk. The note column says why.", f"{withheld:,}", f"{len(scored):,}"
        )
    return scored


def _record(scored: "DataFrame", model: "Model", workspace: Workspace, study: str) -> None:
    from cardiopipe.registry.issued import record_issued

    name = model.schema.id
    if not (name and model.version):
        return
    column = scored.columns[3]
    if column in (name, f"{name} (input)"):
        record_issued(workspace, study, scored[column], model.version, scored["risk"])
    else:
        log.warning("The table has no column '%s', so outcomes cannot be joined to these risks later.", name)


def _warn(scored: "DataFrame", model: "Model") -> None:
    rows = f"{len(scored):,}"
    if flagged := ((scored["unknown"] != "") | (scored["implausible"] != "")).sum():
        log.warning(
            "%s of %s rows have unknown or implausible fields, which are listed.", f"{flagged:,}", rows
        )
    if withheld := scored["risk"].isna().sum():
        share = f"{model.settings.min_usable:.0%}"
        log.warning(
            "%s of %s rows get no risk: under %s of their fields are usable.", f"{withheld:,}", rows, share
        )
