import gzip
import io
import logging
import struct
import warnings
import zlib

import nibabel
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from cardiopipe.core.errors import UserError
from cardiopipe.imaging import files
from cardiopipe.imaging.files import read_frames, read_masks, write_mask

ROWS, COLUMNS = np.mgrid[:32, :48]
GREY = np.rint((2 * ROWS + 3 * COLUMNS) * 255 / 203).astype(np.uint8)
CLIP = np.stack([GREY, GREY // 2, GREY[::-1]])
MASK = np.pad(COLUMNS[:16, :32] // 8, 8).astype(np.uint8)
CAVITY = MASK == 1
NAME = "Doe^Jane"


def rgb(grey):
    return np.stack([grey] * 3, axis=-1)


def paletted(indices, colours):
    picture = Image.fromarray(indices.astype(np.uint8))
    picture.putpalette(np.asarray(colours, np.uint8).tobytes())
    return picture


def saved(picture, path, **options):
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(path, **options)
    return path


def dicom(pixels, colour="MONOCHROME2", bits=8, **tags):
    scan = pydicom.Dataset()
    scan.SOPClassUID, scan.PatientName = uid.UltrasoundMultiFrameImageStorage, NAME
    scan.set_pixel_data(pixels, colour, bits)
    scan.update(tags)
    return scan


def stored(scan, folder):
    scan.save_as(folder / "IM0001", enforce_file_format=True)
    return folder / "IM0001"


def nifti(voxels, path, kind=nibabel.Nifti1Image):
    kind(voxels, np.eye(4)).to_filename(path)
    return path


@pytest.mark.parametrize(
    "picture",
    [
        GREY,
        GREY.astype(np.uint16),
        GREY.astype(np.uint16) * 257,
        GREY.astype(np.uint16) * 16 + 7,
        rgb(GREY),
        np.dstack([rgb(GREY), np.full_like(GREY, 255)]),
        np.dstack([GREY, np.full_like(GREY, 255)]),
        paletted(255 - GREY, rgb(np.arange(255, -1, -1))),
    ],
)
def test_every_kind_of_png_gives_the_same_frame(picture, tmp_path):
    frames = read_frames(saved(picture, tmp_path / "a.png"))
    assert frames.dtype == np.uint8
    np.testing.assert_array_equal(frames, GREY[None])


def test_colour_becomes_brightness_and_transparency_black(tmp_path):
    colours = np.random.default_rng(0).integers(0, 256, (32, 48, 3), np.uint8)
    path = saved(np.dstack([colours, CAVITY * np.uint8(255)]), tmp_path / "a.png")
    expected = np.asarray(Image.fromarray(colours).convert("L"), int) * CAVITY
    np.testing.assert_allclose(read_frames(path)[0], expected, atol=1)


def test_a_jpeg_is_turned_as_a_viewer_shows_it_whatever_its_name(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    path = saved(rgb(np.rot90(GREY)), tmp_path / "a.png", format="JPEG", exif=exif, quality=95)
    np.testing.assert_allclose(read_frames(path)[0], GREY.astype(int), atol=3)


def palette_dicom():
    table = (np.arange(255, -1, -1, dtype="<u2") * 257).tobytes()
    tags = {}
    for colour in ("Red", "Green", "Blue"):
        tags[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        tags[f"{colour}PaletteColorLookupTableData"] = table
    return dicom(255 - CLIP, "PALETTE COLOR", **tags)


def jpeg_dicom():
    packed = [saved(rgb(frame), io.BytesIO(), format="JPEG", quality=98).getvalue() for frame in CLIP]
    scan = dicom(rgb(CLIP), "RGB", PhotometricInterpretation="YBR_FULL_422", PixelData=encapsulate(packed))
    scan.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    return scan


def rle_dicom():
    scan = dicom(CLIP)
    scan.compress(uid.RLELossless)
    return scan


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: dicom(CLIP), 0),
        (lambda: dicom(255 - CLIP, "MONOCHROME1"), 0),
        (lambda: dicom(CLIP.astype(np.uint16) * 16, bits=12), 0),
        (lambda: dicom(4095 - CLIP.astype(np.uint16) * 16, "MONOCHROME1", 12), 0),
        (lambda: dicom(100 - CLIP.astype(np.int16) * 4, "MONOCHROME1", 16), 0),
        (lambda: dicom(rgb(CLIP), "RGB"), 0),
        (lambda: dicom(np.stack([CLIP, *[np.full_like(CLIP, 128)] * 2], -1), "YBR_FULL"), 0),
        (palette_dicom, 0),
        (rle_dicom, 0),
        (jpeg_dicom, 2),
    ],
)
def test_every_kind_of_dicom_cine_gives_the_same_frames(make, error, tmp_path):
    frames = read_frames(stored(make(), tmp_path))
    assert frames.dtype == np.uint8
    np.testing.assert_allclose(frames, CLIP.astype(int), atol=error)


def test_a_colour_dicom_still_is_one_frame(tmp_path):
    np.testing.assert_array_equal(read_frames(stored(dicom(rgb(GREY), "RGB"), tmp_path)), GREY[None])


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize(
    ("voxels", "expected"),
    [
        (CLIP.T, CLIP),
        (CLIP.T.astype(np.float32), CLIP),
        (CLIP.T / 255, CLIP),
        (CLIP.T[:, :, None], CLIP),
        (np.where(GREY, GREY, np.nan).T, GREY[None]),
        (np.rec.fromarrays([CLIP.T] * 3, names="R,G,B").view([(c, "u1") for c in "RGB"]), CLIP),
    ],
)
def test_nifti_runs_across_then_down_then_in_time(voxels, expected, kind, name, tmp_path):
    np.testing.assert_array_equal(read_frames(nifti(voxels, tmp_path / name, kind)), expected)


@pytest.mark.parametrize(
    ("picture", "expected"),
    [
        (MASK, MASK),
        (MASK.astype(np.uint16), MASK),
        (rgb(MASK), MASK),
        (paletted(MASK, [(68, 1, 84), (255, 0, 0), (0, 255, 0), (0, 0, 255)]), MASK),
        (paletted(MASK, [(0, 0, 0)] + [(255, 255, 255)] * 3), MASK),
        (paletted(3 - MASK, rgb(np.array([3, 2, 1, 0]))), MASK),
        (paletted(~CAVITY, [(255, 255, 255), (0, 0, 0)]), CAVITY),
        (CAVITY, CAVITY),
        (CAVITY * np.uint8(255), CAVITY),
        (CAVITY * np.uint16(65535), CAVITY),
        (rgb(CAVITY * np.uint8(255)), CAVITY),
        (CAVITY[..., None] * np.array([255, 0, 0, 255], np.uint8), CAVITY),
        (MASK * 0, MASK * 0),
    ],
)
def test_masks_as_tools_save_them(picture, expected, tmp_path):
    masks = read_masks(saved(picture, tmp_path / "a.png"))
    assert masks.dtype == np.uint8
    np.testing.assert_array_equal(masks, expected[None])


@pytest.mark.parametrize(
    ("picture", "name", "cause"),
    [
        (MASK * 85, "a.png", "not those of a mask"),
        (GREY, "a.png", "not those of a mask"),
        (np.eye(4, 3, -1, np.uint8)[MASK] * 255, "a.png", "not those of a mask"),
        (~CAVITY, "a.png", "background"),
        (MASK, "a.jpg", "JPEG"),
    ],
)
def test_an_ambiguous_mask_is_refused(picture, name, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        read_masks(saved(picture, tmp_path / name))


def test_masks_in_nifti_are_whole_classes(tmp_path):
    masks = np.stack([MASK, CAVITY]).astype(np.float32)
    np.testing.assert_array_equal(read_masks(nifti(masks.T, tmp_path / "a.nii.gz")), masks)
    with pytest.raises(UserError, match="not those of a mask"):
        read_masks(nifti(masks.T / 3, tmp_path / "a.nii.gz"))


def test_a_written_mask_is_a_png_whose_cavity_is_1(tmp_path):
    write_mask(tmp_path / "new" / "a.jpg", CAVITY)
    with Image.open(tmp_path / "new" / "a.jpg") as picture:
        assert (picture.format, picture.mode) == ("PNG", "L")
        np.testing.assert_array_equal(picture, CAVITY)


WRITERS = {
    "png": lambda folder: saved(GREY, folder / "a.png"),
    "jpeg": lambda folder: saved(GREY, folder / "a.jpg"),
    "dicom": lambda folder: stored(dicom(CLIP), folder),
    "jpeg dicom": lambda folder: stored(jpeg_dicom(), folder),
    "nifti": lambda folder: nifti(CLIP.T, folder / "a.nii"),
    "packed nifti": lambda folder: nifti(CLIP.T, folder / "a.nii.gz"),
}


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("share", [0, 0.02, 0.1, 0.5, 0.9])
def test_a_file_cut_short_is_named(kind, share, tmp_path):
    path = WRITERS[kind](tmp_path)
    data = path.read_bytes()
    path.write_bytes(
        data[: int(share * len(data))] if kind != "png" else data[: int(share * len(data) * 0.8)]
    )
    with pytest.raises(UserError, match=path.name):
        read_frames(path)


def test_a_packed_nifti_with_a_wrong_checksum_is_damaged(tmp_path):
    path = nifti(CLIP.T, tmp_path / "a.nii")
    data = bytearray(gzip.compress(path.read_bytes(), compresslevel=0))
    data[-100] ^= 0xFF
    path.write_bytes(data)
    with pytest.raises(UserError, match="damaged"):
        read_frames(path)


@pytest.mark.parametrize("value", [2, 3])
def test_a_mask_with_no_cavity_is_refused(value, tmp_path):
    with pytest.raises(UserError, match="marks no cavity"):
        read_masks(saved(CAVITY * np.uint8(value), tmp_path / "a.png"))


def test_a_cine_with_frames_missing_is_damaged(tmp_path):
    scan = jpeg_dicom()
    scan.NumberOfFrames = 5
    with pytest.raises(UserError, match="damaged"):
        read_frames(stored(scan, tmp_path))


def test_what_is_no_scan_is_named(tmp_path):
    (tmp_path / "a.txt").write_text("hello")
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"hello"))
    report = dicom(GREY)
    del report.Rows, report.Columns, report.PixelData
    causes = {
        tmp_path / "absent.png": "There is no file",
        tmp_path / ("long" * 100): "cannot be read",
        tmp_path: "folder",
        tmp_path / "a.txt": "not a PNG, JPEG, DICOM or NIfTI",
        tmp_path / "a.gz": "Unpack it",
        stored(report, tmp_path): "holds no image",
        nifti(np.zeros((4, 4, 4, 4), np.uint8), tmp_path / "a.nii"): "neither a 2D frame nor a clip",
    }
    for path, cause in causes.items():
        with pytest.raises(UserError, match=cause):
            read_frames(path)


@pytest.mark.parametrize("syntax", [uid.MPEG4HP41, uid.DeflatedExplicitVRLittleEndian])
def test_a_compression_without_a_decoder_is_named(syntax, tmp_path):
    scan = jpeg_dicom() if syntax.is_compressed else dicom(CLIP)
    scan.file_meta.TransferSyntaxUID = syntax
    with pytest.raises(UserError, match="Export it uncompressed"):
        read_frames(stored(scan, tmp_path))


@pytest.mark.parametrize(
    ("side", "frames", "limit"),
    [(6000, 1, "pixels a frame"), (8, 2001, "2,000 frames"), (1000, 1001, "1,000 MB")],
)
def test_a_header_past_a_limit_is_refused_before_any_pixel_is_read(side, frames, limit, tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((side, side, frames))
    header.set_data_dtype(np.uint8)
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(4))
    scan = stored(dicom(GREY, Rows=side, Columns=side, NumberOfFrames=frames), tmp_path)
    for path in (tmp_path / "a.nii", scan):
        with pytest.raises(UserError, match=limit):
            read_frames(path)


@pytest.mark.parametrize("side", [6000, 12000, 60000])
def test_a_png_past_the_limit_is_refused_from_its_header(side, tmp_path):
    data = bytearray(saved(GREY, tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(UserError, match=f"{files.MAX_PIXELS:,} pixels"):
        read_frames(tmp_path / "a.png")


@pytest.mark.parametrize("value", [b"MONOCHROME2 ", b"ISO_IR 100", b"1.2.840.10008.1.2.1\0", b"00000003"])
def test_no_tag_reaches_a_message_a_warning_or_a_log(value, tmp_path, caplog, capsys):
    path = stored(dicom(CLIP, SpecificCharacterSet="ISO_IR 100", NumberOfFrames="00000003"), tmp_path)
    assert value in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(value, NAME.encode().ljust(len(value))))
    caplog.set_level(logging.DEBUG, "pydicom")
    with warnings.catch_warnings(record=True, action="always") as warned:
        try:
            read_frames(path)
        except UserError:
            logging.getLogger(__name__).exception("With its traceback")
    assert not warned
    assert NAME not in caplog.text + "".join(capsys.readouterr())


def test_the_real_dicom_samples_are_read(mirror):
    shapes = [read_frames(path).shape for path in sorted((mirror / "echo-images" / "dicom").glob("*.dcm"))]
    assert shapes == [(30, 240, 320), (1, 120, 256), (1, 240, 320)]
