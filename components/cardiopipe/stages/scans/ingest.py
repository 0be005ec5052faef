"""Reads the study's manifest and its external ones, with their images."""

import logging
import shutil
from pathlib import Path

from cardiopipe.core.errors import UserError
from cardiopipe.core.scans import PHANTOM, Scans, ScanSets
from cardiopipe.imaging.cohort import files_of, read_scans
from cardiopipe.imaging.manifest import read_manifest
from cardiopipe.imaging.phantom import phantom_scans
from cardiopipe.stages.context import Context

log = logging.getLogger(__name__)


def run(context: Context) -> None:
    workspace, study = context.workspace, context.study
    links = workspace.scan_links(context.name)
    shutil.rmtree(links, ignore_errors=True)
    links.mkdir(parents=True)
    own = phantom_scans() if study.cohort == PHANTOM else _read(workspace.root / study.source, links)
    external = {
        name: _read(workspace.external(context.name) / f"{name}.csv", links) for name in study.external
    }
    context.write(ScanSets(own=own, external=external))
    log.info("Read the scans of %s patients.", f"{len(own):,}")


def _read(manifest: Path, links: Path) -> Scans:
    if not manifest.is_file():
        raise UserError(
            f"There is no manifest {manifest}. Put it there, or correct the study in params.yaml."
        )
    exams = read_manifest(manifest, training=True)
    files = files_of(exams)

    def stamps() -> list[tuple[int, int]]:
        return [(file.stat().st_mtime_ns, file.stat().st_size) for _, file in files if file.is_file()]

    before, scans = stamps(), read_scans(exams, manifest)
    for number, (line, file) in enumerate(files, len(list(links.iterdir()))):
        (links / f"{manifest.stem[:60]}-line-{line}-{number}").symlink_to(file.resolve())
    # DVC hashes the images afterwards, and would take these frames for those of the new files.
    if stamps() != before:
        raise UserError(f"The images of {manifest.name} changed while ingest was running. Run it again.")
    return scans
