"""Frames and masks from PNG, JPEG, DICOM and NIfTI files, which are told apart by their first bytes."""

import gzip
import logging
import math
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import cast

import nibabel
import numpy as np
import pydicom
from nibabel.arrayproxy import ArrayProxy
from PIL import Image, ImageOps
from pydicom.filereader import read_file_meta_info
from pydicom.pixels import apply_color_lut, get_decoder, iter_pixels

from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array
from cardiopipe.core.scans import ATRIUM, CAVITY

MAX_PIXELS = 25_000_000
MAX_FRAMES = 2_000
# Of the file, and of its pixels once unpacked.
MAX_BYTES = 1_000_000_000

PNG_START, JPEG_START, GZIP_START = b"\x89PNG", b"\xff\xd8\xff", b"\x1f\x8b"
# Red, green and blue in brightness (ITU-R BT.601).
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
MASK_RULE = "Save it as a PNG with 0 for background, 1 for the cavity, 2 for the wall and 3 for the atrium."


def read_frames(path: Path) -> Array:
    """Grey levels as uint8, frames × height × width. Deeper levels are scaled, alike in all frames."""
    frames = _read(Path(path), _grey, as_mask=False)
    if frames.dtype == np.uint8:
        return frames
    low, high = float(frames.min()), float(frames.max())
    if low >= 0 and high <= 255 and all((frame == np.rint(frame)).all() for frame in frames):
        return frames.astype(np.uint8)
    gain = 255 / (high - low) if high > low else 0.0
    return np.stack([np.rint((frame.astype(float) - low) * gain).astype(np.uint8) for frame in frames])


def read_masks(path: Path) -> Array:
    """Classes as uint8, frames × height × width. In a black and white mask, white is the cavity."""
    path = Path(path)
    masks = _read(path, _colour_codes, as_mask=True)
    values = np.unique(masks)
    if not np.isin(values, range(ATRIUM + 1)).all():
        if len(values) != 2 or values[0] != 0:
            raise UserError(f"The values in {path.name} are not those of a mask. {MASK_RULE}")
        masks = (masks > 0) * np.uint8(CAVITY)
    elif values.any() and CAVITY not in values:
        raise UserError(f"The mask {path.name} marks no cavity. {MASK_RULE}")
    if masks[:, [0, 0, -1, -1], [0, -1, 0, -1]].all():
        raise UserError(f"The background of the mask {path.name} is not 0. {MASK_RULE}")
    return masks.astype(np.uint8, copy=False)


