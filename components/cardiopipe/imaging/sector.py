"""The fan of ultrasound on a scanner's screen, cut free of the margins and their burned-in text."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from cardiopipe.core.records import Array
from cardiopipe.core.scans import SIDE

# The search runs on a grid of at most this many points a side.
GRID = 320
# Compression makes the margin's grey level ripple by this much.
RIPPLE = 2
# Text stands out from the margin by more than this.
FAINT = 24
# Within the width of a stroke, tissue's levels seldom differ by this factor.
UNEVEN = 16
# As shares of the screen's side: the widest stroke of text, and a margin too thin to be worth cutting.
STROKE, SLIVER = 0.025, 0.02
NEIGHBOURS = np.ones((3, 3), bool)


@dataclass(frozen=True, eq=False)
class Sector:
    # The rows and the columns that hold the sector.
    box: tuple[slice, slice]
    # bool, of the file's height and width: the sector's convex hull.
    hull: Array

    def standard(self, frames: Array) -> Array:
        """uint8, frames × SIDE × SIDE: the sector alone, with each frame's levels spread over 0 to 255."""
        inside = self.hull[self.box]
        standard = np.empty((len(frames), SIDE, SIDE), np.uint8)
        for frame, result in zip(frames, standard, strict=True):
            cut = frame[self.box]
            small = _bilinear((cut - cut.min()) * inside, (SIDE, SIDE))
            result[:] = np.rint(small * (255 / (small.max() or 1)))
        return standard

    def standard_masks(self, masks: Array) -> Array:
        cut = masks[:, *self.box]
        rows, columns = (((np.arange(SIDE) + 0.5) * length / SIDE).astype(int) for length in cut.shape[1:])
        return cut.take(rows, 1).take(columns, 2)

    def restore(self, chances: Array) -> Array:
        """float32, frames × the file's height × width, and 0 outside the box."""
        restored = np.zeros((len(chances), *self.hull.shape), np.float32)
        for chance, result in zip(chances, restored[:, *self.box], strict=True):
            result[:] = _bilinear(chance, result.shape)
        return restored


def find_sector(frames: Array) -> Sector:
    """One sector for all of these uint8 frames. Where there is none, it is the whole screen, blacked out."""
    height, width = shape = frames.shape[1:]
    step = math.ceil(max(shape) / GRID)
    tissue = _tissue(frames[:, ::step, ::step].max(axis=0))
    if not tissue.any():
        return Sector((slice(0, height), slice(0, width)), np.zeros(shape, bool))
    hull = _hull(tissue, step, shape)
    return Sector((_span(hull.max(axis=1)), _span(hull.max(axis=0))), hull)


def _tissue(peak: Array) -> Array:
    """Marks the broad patches that differ from the margin, with their corners and their faint fringes."""
    contrast = _contrast(peak)
    contrast[_banner_rows(contrast)] = 0
    lit = contrast > RIPPLE
    stroke = max(3, int(STROKE * min(peak.shape)) | 1)
    # Compression can fill the gaps in a block of text, but they stay far fainter than its letters.
    faintest = ndimage.minimum_filter(contrast, stroke)
    even = (faintest > RIPPLE) & (faintest * UNEVEN > ndimage.maximum_filter(contrast, stroke))
    body = _sector_pieces(ndimage.maximum_filter(even, stroke))
    # The corners are too narrow to count as broad.
    body = ndimage.binary_dilation(body, NEIGHBOURS, stroke, mask=lit)
    near_text = ndimage.maximum_filter((contrast > FAINT) & ~body, stroke)
    return ndimage.binary_propagation(body, NEIGHBOURS, mask=lit & ~near_text)


def _contrast(peak: Array) -> Array:
    """How far each point is from the margin, which has the most common level, or that and its neighbours."""
    counts, levels = np.bincount(peak.ravel(), minlength=256), np.arange(256)
    margin = levels[(np.abs(levels - counts.argmax()) <= RIPPLE) & (counts > counts.max() / 4)]
    return np.abs(levels[:, None] - margin).min(axis=1).astype(np.int16).take(peak)


def _banner_rows(contrast: Array) -> Array:
    """The rows that one shade fills from side to side. A banner names the patient, and may touch the apex."""
    rows = np.flatnonzero((contrast > RIPPLE).mean(axis=1) > 0.9)
    plain = np.abs(contrast[rows] - np.median(contrast[rows], axis=1, keepdims=True)) <= RIPPLE
    return rows[plain.mean(axis=1) > 0.75]


def _sector_pieces(broad: Array) -> Array:
    """The largest patch, and those that black blood or a rib's shadow has cut off from it."""
    labels, count = ndimage.label(broad)
    if not count:
        return broad
    areas = np.bincount(labels.ravel())[1:]
    boxes = np.array([labels[box].shape for box in ndimage.find_objects(labels)])
    # Banners, menus and scales are rectangles, or thin.
    furniture = (areas > 0.9 * boxes.prod(axis=1)) | (boxes.min(axis=1) < 0.15 * min(broad.shape))
    pieces = (areas > 0.1 * areas.max()) & ~furniture
    if not pieces.any():
        pieces[areas.argmax()] = True
    return np.append(False, pieces)[labels]


def _hull(marked: Array, step: int, shape: tuple[int, ...]) -> Array:
    """The convex hull of a grid's marked points, each of which stands for the pixels up to the next."""
    rows = np.flatnonzero(marked.any(axis=1))
    first, last = marked[rows].argmax(axis=1), marked.shape[1] - 1 - marked[rows, ::-1].argmax(axis=1)
    ends = np.column_stack([np.tile(rows, 2), np.append(first, last)]) * step
    corners = (ends[:, None] + (step - 0.5) * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])).reshape(-1, 2)
    # Each side keeps the points with down·row + across·column + offset ≤ 0.
    down, across, offset = ConvexHull(corners).equations.T
    room = -(np.arange(shape[0])[:, None] * down + offset)
    level = np.abs(across) < 1e-9
    left, right = ((room[:, side] / across[side]) for side in (~level & (across < 0), ~level & (across > 0)))
    columns = np.arange(shape[1])
    between = (columns >= left.max(axis=1)[:, None]) & (columns <= right.min(axis=1)[:, None])
    return between & (room[:, level] >= 0).all(axis=1)[:, None]


def _span(marked: Array) -> slice:
    start, stop = (int(place) for place in np.flatnonzero(marked)[[0, -1]] + (0, 1))
    sliver = SLIVER * len(marked)
    return slice(0 if start <= sliver else start, len(marked) if stop >= len(marked) - sliver else stop)


def _bilinear(frame: Array, shape: tuple[int, ...]) -> Array:
    """With no smoothing first, which would take away the speckle that small frames have."""
    frame = frame.astype(np.float32)
    for axis, (old, new) in enumerate(zip(frame.shape, shape, strict=True)):
        if old != new:
            places = np.clip((np.arange(new) + 0.5) * old / new - 0.5, 0, old - 1)
            before = places.astype(int)
            share = np.expand_dims((places - before).astype(np.float32), 1 - axis)
            low, high = frame.take(before, axis), frame.take(before + 1, axis, mode="clip")
            frame = low + share * (high - low)
    return frame
