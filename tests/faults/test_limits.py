"""Files just past each real limit, read by a process whose memory and CPU time are capped."""

import gzip
import json
import subprocess
import sys
import zipfile

import nibabel
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate, get_frame

from cardiopipe.cohorts import limits
from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.schema import Column, Outcome, Schema
from cardiopipe.imaging import cohort, files, manifest
from cardiopipe.imaging.phantom import phantom_scans
from cardiopipe.serving import scorer
from tests.conftest import CHECKOUT
from tests.imaging.test_files import dicom

CAPPED = """
import json, pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from cardiopipe.core.errors import UserError
{reader}
for file in map(pathlib.Path, sys.argv[1:]):
    try:
        print(json.dumps(len(read(file))))
    except UserError as error:
        print(json.dumps(str(error)))
"""


def check_refusals(folder, reader, cases, within):
    """`reader` defines `read`. The file `within` comes last, to show that the cap leaves room to work."""
    for name, (write, _) in cases.items():
        write(folder / name)
    command = [sys.executable, "-c", CAPPED.format(reader=reader), *cases, within]
    *refusals, length = map(json.loads, subprocess.check_output(command, cwd=folder).splitlines())
    assert length == 1
    for (name, (_, expected)), refusal in zip(cases.items(), refusals, strict=True):
        assert name in refusal
        assert expected in refusal


def sparse(start, size):
    def write(file):
        with file.open("wb") as stream:
            stream.write(start)
            stream.truncate(size + 1)

    return write


def parquet(**columns):
    return lambda file: pq.write_table(pa.table(columns), file, store_schema=False)


def delta_notes(file):
    notes = pa.table({"notes": pa.chunked_array([pa.array(["a" * 100_000] * 100)] * 201)})
    pq.write_table(notes, file, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")


def stray_cell(file):
    book = openpyxl.Workbook()
    book.active.append(["age", "died"])
    book.active["XFD1000000"] = "a note"
    book.save(file)


def swollen_workbook(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.infolist()[0].file_size = limits.MAX_UNPACKED_BYTES + 1


def test_a_table_past_a_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    header = ",".join(f"c{place}" for place in range(limits.MAX_COLUMNS))
    row = ",".join("1" * limits.MAX_COLUMNS)
    notes = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["a" * 100_000])
    cases = {
        "large.csv": (sparse(b"age,died\n", limits.MAX_BYTES), "limit of 1,000 MB"),
        "large.xlsx": (sparse(b"PK\x03\x04", limits.MAX_WORKBOOK_BYTES), "limit of 100 MB"),
        "long.csv": (lambda f: f.write_text("a,b\n" + "1,0\n" * (limits.MAX_ROWS + 1)), "10,000,000 rows"),
        "wide.csv": (lambda f: f.write_text(f"{header},more\n{row},1\n"), "2,000 columns"),
        "cells.csv": (lambda f: f.write_text(f"{header}\n{row}\n" + "\n" * 125_000), "250,000,000 cells"),
        "long.parquet": (parquet(a=pa.nulls(limits.MAX_ROWS + 1)), "10,000,000 rows"),
        "notes.parquet": (parquet(notes=notes), "unpacks to more"),
        "deltas.parquet": (delta_notes, "unpacks to more"),
        "stray.xlsx": (stray_cell, "reaches cell XFD1000000"),
        "swollen.xlsx": (swollen_workbook, "unpacks to more"),
    }
    (tmp_path / "widest.csv").write_text(f"{header}\n{row}\n")
    check_refusals(tmp_path, "from cardiopipe.cohorts.reading import read_table as read", cases, "widest.csv")


def packed_clip(frames):
    """Whole and valid, with a million pixels a frame."""
    header = nibabel.Nifti1Header()
    header.set_data_shape((1000, 1000, frames))
    header.set_data_dtype(np.uint8)
    header.set_data_offset(len(header.binaryblock) + 4)
    start, frame = gzip.compress(header.binaryblock + bytes(4)), gzip.compress(bytes(10**6))
    return lambda file: file.write_bytes(start + frame * frames)


def packed_cine(side, frames):
    scan = dicom(np.zeros((side, side), np.uint8))
    scan.compress(uid.RLELossless)
    scan.PixelData, scan.NumberOfFrames = encapsulate([get_frame(scan.PixelData, 0)] * frames), frames
    return lambda file: scan.save_as(file, enforce_file_format=True)


def test_an_image_past_a_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    cases = {
        "large.png": (sparse(files.PNG_START, files.MAX_BYTES), "1,000 MB"),
        "wide.png": (Image.new("1", (12_000, 12_000)).save, "25,000,000 pixels"),
        "wide.jpg": (Image.new("L", (5001, 5000)).save, "25,000,000 pixels"),
        "swollen.nii.gz": (packed_clip(1001), "1,000 MB"),
        "swollen.dcm": (packed_cine(1000, 1001), "1,000 MB"),
        "long.dcm": (packed_cine(8, files.MAX_FRAMES + 1), "2,000 frames"),
    }
    Image.new("RGB", (5000, 5000)).save(tmp_path / "widest.jpg")
    reader = "from cardiopipe.imaging.files import read_frames as read"
    check_refusals(tmp_path, reader, cases, "widest.jpg")


READ_SCANS = """
from cardiopipe.imaging.cohort import read_scans
from cardiopipe.imaging.manifest import read_manifest
read = lambda file: read_scans(read_manifest(file, training=True), file)
"""


def manifest_of(patients):
    rows = "".join(f"p{n},4CH,{phase},{phase}.png,55\n" for n in range(patients) for phase in ("ED", "ES"))
    return lambda file: file.write_text(f"patient,view,phase,image,ef\n{rows}")


def test_a_manifest_past_a_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    cases = {
        "large.csv": (sparse(b"patient,view,phase,image,ef\n", manifest.MAX_BYTES), "limit of 50 MB"),
        "long.csv": (manifest_of(manifest.MAX_ROWS // 2 + 1), "100,000 rows"),
        "crowded.csv": (manifest_of(cohort.MOST_PATIENTS + 1), "up to 12,000"),
    }
    for phase, frame in zip(("ED", "ES"), phantom_scans(1).frames[0, 0], strict=True):
        Image.fromarray(frame).save(tmp_path / f"{phase}.png")
    manifest_of(1)(tmp_path / "one.csv")
    check_refusals(tmp_path, READ_SCANS, cases, "one.csv")


def test_a_category_with_too_many_levels_is_refused():
    levels = [f"ward {place}" for place in range(limits.MAX_CATEGORY_LEVELS + 1)]
    outcome = Outcome(name="died", positive=["1"], negative=["0"])
    schema = Schema(name="s", features=[Column(name="ward", kind="category", levels=levels)], outcome=outcome)
    with pytest.raises(UserError, match="'ward' is over the limit of 1,000 levels"):
        read_cohort(pd.DataFrame({"ward": levels[:2], "died": [0, 1]}), schema)


def test_the_manual_states_every_limit():
    page = (CHECKOUT / "docs/limits.md").read_text(encoding="utf-8")
    for module in (limits, scorer, files, manifest, cohort):
        for name, value in vars(module).items():
            if name.startswith(("MAX_", "MOST_")):
                assert (f"{value // 10**6:,} MB" if name.endswith("BYTES") else f"{value:,}") in page, name
