"""From a patient's scans to an EF, a risk and a grade: what is scored on the hold-out, and what is served."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cardiopipe.core.imaging import ScanPreparation
from cardiopipe.core.records import Array, Record
from cardiopipe.core.scans import Scans
from cardiopipe.imaging.classifier import Classifier
from cardiopipe.imaging.dcnn import Grader
from cardiopipe.imaging.ejection import EDGES, Line, contracts, grades, outline, simpson, vagueness
from cardiopipe.imaging.features import Features
from cardiopipe.imaging.novelty import Novelty
from cardiopipe.imaging.unet import Outliner
from cardiopipe.models.blend import Blend
from cardiopipe.models.logistic import sigmoid

NO_GRADE = -1
# Two frames that do not belong together are far likelier than a living heart with an EF below this.
LEAST_EF = 5


class Ventricle(Record):
    outliner: Outliner
    # For a patient with one view, and with two.
    lines: tuple[Line, Line]
    # A frame whose outline is vaguer than this is not what the U-Nets were trained on.
    vaguest: float


@dataclass(frozen=True)
class Assessment:
    """Each array has an entry per patient. Without U-Nets, `ef` is NaN and the cavities empty."""

    risk: Array
    grade: Array
    # Of `unet` and `prcnn`, whichever is served.
    risks: dict[str, Array]
    ef: Array
    # Whether a view's two phases are one image or, to the U-Nets that are served, show no contraction.
    still: Array
    # The DCNN's, as if the EF were low.
    severity: Array
    # Patients × views × phases.
    unlike: Array
    cavities: Array

    @property
    def doubtful(self) -> Array:
        return self.unlike.any(axis=(1, 2)) | self.still


class EchoModel(Record):
    preparation: ScanPreparation
    novelty: Novelty
    # Which of the preparation's sets PRCNN reads.
    channels: int
    prcnn: Classifier
    calibration: Blend
    grader: Grader | None
    ventricle: Ventricle | None
    served: Literal["unet", "prcnn"]
    threshold: float

    def assess(self, scans: Scans, features: Features) -> Assessment:
        logits = self.prcnn.logits(features.sequences(self.channels))
        risks = {"prcnn": sigmoid(self.calibration.intercept + self.calibration.weights["prcnn"] * logits)}
        severity = np.array(
            [self.grader.grade(each) if self.grader else NO_GRADE for each in features.channels]
        )
        ef = np.full(len(scans), np.nan)
        still = (scans.present & (scans.frames[:, :, 0] == scans.frames[:, :, 1]).all(axis=(2, 3))).any(
            axis=1
        )
        cavities = np.zeros(scans.frames.shape, bool)
        blank = np.ptp(scans.frames, axis=(3, 4)) == 0
        unlike = blank | self.novelty.unlike(features.embeddings[:, :, :, 0])
        if self.ventricle:
            cavities, vague = find_cavities(self.ventricle.outliner, scans)
            if self.served == "unet":
                unlike |= vague > self.ventricle.vaguest
                still |= ~np.array(
                    [contracts(each[views]) for each, views in zip(cavities, scans.present, strict=True)]
                )
            risks["unet"] = np.empty(len(scans))
            for i, present in enumerate(scans.present):
                line = self.ventricle.lines[present.sum() - 1]
                ef[i] = line.ef(simpson(cavities[i, present]))
                risks["unet"][i] = line.risk(ef[i], self.preparation.threshold)
            still |= (ef < LEAST_EF) & (self.served == "unet")
        grade = grades(ef) if self.served == "unet" else self.cascade(risks["prcnn"], severity)
        unlike &= scans.present[:, :, None]
        return Assessment(risks[self.served], grade, risks, ef, still, severity, unlike, cavities)

    def cascade(self, risk: Array, severity: Array) -> Array:
        """The paper's grading: PRCNN tells normal from low, which it does only at the usual threshold."""
        if self.preparation.threshold != EDGES[-1]:
            return np.full(len(risk), NO_GRADE)
        return np.where(risk >= self.threshold, severity, len(EDGES))


def find_cavities(outliner: Outliner, scans: Scans) -> tuple[Array, Array]:
    """Each frame's cavity, and the vagueness of its outline."""
    cavities, vague = np.zeros(scans.frames.shape, bool), np.zeros(scans.frames.shape[:3])
    for i, present in enumerate(scans.present):
        chances = outliner.cavity(scans.frames[i, present])
        cavities[i, present], vague[i, present] = (
            [list(map(outline, view)) for view in chances],
            vagueness(chances),
        )
    return cavities, vague
