"""Tables just past each real limit, read by a process whose memory and CPU time are capped."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cardiopipe.cohorts import limits
from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.schema import Column, Outcome, Schema
from cardiopipe.imaging import files, manifest
from cardiopipe.serving import scorer
from tests.conftest import CHECKOUT

CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from cardiopipe.cohorts.reading import read_table
from cardiopipe.core.errors import UserError
for file in sys.argv[1:]:
    try:
        print(json.dumps(len(read_table(file))))
    except UserError as error:
        print(json.dumps(str(error)))
"""


def sparse(start, size):
    def write(file):
        with file.open("wb") as stream:
            stream.write(start)
            stream.truncate(size + 1)

    return write


def parquet(**columns):
    return lambda file: pq.write_table(pa.table(columns), file, store_schema=False)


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
        "stray.xlsx": (stray_cell, "reaches cell XFD1000000"),
        "swollen.xlsx": (swollen_workbook, "unpacks to more"),
    }
    for name, (write, _) in cases.items():
        write(tmp_path / name)
    (tmp_path / "widest.csv").write_text(f"{header}\n{row}\n")
    command = [sys.executable, "-c", CAPPED, *cases, "widest.csv"]
    *refusals, rows = map(json.loads, subprocess.check_output(command, cwd=tmp_path).splitlines())
    assert rows == 1
    for (name, (_, expected)), refusal in zip(cases.items(), refusals, strict=True):
        assert name in refusal
        assert expected in refusal


def test_a_category_with_too_many_levels_is_refused():
    levels = [f"ward {place}" for place in range(limits.MAX_CATEGORY_LEVELS + 1)]
    outcome = Outcome(name="died", positive=["1"], negative=["0"])
    schema = Schema(name="s", features=[Column(name="ward", kind="category", levels=levels)], outcome=outcome)
    with pytest.raises(UserError, match="'ward' is over the limit of 1,000 levels"):
        read_cohort(pd.DataFrame({"ward": levels[:2], "died": [0, 1]}), schema)


def test_the_manual_states_every_limit():
    page = (CHECKOUT / "docs/limits.md").read_text(encoding="utf-8")
    for module in (limits, scorer, files, manifest):
        for name, value in vars(module).items():
            if name.startswith(("MAX_", "MOST_")):
                assert (f"{value // 10**6:,} MB" if name.endswith("BYTES") else f"{value:,}") in page, name
