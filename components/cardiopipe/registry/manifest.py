"""What describes a bundle, readable without loading its model."""

import json
from pathlib import Path
from typing import Self

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array, Record, checksum

# Each format only adds fields that have defaults, so the earlier ones are read as they are.
FORMAT = 2
MANIFEST, MODEL, REFERENCE, METRICS = (
    "manifest.json",
    "model.safetensors",
    "reference.safetensors",
    "metrics.json",
)
REPORT, PARAMS = "report.html", "params.json"


class DamagedError(UserError):
    """A stored file is absent, or is not as it was written."""


class NewerError(UserError):
    """A later release wrote it."""


class Reference(Record):
    """The training rows, with the out-of-fold risk of each."""

    cohort: Cohort
    risk: Array
    # The values that gave those risks, where a network's losses or a series' windows made them differ.
    scored_values: Array | None = None


class Manifest(Record):
    format: int
    # The same for two bundles that predict alike and were scored alike.
    identity: str
    # The same for two bundles that were trained on the same rows.
    patients: str
    # Hashes of the data, the parameters and the code.
    lineage: dict[str, str]
    checksums: dict[str, str]

    @classmethod
    def verified(cls, folder: Path) -> Self:
        cure = _cure(folder)
        try:
            tree = json.loads((folder / MANIFEST).read_bytes())
            if tree["format"] > FORMAT:
                raise NewerError(
                    f"The model in {folder} has format {tree['format']}, "
                    f"and this release reads up to {FORMAT}. Upgrade cardiopipe."
                )
            manifest = cls.model_validate(tree)
            # A manifest that has lost a file's checksum is incomplete too.
            held = [name for name in (MODEL, REFERENCE, METRICS) if (folder / name).exists()]
            names = dict.fromkeys([*manifest.checksums, *held])
            altered = [name for name in names if checksum(folder / name) != manifest.checksums[name]]
        except (FileNotFoundError, IsADirectoryError, ValueError, LookupError, TypeError):
            raise DamagedError(f"The model in {folder} is incomplete. {cure}") from None
        if altered:
            raise DamagedError(f"{folder / altered[0]} does not match its checksum. {cure}")
        return manifest


def is_intact(folder: Path) -> bool:
    try:
        Manifest.verified(folder)
    except DamagedError:
        return False
    return True


def can_open(folder: Path) -> bool:
    """Unlike `is_intact`, this also passes over a version that a later release wrote."""
    try:
        return is_intact(folder)
    except NewerError:
        return False


def verified_metrics(folder: Path) -> dict[str, float]:
    Manifest.verified(folder)
    return json.loads((folder / METRICS).read_bytes())


def _cure(folder: Path) -> str:
    if folder.parent.name != "versions":
        return "Restore the folder from a backup, or delete it and train the study again."
    study = folder.parent.parent.name
    return (
        f"If it is the champion, `cardiopipe rollback {study}` returns to the one before. "
        f"Or restore the folder from a backup, or `cardiopipe run {study}` to store the model again."
    )