def write_mask(path: Path, mask: Array) -> None:
    """A PNG, whatever the ending of the name."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(mask.astype(np.uint8)).save(path, "PNG")


def _read(path: Path, from_colour: Callable[[Array], Array], as_mask: bool) -> Array:
    start = _first_bytes(path)
    if start[128:132] == b"DICM":
        kind, frames = "DICOM", _dicom_frames(path)
    elif start.startswith(PNG_START):
        kind, frames = "PNG", _picture_frames(path, as_mask)
    elif start.startswith(JPEG_START):
        if as_mask:
            raise UserError(f"{path.name} is a JPEG, which blurs a mask's classes. {MASK_RULE}")
        kind, frames = "JPEG", _picture_frames(path, as_mask)
    elif start.startswith(GZIP_START) or _nifti_class(start):
        kind, frames = "NIfTI", _nifti_frames(path, start.startswith(GZIP_START))
    else:
        raise UserError(f"{path.name} is not a PNG, JPEG, DICOM or NIfTI file. Export it as one of those.")
    # The decoders quote headers, which name patients, in their logs, warnings and errors.
    for library in ("pydicom", "nibabel.global"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings(action="ignore"):
            return np.stack([from_colour(frame) if frame.ndim == 3 else frame for frame in frames])
    except UserError:
        raise
    except Image.DecompressionBombError:
        raise _too_many_pixels(path) from None
    except Exception:
        # A damaged file fails with nearly any type of error.
        raise UserError(f"{path.name} is a damaged {kind} file. Export or copy it again.") from None


def _first_bytes(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise UserError(f"{path} is a folder or a device. Name the image's file.")
        if path.stat().st_size > MAX_BYTES:
            raise _too_many_bytes(path)
        with path.open("rb") as file:
            return file.read(nibabel.Nifti2Header.sizeof_hdr)
    except FileNotFoundError:
        raise UserError(f"There is no file {path}. Check its name and folder.") from None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}. Check the file.") from None


def _check_size(path: Path, frames: int, pixels: int, bytes_per_pixel: int) -> None:
    if pixels > MAX_PIXELS:
        raise _too_many_pixels(path)
    if frames > MAX_FRAMES:
        raise UserError(f"{path.name} is over the limit of {MAX_FRAMES:,} frames. Export a few beats of it.")
    if frames * pixels * bytes_per_pixel > MAX_BYTES:
        raise _too_many_bytes(path)
    if pixels < 1:
        raise UserError(f"{path.name} holds no image. Name the file of a scan.")


def _too_many_pixels(path: Path) -> UserError:
    return UserError(f"{path.name} is over the limit of {MAX_PIXELS:,} pixels a frame. Export it smaller.")


def _too_many_bytes(path: Path) -> UserError:
    return UserError(
        f"{path.name} is over the limit of {MAX_BYTES / 1e6:,.0f} MB, unpacked. Export a few beats of it."
    )


def _picture_frames(path: Path, as_mask: bool) -> Iterator[Array]:
    with Image.open(path, formats=("PNG", "JPEG")) as stored:
        _check_size(path, 1, stored.width * stored.height, 4)
        picture = ImageOps.exif_transpose(stored)
    if picture.mode in ("L", "I", "I;16") or (as_mask and picture.mode == "P" and _is_indexed(picture)):
        yield np.asarray(picture)
        return
    black = Image.new("RGBA", picture.size, "black")
    yield np.asarray(Image.alpha_composite(black, picture.convert("RGBA")))[..., :3]


def _is_indexed(picture: Image.Image) -> bool:
    """Whether a palette colours the classes. One that only packs a grey mask may be in any order."""
    used = np.unique(np.asarray(picture))
    colours = {tuple(colour) for colour in np.reshape(picture.getpalette() or [], (-1, 3))[used].tolist()}
    greys = ({(level,) * 3 for level in levels} for levels in (range(ATRIUM + 1), (0, 255)))
    return len(colours) < len(used) or not any(colours <= allowed for allowed in greys)


def _dicom_frames(path: Path) -> Iterator[Array]:
    syntax = read_file_meta_info(path).TransferSyntaxUID
    if not _can_decode(syntax):
        raise UserError(
            f"{path.name} is compressed in a way that cannot be read. "
            "Export it uncompressed, or as baseline JPEG, JPEG 2000 or RLE."
        )
    header = pydicom.dcmread(path, stop_before_pixels=True)
    promised, count = int(header.get("NumberOfFrames") or 1), 0
    _check_size(
        path,
        promised,
        header.get("Rows", 0) * header.get("Columns", 0),
        header.get("SamplesPerPixel", 1) * math.ceil(header.get("BitsAllocated", 8) / 8),
    )
    for count, frame in enumerate(iter_pixels(path), 1):
        # Compressed data may hold more frames than the header says.
        _check_size(path, count, frame.shape[0] * frame.shape[1], frame[0, 0].nbytes)
        if header.PhotometricInterpretation == "PALETTE COLOR":
            yield apply_color_lut(frame, header)[..., :3]
        elif header.PhotometricInterpretation == "MONOCHROME1":
            yield ~frame if header.PixelRepresentation else 2**header.BitsStored - 1 - frame
        else:
            yield frame
    if count < promised:
        raise EOFError


def _can_decode(syntax: pydicom.uid.UID) -> bool:
    try:
        # A deflated file is unpacked whole before its header can be checked.
        return get_decoder(syntax).is_available and not syntax.is_deflated
    except NotImplementedError:
        return False


def _nifti_class(start: bytes) -> type[nibabel.Nifti1Image] | None:
    kinds = (nibabel.Nifti1Image, nibabel.Nifti2Image)
    return next((kind for kind in kinds if kind.header_class.may_contain_header(start)), None)


def _nifti_frames(path: Path, packed: bool) -> Iterator[Array]:
    """The first axis runs across and the second down, as ITK writes them: a scan has no place in a body."""
    with gzip.open(path) if packed else path.open("rb") as file:
        kind = _nifti_class(file.read(nibabel.Nifti2Header.sizeof_hdr))
        if kind is None:
            raise UserError(f"{path.name} is packed, but is no NIfTI file. Unpack it.")
        file.seek(0)
        volume = kind.from_stream(file)
        shape = [length for length in volume.shape if length != 1]
        if len(shape) not in (2, 3):
            raise UserError(f"{path.name} is neither a 2D frame nor a clip. Export one apical view.")
        stored = cast(ArrayProxy, volume.dataobj).reshape((*shape[:2], -1))
        # Values that are stored with a scale unpack as doubles.
        depth = stored.dtype.itemsize if (stored.slope, stored.inter) == (1, 0) else 8
        _check_size(path, stored.shape[2], shape[0] * shape[1], depth)
        for index in range(stored.shape[2]):
            frame = stored[..., index].T
            if frame.dtype.names:
                yield np.dstack([frame[channel] for channel in "RGB"])
            else:
                yield np.nan_to_num(frame, posinf=0, neginf=0)
        # The checksum of a packed file is tested at its end.
        file.read(1)


def _grey(colours: Array) -> Array:
    return np.rint(colours @ LUMA).astype(colours.dtype)


def _colour_codes(colours: Array) -> Array:
    """A grey's level, and for each other colour a number of its own that is no class."""
    red, green, blue = np.moveaxis(colours.astype(np.int32), -1, 0)
    return np.where((red == green) & (green == blue), red, 1 << 24 | red << 16 | green << 8 | blue)
