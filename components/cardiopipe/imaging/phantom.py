"""Simulated echocardiograms with known outlines and ejection fractions. They show only that a study runs."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from cardiopipe.cohorts.keys import cell_keys
from cardiopipe.core.records import Array
from cardiopipe.core.scans import ATRIUM, CAVITY, PHASES, SIDE, VIEWS, WALL, Scans, hash_frames
from cardiopipe.imaging.files import write_mask

EF_RANGE = (15, 75)
# The sector's half angle, in radians.
SPREAD = 0.7
# The speckle's variance is the reciprocal of this.
LOOKS = 10


def phantom_clip(
    rng: np.random.Generator, ef: float, view: int, frames: int = 8, side: int = SIDE, speckle: bool = True
) -> tuple[Array, Array]:
    """One beat and its masks, as uint8 frames × side × side. ED is frame 0, and ES is frame `frames // 2`.

    `view` is a place in VIEWS. The cavity's areas give EF = 100 (1 − (smallest / largest)^1.5).
    """
    down, across = ((axis.astype(np.float32) + 0.5) / side for axis in np.ogrid[:side, :side])
    across -= 0.5
    # The sector touches all four edges, as in a frame that was cropped to it.
    sideways = across * (2 * float(np.sin(SPREAD)))
    depth = np.hypot(down, sideways)
    inside = (depth <= 1) & (np.abs(sideways) <= down * float(np.tan(SPREAD)) + 1 / side)
    length, width, wall = rng.uniform((0.2, 0.1, 0.03), (0.26, 0.14, 0.045)).tolist()
    middle, shift, tilt = rng.uniform((0.44, -0.03, -0.15), (0.5, 0.03, 0.15)).tolist()
    tissue, blood, muscle, fading = rng.uniform((0.3, 0.06, 0.65, 0.0), (0.45, 0.16, 0.9, 0.35)).tolist()
    cos, sin = float(np.cos(tilt)), float(np.sin(tilt))
    along = (down - middle) * cos + (across - shift) * sin
    beside = (across - shift) * cos - (down - middle) * sin
    gain = 255 * inside.astype(np.float32) * (1 - fading * depth)
    shades = np.array([tissue, blood, muscle, blood], np.float32)

    def ellipse(low: float, right: float, half_length: float, half_width: float) -> Array:
        return ((along - low) / half_length) ** 2 + ((beside - right) / half_width) ** 2 <= 1

    clip, masks = np.zeros((2, frames, side, side), np.uint8)
    for time, (frame, mask) in enumerate(zip(clip, masks, strict=True)):
        squeeze = float(np.sin(np.pi / 2 * time / max(frames // 2, 1))) ** 2
        scale = (1 - squeeze * float(ef) / 100) ** (1 / 3)
        long, short, thick = length * scale, width * scale, wall / scale
        # The apex stays nearly still, and the base moves towards it.
        centre = 0.7 * (long - length)
        mask[ellipse(centre + long + 0.11, 0, 0.1 / scale**0.5, 0.8 * width)] = ATRIUM
        mask[ellipse(centre, 0, long + thick, short + thick)] = WALL
        mask[ellipse(centre, 0, long, short)] = CAVITY
        mask *= inside
        echo = shades.take(mask)
        if VIEWS[view] == "4CH":
            right_heart = ellipse(0.1, -(short + thick + 0.06), 0.8 * long, 0.06)
            echo[right_heart & (mask == 0)] = blood
        if speckle:
            echo *= rng.standard_gamma(LOOKS, echo.shape, np.float32) / LOOKS
        frame[:] = np.rint(np.minimum(echo * gain, 255))
    return clip, masks


def phantom_scans(patients: int = 120, seed: int = 0, speckle: bool = True) -> Scans:
    frames, masks = np.empty((2, patients, len(VIEWS), len(PHASES), SIDE, SIDE), np.uint8)
    ids, efs = [], []
    for place, (patient, ef, views) in enumerate(_patients(patients, seed, speckle)):
        ids.append(patient)
        efs.append(ef)
        frames[place], masks[place] = zip(*views, strict=True)
    keys = cell_keys(pd.Series(ids), np.zeros(patients, np.uint64))
    whole = np.ones((patients, len(VIEWS)), bool)
    order = np.argsort(ids)
    scans = Scans(
        rows=np.arange(patients, dtype=np.int64) * len(VIEWS) * len(PHASES) + 1,
        keys=keys,
        given_groups=keys.copy(),
        groups=keys.copy(),
        ef=np.array(efs),
        frames=frames,
        masks=masks,
        hashes=hash_frames(frames.reshape(-1, SIDE, SIDE)).reshape(frames.shape[:3]),
        present=whole,
        outlined=whole.copy(),
    )
    return scans if (np.diff(order) > 0).all() else scans.take(order)


def write_phantom(folder: Path, patients: int, seed: int = 0) -> Path:
    """Writes the patients of `phantom_scans` as PNG files, and returns the path of their manifest."""
    folder = Path(folder)
    (folder / "images").mkdir(parents=True, exist_ok=True)
    lines = ["patient,view,phase,image,mask,ef"]
    for patient, ef, views in _patients(patients, seed, speckle=True):
        for (view, (frames, masks)), phase in product(zip(VIEWS, views, strict=True), PHASES):
            name, time = f"{patient}_{view}_{phase}.png", PHASES.index(phase)
            Image.fromarray(frames[time]).save(folder / "images" / name, compress_level=1)
            write_mask(folder / "masks" / name, masks[time])
            lines.append(f"{patient},{view},{phase},images/{name},masks/{name},{ef}")
    manifest = folder / "manifest.csv"
    manifest.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return manifest


def _patients(count: int, seed: int, speckle: bool) -> Iterator[tuple[str, float, list[tuple[Array, Array]]]]:
    """A patient's heart depends neither on how many others there are nor on the speckle."""
    for number, rng in enumerate(np.random.default_rng(seed).spawn(count), 1):
        ef = round(rng.uniform(*EF_RANGE), 1)
        views = [
            phantom_clip(own, ef, view, len(PHASES), speckle=speckle)
            for view, own in enumerate(rng.spawn(len(VIEWS)))
        ]
        yield f"phantom-{number:03}", ef, views
