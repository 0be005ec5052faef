"""A model bundle: a folder that holds all that is needed to predict, to monitor and to compare."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array, Record
from cardiopipe.core.release import PredictSettings
from cardiopipe.core.schema import Schema
from cardiopipe.features.derived import complete
from cardiopipe.models.blend import RiskModel
from cardiopipe.registry.explanation import contributions, in_words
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
from cardiopipe.registry.spans import Span

if TYPE_CHECKING:
    import pandas as pd

    from cardiopipe.registry.patients import PatientReader, Patients

# Rows scored at a time, which bounds the memory that a large file needs.
BLOCK = 65_536


class Predictor(Record):
    about: Schema
    model: RiskModel
    # One for each measured feature.
    spans: tuple[Span, ...]


class Scores(NamedTuple):
    """NaN where the risk is withheld."""

    risk: Array
    prediction: Array
    # Rows × measured features, if they were asked for.
    parts: Array | None


@dataclass(frozen=True)
class Model:
    """The one prediction path, for evaluation, the command line, the service and Python alike."""

    # The bundle, or the file of an exported model.
    folder: Path
    manifest: Manifest
    predictor: Predictor
    # Its number in the registry. A bundle that is not stored there has none.
    version: int | None
    settings: PredictSettings

    @classmethod
    def open(cls, folder: Path, settings: PredictSettings | None = None) -> Self:
        version = int(folder.name) if folder.parent.name == "versions" and folder.name.isdecimal() else None
        manifest = Manifest.verified(folder)
        return cls(folder, manifest, Predictor.load(folder / MODEL), version, settings or PredictSettings())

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

    @cached_property
    def reader(self) -> "PatientReader":
        from cardiopipe.registry.patients import PatientReader

        return PatientReader(self.schema, self.predictor.spans)

    def risk(self, values: Array) -> Array:
        """For rows × features. Derived features are computed here; any that `values` holds are ignored."""
        measured = values[:, : len(self.predictor.spans)]
        risk = np.empty(len(measured))
        for start in range(0, len(measured), BLOCK):
            block = complete(measured[start : start + BLOCK], self.schema)
            risk[start : start + BLOCK] = self.predictor.model.risk(block)
        return risk

    def score(self, patients: "Patients", *, explain: bool = False) -> Scores:
        issued = (patients.states == 0).sum(axis=1) / patients.states.shape[1] >= self.settings.min_usable
        risk = self.risk(patients.values)
        risk[~issued] = np.nan
        prediction = np.heaviside(risk - self.predictor.model.threshold, 1)
        if not explain:
            return Scores(risk, prediction, None)
        parts = np.full(patients.values.shape, np.nan)
        parts[issued] = contributions(self.risk, patients.values[issued], self.reader.spans.typical)
        return Scores(risk, prediction, parts)

    def predict(self, frame: "pd.DataFrame", *, explain: bool = False) -> "pd.DataFrame":
        """One row for each row of a table, under the table's own index.

        The columns are `row` (from 1), `risk`, `prediction`, the table's identifier, the fields that were
        `missing`, `unknown` and `implausible`, and `explanation` if it is asked for.
        """
        import pandas as pd

        from cardiopipe.registry.patients import identifiers

        patients = self.reader.table(frame)
        risk, prediction, parts = self.score(patients, explain=explain)
        columns = {"row": np.arange(1, len(risk) + 1), "risk": risk}
        scored = pd.DataFrame(columns | {"prediction": pd.array(prediction, "Int64")}, index=frame.index)
        for fault, fields in self.reader.listed(patients.states).items():
            scored[fault] = fields
        if parts is not None:
            scored["explanation"] = [
                in_words(self.reader.names, *row) for row in zip(parts, patients.values, strict=True)
            ]
        labels = [label for label in frame.columns if isinstance(label, str)]
        for name, label in reversed(identifiers(self.schema, labels).items()):
            # A gap turns whole numbers into floats, and patient 7 is not patient 7.0.
            cells = frame[label].convert_dtypes() if frame[label].dtype.kind == "f" else frame[label]
            scored.insert(3, f"{name} (input)" if name in scored else name, cells.array)
        return scored

    def explain(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        """Every feature's part in each risk. A row's parts add up to its risk less `typical_risk`."""
        import pandas as pd

        parts = self.score(self.reader.table(frame), explain=True).parts
        return pd.DataFrame(parts, index=frame.index, columns=self.reader.names)

    @property
    def typical_risk(self) -> float:
        """That of a patient with each number's median and each category's commonest level."""
        return float(self.risk(self.reader.spans.typical[None])[0])


def write_bundle(
    folder: Path, model: RiskModel, reference: Reference, metrics: dict[str, float], lineage: dict[str, str]
) -> None:
    cohort = reference.cohort
    spans = tuple(map(Span.of, cohort.about.measured, cohort.values.T))
    Predictor(about=cohort.about, model=model, spans=spans).save(folder / MODEL)
    reference.save(folder / REFERENCE)
    (folder / METRICS).write_text(json.dumps(metrics, indent=2) + "\n")
    checksums = {name: checksum(folder / name) for name in (MODEL, REFERENCE, METRICS)}
    # The metrics follow from these two, and hold a timing that differs from run to run.
    identity = hashlib.sha256((checksums[MODEL] + checksums[REFERENCE]).encode()).hexdigest()
    patients = hashlib.sha256(cohort.values[:, : len(spans)].tobytes() + cohort.labels.tobytes()).hexdigest()
    manifest = Manifest(
        format=FORMAT, identity=identity, patients=patients, lineage=lineage, checksums=checksums
    )
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n")
