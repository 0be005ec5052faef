"""The bundle of a study of scans, and its one prediction path."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

import numpy as np
import pandas as pd

from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array, Record
from cardiopipe.core.scans import PHASES, VIEWS, Scans
from cardiopipe.core.schema import Schema
from cardiopipe.imaging.backbone import Backbone
from cardiopipe.imaging.ejection import GRADES, outline
from cardiopipe.imaging.exams import Clip, blank_scans, fill, phases_of, plain_areas, read_views, smoothed
from cardiopipe.imaging.features import Features, features_of
from cardiopipe.imaging.manifest import Exam, read_manifest
from cardiopipe.imaging.masks import MaskFolder
from cardiopipe.imaging.model import NO_GRADE, Assessment, EchoModel
from cardiopipe.imaging.summary import summarise
from cardiopipe.registry.stored import SCAN_MODEL, Stored

COLUMNS = ("patient", "ef", "risk", "grade", "views", "note")
FRAMES_AT_ONCE = 16
log = logging.getLogger(__name__)


class ScanPredictor(Record):
    about: Schema
    backbone: Backbone
    model: EchoModel


@dataclass(frozen=True)
class Reading:
    """One patient of a manifest. The last three are None if no view could be read."""

    exam: Exam
    notes: list[str]
    scans: Scans | None = None
    features: Features | None = None
    found: Assessment | None = None


@dataclass(frozen=True)
class ScanModel(Stored[ScanPredictor]):
    FILE: ClassVar[str] = SCAN_MODEL
    PREDICTOR: ClassVar[type[Record]] = ScanPredictor

    def assess(self, scans: Scans) -> tuple[Features, Assessment]:
        features = features_of(scans, self.predictor.backbone, self.predictor.model.preparation)
        return features, self.predictor.model.assess(scans, features)

    def predict(
        self, manifest: Path | str | pd.DataFrame, *, masks: Path | str | None = None
    ) -> pd.DataFrame:
        """A row for each patient: `patient`, `ef`, `risk`, `grade`, the `views` used, and a `note`.

        A DataFrame's paths start at the current folder. `masks` is a folder for the cavity's outlines.
        """
        if masks is not None and not self.predictor.model.ventricle:
            raise UserError("This model was trained without masks, so it draws none. Leave out --masks.")
        rows = []
        for reading in self.read(manifest, masks):
            row = {"patient": reading.exam.patient, "note": " ".join(reading.notes)}
            if reading.scans and (found := reading.found):
                row["views"] = "+".join(np.array(VIEWS)[reading.scans.present[0]])
                if not found.doubtful[0]:
                    grade = None if found.grade[0] == NO_GRADE else GRADES[found.grade[0]]
                    # An EF from U-Nets that lost to PRCNN could contradict its risk and grade.
                    ef = found.ef[0] if self.predictor.model.served == "unet" else np.nan
                    row |= {"ef": ef, "risk": found.risk[0], "grade": grade}  # type: ignore[dict-item]
            rows.append(row)
        return pd.DataFrame(rows, columns=COLUMNS)

    def batch(self, manifest: Path) -> tuple[Array, Array, Array]:
        """What drift is judged on: each readable patient's features, group and risk."""
        values, groups, risks = [], [], []
        for each in self.read(manifest):
            if each.scans and each.features and each.found:
                values.append(summarise(each.scans, each.features)[0])
                groups.append(each.scans.groups[0])
                risks.append(each.found.risk[0])
            else:
                log.warning("%s", " ".join(each.notes))
        return np.reshape(values, (-1, len(self.schema.features))), np.array(groups), np.array(risks)

    def read(self, manifest: Path | str | pd.DataFrame, masks: Path | str | None = None) -> Iterator[Reading]:
        if isinstance(manifest, pd.DataFrame):
            with TemporaryDirectory() as scratch:
                name = Path(scratch) / "the table"
                manifest.to_csv(name, index=False)
                exams = read_manifest(name, training=False, start=Path.cwd())
        else:
            exams = read_manifest(name := Path(manifest), training=False)
        images = (entry.image for exam in exams for entry in exam.entries)
        folder = None if masks is None else MaskFolder(Path(masks), images)
        for exam in exams:
            yield self._read_exam(exam, name, folder)

    def _read_exam(self, exam: Exam, manifest: Path, folder: MaskFolder | None) -> Reading:
        views, notes = read_views(exam, manifest)
        if not views:
            return Reading(exam, notes)
        ventricle, scans = self.predictor.model.ventricle, blank_scans([exam])
        # By line: each frame's cavity.
        cavities: dict[int, Array] = {}

        def areas(clip: Clip) -> Array:
            if not ventricle:
                return plain_areas(clip)
            parts = np.array_split(clip.frames[:, None], -(-len(clip.frames) // FRAMES_AT_ONCE))
            chances = np.concatenate([ventricle.outliner.cavity(part, quick=True) for part in parts])[:, 0]
            cavities[clip.entry.line] = np.array(list(map(outline, chances)))
            return smoothed(cavities[clip.entry.line].sum(axis=(1, 2)))

        phases = {view: phases_of(clips, areas) for view, clips in views.items()}
        for view, pair in phases.items():
            fill(scans, 0, view, pair)
        features, found = self.assess(scans)

        for view, phase in np.ndindex(len(VIEWS), len(PHASES)):
            if view in phases:
                clip, frame = phases[view][phase]
                cavities.setdefault(clip.entry.line, np.zeros(clip.frames.shape, bool))[frame] = (
                    found.cavities[0, view, phase]
                )
                if found.unlike[0, view, phase]:
                    notes.append(
                        f"Line {clip.entry.line} of {manifest.name}: the image is unlike the training scans."
                    )
        if found.still[0]:
            notes.append(
                "No ventricle was found that shrinks from ED to ES. Check the images and their phases."
            )
        if len(views) < len(VIEWS):
            notes.append("One view only.")
        for clip in (clip for clips in views.values() for clip in clips):
            if folder:
                folder.write(clip.entry.image, clip.sector.restore(cavities[clip.entry.line]) > 0.5)
        return Reading(exam, list(dict.fromkeys(notes)), scans, features, found)
