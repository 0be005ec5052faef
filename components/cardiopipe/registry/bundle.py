"""A model bundle: a folder that holds all that is needed to predict, to monitor and to compare."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.records import Array, Record
from cardiopipe.core.schema import Schema
from cardiopipe.features.derived import complete
from cardiopipe.models.blend import RiskModel
from cardiopipe.registry.manifest import (
    FORMAT,
    MANIFEST,
    METRICS,
    MODEL,
    REFERENCE,
    Manifest,
    Reference,
    checksum,
)

if TYPE_CHECKING:
    import pandas as pd

# Rows scored at a time, which bounds the memory that a large file needs.
BLOCK = 65_536


class Predictor(Record):
    about: Schema
    model: RiskModel


@dataclass(frozen=True)
class Model:
    """The one prediction path, for evaluation, the command line and Python alike."""

    folder: Path
    manifest: Manifest
    predictor: Predictor
    # Its number in the registry. A bundle that is not stored there has none.
    version: int | None = None

    @classmethod
    def open(cls, folder: Path) -> Self:
        version = int(folder.name) if folder.parent.name == "versions" and folder.name.isdecimal() else None
        return cls(folder, Manifest.verified(folder), Predictor.load(folder / MODEL), version)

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
        return Reference.load(self.folder / REFERENCE)

    def risk(self, values: Array) -> Array:
        """For rows × features. Derived features are computed here; any that `values` holds are ignored."""
        measured = values[:, : len(self.schema.measured)]
        blocks = (measured[start : start + BLOCK] for start in range(0, len(measured), BLOCK))
        return np.concatenate(
            [[], *(self.predictor.model.risk(complete(each, self.schema)) for each in blocks)]
        )

    def predict(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        """`row` (from 1), `risk` and `prediction` for each row of a table, under the table's own index."""
        import pandas as pd

        from cardiopipe.cohorts.conform import read_features

        risk = self.risk(read_features(frame, self.schema))
        prediction = (risk >= self.predictor.model.threshold).astype(int)
        columns = {"row": np.arange(1, len(risk) + 1), "risk": risk, "prediction": prediction}
        return pd.DataFrame(columns, index=frame.index)


def write_bundle(
    folder: Path, model: RiskModel, reference: Reference, metrics: dict[str, float], lineage: dict[str, str]
) -> None:
    Predictor(about=reference.cohort.about, model=model).save(folder / MODEL)
    reference.save(folder / REFERENCE)
    (folder / METRICS).write_text(json.dumps(metrics, indent=2) + "\n")
    checksums = {name: checksum(folder / name) for name in (MODEL, REFERENCE, METRICS)}
    # The metrics follow from these two, and hold a timing that differs from run to run.
    identity = hashlib.sha256((checksums[MODEL] + checksums[REFERENCE]).encode()).hexdigest()
    manifest = Manifest(format=FORMAT, identity=identity, lineage=lineage, checksums=checksums)
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n")
