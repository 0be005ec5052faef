"""What the bundles of tables and of scans have in common."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array, Record
from cardiopipe.core.release import PredictSettings
from cardiopipe.core.schema import Schema
from cardiopipe.registry.manifest import FORMAT, MANIFEST, METRICS, REFERENCE, Manifest, Reference, checksum

# The second holds the frames of the hold-out, on which the gate scores a champion that has not seen them.
SCAN_MODEL, HELD_OUT_SCANS = "scan-model.safetensors", "held-out.safetensors"

P = TypeVar("P", bound=Any)


@dataclass(frozen=True)
class Stored(Generic[P]):
    FILE: ClassVar[str]
    PREDICTOR: ClassVar[type[Record]]

    # The bundle, or the file of an exported model.
    folder: Path
    manifest: Manifest
    predictor: P
    # Its number in the registry. A bundle that is not stored there has none.
    version: int | None
    settings: PredictSettings

    @classmethod
    def open(
        cls, folder: Path, settings: PredictSettings | None = None, manifest: Manifest | None = None
    ) -> Self:
        version = int(folder.name) if folder.parent.name == "versions" and folder.name.isdecimal() else None
        manifest = manifest or Manifest.verified(folder)
        predictor: Any = cls.PREDICTOR.load(folder / cls.FILE)
        return cls(folder, manifest, predictor, version, settings or PredictSettings())

    @property
    def schema(self) -> Schema:
        return self.predictor.about

    @property
    def reference(self) -> Cohort:
        return self._reference.cohort

    @property
    def reference_risk(self) -> Array:
        return self._reference.risk

    @cached_property
    def _reference(self) -> Reference:
        if REFERENCE not in self.manifest.checksums:
            raise UserError(f"{self.folder.name} holds no training rows. Use the study in its workspace.")
        return Reference.load(self.folder / REFERENCE)


def seal_bundle(
    folder: Path,
    parts: dict[str, Record],
    reference: Reference,
    metrics: dict[str, float],
    lineage: dict[str, str],
) -> None:
    """`parts` holds the predictor, and whatever else the bundle needs, by the names of their files."""
    parts, cohort = parts | {REFERENCE: reference}, reference.cohort
    for name, part in parts.items():
        part.save(folder / name)
    (folder / METRICS).write_text(json.dumps(metrics, indent=2) + "\n")
    checksums = {name: checksum(folder / name) for name in (*parts, METRICS)}
    # The metrics follow from the rest, and hold a timing that differs from run to run.
    identity = hashlib.sha256("".join(checksums[name] for name in parts).encode()).hexdigest()
    measured = cohort.values[:, : len(cohort.about.measured)]
    patients = hashlib.sha256(measured.tobytes() + cohort.labels.tobytes()).hexdigest()
    manifest = Manifest(
        format=FORMAT, identity=identity, patients=patients, lineage=lineage, checksums=checksums
    )
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n")
