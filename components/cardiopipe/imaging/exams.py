"""From a manifest's entries to frames: reads each view's files, and finds a clip's phases."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from cardiopipe.cohorts.keys import cell_keys
from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array
from cardiopipe.core.scans import CAVITY, PHASES, SIDE, VIEWS, Scans, hash_frames
from cardiopipe.imaging.files import read_frames, read_masks
from cardiopipe.imaging.fuzzy_cmeans import fuzzy_cmeans
from cardiopipe.imaging.manifest import Entry, Exam
from cardiopipe.imaging.sector import Sector, find_sector

# Where the left ventricle lies in an apical view.
MIDDLE = np.s_[:, SIDE // 8 : 5 * SIDE // 8, SIDE // 4 : 3 * SIDE // 4]


@dataclass(frozen=True)
class Clip:
    """One file's frames, at the standard size. A still is a clip of one frame."""

    entry: Entry
    sector: Sector
    frames: Array
    masks: Array | None
    hashes: Array


# A measure of the cavity in each frame of a clip.
Areas = Callable[[Clip], Array]


def read_views(exam: Exam, manifest: Path) -> tuple[dict[int, list[Clip]], list[str]]:
    """The views whose files can be read, and all of the patient's problems."""
    views, problems = {}, list(exam.problems)
    for view in sorted({entry.view for entry in exam.entries}):
        files, entries = [], [entry for entry in exam.entries if entry.view == view]
        for entry in entries:
            with _noted(problems, f"Line {entry.line} of {manifest.name}"):
                files.append(_read(entry))
        if len(files) == len(entries):
            # A crop that differed between the phases would change the EF.
            alike = len({frames.shape[1:] for frames, _ in files}) == 1
            shared = find_sector(np.concatenate([frames for frames, _ in files])) if alike else None
            sectors = [shared or find_sector(frames) for frames, _ in files]
            views[view] = [
                Clip(
                    entry,
                    sector,
                    sector.standard(frames),
                    None if masks is None else sector.standard_masks(masks),
                    hash_frames(frames),
                )
                for entry, sector, (frames, masks) in zip(entries, sectors, files, strict=True)
            ]
    return views, problems


@contextmanager
def _noted(problems: list[str], place: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        problems.append(f"{place}: {error}")


def _read(entry: Entry) -> tuple[Array, Array | None]:
    frames, masks = read_frames(entry.image), read_masks(entry.mask) if entry.mask else None
    if entry.phase is None and len(frames) == 1:
        raise UserError(f"{entry.image.name} is a still, and has no phase. Give it a row each for ED and ES.")
    if masks is not None and masks.shape != frames.shape:
        ours, theirs = (f"{len(each)} × {each.shape[2]} × {each.shape[1]}" for each in (masks, frames))
        raise UserError(
            f"the mask is {ours} (frames × width × height), and its image is {theirs}. Draw it on that image."
        )
    return frames, masks


def plain_areas(clip: Clip) -> Array:
    """Without a U-Net: the mask's cavity or, as in the paper, the darkest fuzzy cluster."""
    if clip.masks is not None:
        areas = (clip.masks == CAVITY).sum(axis=(1, 2))
        # Often only the two phases are outlined.
        if np.count_nonzero(areas) > 1:
            return np.where(areas > 0, areas, np.nan)
    levels = clip.frames[MIDDLE]
    return smoothed(fuzzy_cmeans(levels).memberships[levels, 0].sum(axis=(1, 2)))


def smoothed(areas: Array) -> Array:
    """The extremes of a noisy curve would overstate the EF. A clip of few frames has none to spare."""
    return uniform_filter1d(areas.astype(float), 3, mode="nearest") if len(areas) > 8 else areas


def phases_of(clips: list[Clip], areas: Areas) -> list[tuple[Clip, int]]:
    """End-diastole and end-systole, each as a file and a frame: where the cavity is largest, and smallest."""
    measured = {clip.entry.line: areas(clip) if len(clip.frames) > 1 else np.zeros(1) for clip in clips}
    return [
        (clip, int(extreme(measured[clip.entry.line])))
        for phase, extreme in enumerate((np.nanargmax, np.nanargmin))
        for clip in clips
        if clip.entry.phase in (phase, None)
    ]


def blank_scans(exams: list[Exam]) -> Scans:
    ids, shape = [exam.patient for exam in exams], (len(exams), len(VIEWS))
    keys = cell_keys(pd.Series(ids), np.zeros(len(exams), np.uint64))
    groups = cell_keys(pd.Series([exam.group or "" for exam in exams]), keys)
    return Scans(
        rows=np.array([exam.row for exam in exams]),
        keys=keys,
        given_groups=groups,
        groups=groups,
        ef=np.array([exam.ef for exam in exams]),
        frames=np.zeros((*shape, len(PHASES), SIDE, SIDE), np.uint8),
        masks=np.zeros((*shape, len(PHASES), SIDE, SIDE), np.uint8),
        hashes=np.zeros((*shape, len(PHASES)), np.uint64),
        present=np.zeros(shape, bool),
        outlined=np.zeros(shape, bool),
    )


def fill(scans: Scans, patient: int, view: int, phases: list[tuple[Clip, int]]) -> None:
    scans.present[patient, view] = True
    for phase, (clip, frame) in enumerate(phases):
        scans.frames[patient, view, phase] = clip.frames[frame]
        scans.hashes[patient, view, phase] = clip.hashes[frame]
        if clip.masks is not None:
            scans.masks[patient, view, phase] = clip.masks[frame]
    scans.outlined[patient, view] = (scans.masks[patient, view] == CAVITY).any(axis=(1, 2)).all()
