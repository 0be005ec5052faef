"""A model as one file that holds no patients: a zip archive of a bundle without its rows or its report."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from zipfile import ZIP_STORED, BadZipFile, ZipFile

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError

from cardiopipe.cohorts.cells import PLAIN_NUMBER, TRUTH, token
from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array, Record
from cardiopipe.core.release import PredictSettings
from cardiopipe.core.schema import Column
from cardiopipe.registry.manifest import FORMAT, MANIFEST, METRICS, MODEL, DamagedError, checksum
from cardiopipe.registry.opening import open_bundle
from cardiopipe.registry.stored import SCAN_MODEL, Stored

if TYPE_CHECKING:
    from cardiopipe.registry.bundle import Model
    from cardiopipe.registry.scan_bundle import ScanModel

ORIGIN = "origin.json"


class Origin(Record):
    version: int | None
    settings: PredictSettings


def export_model(model: Stored, file: Path) -> list[str]:
    """Returns the features that lost a level, because it was a word of one patient's alone."""
    schema, members = model.schema, (MANIFEST, model.FILE, METRICS, ORIGIN)
    features = tuple(map(_without_lone_words, schema.features, model.reference.values.T))
    predictor = model.predictor.model_copy(update={"about": schema.model_copy(update={"features": features})})
    with TemporaryDirectory(dir=file.parent) as name:
        folder = Path(name)
        predictor.save(folder / model.FILE)
        (folder / METRICS).write_bytes((model.folder / METRICS).read_bytes())
        (folder / ORIGIN).write_text(Origin(version=model.version, settings=model.settings).model_dump_json())
        checksums = {member: checksum(folder / member) for member in members if member != MANIFEST}
        manifest = model.manifest.model_copy(update={"format": FORMAT, "checksums": checksums})
        (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2))
        with ZipFile(folder / "archive", "w") as archive:
            for member in members:
                archive.write(folder / member, member)
        (folder / "archive").replace(file)
    return [new.name for new, old in zip(features, schema.features, strict=True) if new != old]


def open_export(file: Path) -> "Model | ScanModel":
    if not file.is_file():
        raise UserError(f"There is no study or model file {file}. Check its name and folder.")
    try:
        with ZipFile(file) as archive, TemporaryDirectory() as name:
            predictor = SCAN_MODEL if SCAN_MODEL in archive.namelist() else MODEL
            for member in map(archive.getinfo, (MANIFEST, predictor, METRICS, ORIGIN)):
                # Nothing is compressed, so no member can unpack to more than the file's own size.
                if member.compress_type != ZIP_STORED:
                    raise BadZipFile
                archive.extract(member, name)
            model = open_bundle(Path(name))
            origin = Origin.model_validate_json(archive.read(ORIGIN))
    except (BadZipFile, KeyError, EOFError, DamagedError, ValidationError, SafetensorError):
        raise UserError(
            f"{file} is not a model from `cardiopipe export`, or it is damaged. Export or copy it again."
        ) from None
    return replace(model, folder=file, version=origin.version, settings=origin.settings)


def _without_lone_words(column: Column, cells: Array) -> Column:
    """A word that one patient has, such as a rare diagnosis, could name them. Codes and yes/no could not."""
    if column.kind != "category":
        return column
    counts = np.bincount(cells[~np.isnan(cells)].astype(int), minlength=len(column.levels))
    levels = tuple(
        level if count != 1 or token(level) in TRUTH or PLAIN_NUMBER.fullmatch(level) else f"(private {i})"
        for i, (level, count) in enumerate(zip(column.levels, counts, strict=True), 1)
    )
    return column.model_copy(update={"levels": levels})
