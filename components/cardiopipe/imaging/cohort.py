"""A manifest's patients, for training."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array
from cardiopipe.core.scans import PHASES, SIDE, Scans, hash_frames
from cardiopipe.imaging.exams import blank_scans, fill, phases_of, plain_areas, read_views
from cardiopipe.imaging.manifest import Exam

# A study holds every frame in memory: about 2 MB a patient at its peak.
MOST_PATIENTS = 12_000
PROBLEMS_SHOWN = 10


def read_scans(exams: list[Exam], manifest: Path) -> Scans:
    """Any problem stops it, or a model would be trained on fewer patients than its user thinks."""
    if len(exams) > MOST_PATIENTS:
        raise UserError(
            f"{manifest.name} has {len(exams):,} patients, and a study takes up to {MOST_PATIENTS:,}."
        )
    exams = sorted(exams, key=lambda exam: exam.patient)
    scans, problems = blank_scans(exams), []
    for patient, exam in enumerate(exams):
        views, found = read_views(exam, manifest)
        problems += found
        for view, clips in views.items():
            phases = phases_of(clips, plain_areas)
            fill(scans, patient, view, phases)
            problems += [
                f"Line {clip.entry.line} of {manifest.name}: {clip.entry.image.name} is blank. Replace it."
                for clip, frame in phases
                if not clip.frames[frame].any()
            ]
            (clip, _), (first, second) = phases[1], scans.frames[patient, view]
            if first.any() and np.array_equal(first, second):
                problems.append(
                    f"Line {clip.entry.line} of {manifest.name}: its ES frame is the ED frame. Give two."
                )
    if problems := list(dict.fromkeys(problems)):
        more = [f"There are {len(problems) - PROBLEMS_SHOWN:,} more."] * (len(problems) > PROBLEMS_SHOWN)
        raise UserError("\n".join(problems[:PROBLEMS_SHOWN] + more))
    return scans.model_copy(update={"groups": _linked(scans)})


def files_of(exams: Iterable[Exam]) -> list[tuple[int, Path]]:
    """Each image and mask, with its line."""
    entries = [entry for exam in exams for entry in exam.entries]
    return [(entry.line, file) for entry in entries for file in (entry.image, entry.mask) if file]


def frame_hashes(scans: Scans) -> tuple[Array, Array]:
    """Two hashes for each frame, with their patient: of the whole screen, and of the scan alone."""
    patients, frames = np.nonzero(scans.present)[0].repeat(len(PHASES)), scans.frames[scans.present]
    cropped = hash_frames(frames.reshape(-1, SIDE, SIDE))
    return np.tile(patients, 2), np.append(scans.hashes[scans.present], cropped)


def _linked(scans: Scans) -> Array:
    """Groups that share a frame become one, under the least of their hashes."""
    groups, owners = np.unique(scans.given_groups, return_inverse=True)
    patients, hashes = frame_hashes(scans)
    _, first, same = np.unique(hashes, return_index=True, return_inverse=True)
    links = owners[patients], owners[patients[first[same]]]
    graph = coo_array((np.ones(len(hashes), bool), links), shape=(len(groups),) * 2)
    joined = connected_components(graph, directed=False)[1]
    return groups[np.unique(joined, return_index=True)[1]][joined][owners]
