"""A model bundle: a folder that holds all that is needed to predict, to monitor and to compare."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from cardiopipe.core.records import Array, Record
from cardiopipe.core.schema import Schema
from cardiopipe.features.derived import complete
from cardiopipe.models.blend import RiskModel
from cardiopipe.registry.explanation import contributions, in_words
from cardiopipe.registry.manifest import MODEL, Reference
from cardiopipe.registry.spans import Span
from cardiopipe.registry.stored import Stored, seal_bundle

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
class Model(Stored[Predictor]):
    """The one prediction path, for evaluation, the command line, the service and Python alike."""

    FILE: ClassVar[str] = MODEL
    PREDICTOR: ClassVar[type[Record]] = Predictor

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
        from cardiopipe.registry.patients import MISSING, USABLE

        # In a time series, the earlier readings of a window can make up for a gap in the last.
        usable = (patients.states == USABLE) | ((patients.states == MISSING) & ~np.isnan(patients.values))
        issued = usable.sum(axis=1) / usable.shape[1] >= self.settings.min_usable
        risk = self.risk(patients.values)
        risk[~issued] = np.nan
        prediction = np.heaviside(risk - self.predictor.model.threshold, 1)
        if not explain:
            return Scores(risk, prediction, None)
        parts = np.full(patients.values.shape, np.nan)
        parts[issued] = contributions(self.risk, patients.values[issued], self.reader.spans.typical)
        return Scores(risk, prediction, parts)

    def _read(self, frame: "pd.DataFrame") -> "Patients":
        """In a time series, each row stands for the window that ends at it."""
        from cardiopipe.cohorts.series import recent_values

        patients = self.reader.table(frame)
        return patients._replace(values=recent_values(frame, patients.values, self.schema))

    def predict(self, frame: "pd.DataFrame", *, explain: bool = False) -> "pd.DataFrame":
        """One row for each row of a table, under the table's own index.

        The columns are `row` (from 1), `risk`, `prediction`, the table's identifier, the fields that were
        `missing`, `unknown` and `implausible`, and `explanation` if it is asked for.
        """
        import pandas as pd

        from cardiopipe.registry.patients import identifiers

        patients = self._read(frame)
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

        parts = self.score(self._read(frame), explain=True).parts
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
    predictor = Predictor(about=cohort.about, model=model, spans=spans)
    seal_bundle(folder, {MODEL: predictor}, reference, metrics, lineage)
