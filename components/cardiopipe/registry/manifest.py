"""What describes a bundle, readable without loading its model."""

import hashlib
import json
from pathlib import Path
from typing import Self

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array, Record

FORMAT = 1
MANIFEST, MODEL, REFERENCE, METRICS = (
    "manifest.json",
    "model.safetensors",
    "reference.safetensors",
    "metrics.json",
)
REPORT, PARAMS = "report.html", "params.json"


class DamagedError(UserError):
    """A stored file is absent, or is not as it was written."""


class Reference(Record):
    """The training rows, with the out-of-fold risk of each."""

    cohort: Cohort
    risk: Array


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
        cure = "Restore the folder from a backup, or delete it and train the study again."
        try:
            tree = json.loads((folder / MANIFEST).read_bytes())
            if tree["format"] > FORMAT:
                raise UserError(
                    f"The model in {folder} has format {tree['format']}, "
                    f"and this release reads up to {FORMAT}. Upgrade cardiopipe."
                )
            manifest = cls.model_validate(tree)
            altered = [
                name for name, expected in manifest.checksums.items() if checksum(folder / name) != expected
            ]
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


def checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
