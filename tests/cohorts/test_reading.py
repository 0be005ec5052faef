import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardiopipe.cohorts.known import KNOWN
from cardiopipe.cohorts.reading import read_table
from cardiopipe.core.errors import UserError

CLEAN = """\
age,platelets,oldpeak,pain,ill
63,265000,2.3,sévère,1
67,1250,1.25,none,0
41,,0.5,légère,0
55,327000,,modérée,1
"""
EXPECTED = pd.read_csv(io.StringIO(CLEAN))
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("265000", "265.000").replace("1250", "1.250"),
    "thousands spaces": EUROPEAN.replace("265000", "265\u00a0000"),
    "quoted thousands": CLEAN.replace("265000", '"265,000"').replace("1250", '"1,250"'),
    "quoted decimal commas": re.sub(r"(\d)\.(\d+)", r'"\1,\2"', CLEAN),
    "spaces and quotes": CLEAN.replace("265000", '"265000"').replace(",", ", "),
    "title": "Heart clinic, 2024\n\n" + CLEAN,
    "title with separators": "Heart clinic;;;;\nExported;12.01.2024;;;\n" + EUROPEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "group names": "Patient,Tests,,,Outcome\n" + CLEAN,
    "units": f"{HEADER}\nyears,/µl,mm,,\n{BODY}",
    "totals": CLEAN + "Total,593250,4.05,,2\n",
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,,,\n"),
    "blank columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "trailing separator on rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "missing marks": CLEAN.replace("41,,", "41,?,").replace("327000,,", "327000,N/A,"),
    "padding": CLEAN.replace("none", "none\0"),
    "full-width digits": CLEAN.replace("63", "６３"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, schema=None):
        file = tmp_path / "table.csv"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(file, schema)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_saved_form_gives_the_clean_table(read, form):
    pd.testing.assert_frame_equal(read(FORMS[form]), EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings(read, encoding):
    pd.testing.assert_frame_equal(read(EUROPEAN.encode(encoding)), EXPECTED)


def test_parquet_and_excel(tmp_path):
    EXPECTED.set_axis([4, 2, 9, 7]).to_parquet(tmp_path / "table.parquet")
    with pd.ExcelWriter(tmp_path / "table.xlsx") as book:
        pd.DataFrame({"Notes": ["Exported today"]}).to_excel(book, sheet_name="About", index=False)
        EXPECTED.to_excel(book, sheet_name="Patients", index=False, startrow=2, startcol=1)
    pd.testing.assert_frame_equal(read_table(tmp_path / "table.parquet"), EXPECTED, check_dtype=False)
    pd.testing.assert_frame_equal(read_table(tmp_path / "table.xlsx"), EXPECTED)


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_every_encoding_of_parquet_text_is_read(tmp_path, encoding):
    EXPECTED.to_parquet(
        file := tmp_path / "a.parquet", use_dictionary=False, column_encoding={"pain": encoding}
    )
    pd.testing.assert_frame_equal(read_table(file), EXPECTED, check_dtype=False)


def test_a_far_cell_that_only_has_a_format_is_no_part_of_the_table(tmp_path):
    with pd.ExcelWriter(tmp_path / "table.xlsx") as book:
        EXPECTED.to_excel(book, sheet_name="Patients", index=False)
        book.sheets["Patients"]["XFD1048576"].number_format = "0.0"
    pd.testing.assert_frame_equal(read_table(tmp_path / "table.xlsx"), EXPECTED)


def test_several_sheets_are_told_apart_by_the_schema_or_refused(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"code": ["a"], "meaning": ["b"]}).to_excel(book, sheet_name="Codes", index=False)
        EXPECTED.to_excel(book, sheet_name="Patients", index=False)
    pd.testing.assert_frame_equal(read_table(tmp_path / "book.xlsx", KNOWN["cleveland"].schema), EXPECTED)
    with pytest.raises(UserError, match="several sheets: Codes, Patients"):
        read_table(tmp_path / "book.xlsx")


@given(
    rows=st.lists(
        st.tuples(
            st.integers(-(10**9), 10**9),
            st.integers(-(10**6), 10**6).map(lambda hundredths: hundredths / 100),
            st.sampled_from(["a", "b, c", "d; e", 'f "g"', "it's", "=1+1"]),
        ),
        min_size=1,
        max_size=8,
    ),
    dialect=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ",")]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_pandas_writes_is_read_back(tmp_path_factory, rows, dialect, quoting):
    frame = pd.DataFrame(rows, columns=["count", "size", "note"])
    file = tmp_path_factory.mktemp("tables") / "table.csv"
    frame.to_csv(file, index=False, sep=dialect[0], decimal=dialect[1], quoting=quoting)
    pd.testing.assert_frame_equal(read_table(file), frame, check_dtype=False)


def test_negative_numbers_as_accounts_write_them(read):
    assert read("change,ill\n(0.5),1\n0.25-,0\n-1,0\n2,1\n").change.tolist() == [-0.5, -0.25, -1, 2]


def test_identifiers_keep_their_digits(read):
    table = read("short,long,mixed\n007,12345678901234567890,1\n012,12345678901234567891,2\n3,4,A3\n")
    assert table.short.tolist() == ["007", "012", "3"]
    assert table.long[1] == "12345678901234567891"
    assert table.mixed.tolist() == ["1", "2", "A3"]


@pytest.mark.parametrize(
    "content",
    [
        "occlusion,age\npartial,50\nnone,60\ntotal,70\n",
        "sex,age\nmale,unknown\nmale,60\nfemale,70\n",
        "sex,age\n?,?\nmale,60\nfemale,70\n",
    ],
)
def test_odd_patients_are_not_taken_for_totals_or_units(read, content):
    assert len(read(content)) == 3


def test_a_late_oddity_in_a_column_of_plain_decimals(read):
    plain = "a;b\n" + "1.5;1\n" * 200
    assert read(plain + "2,5;1\n 3;1\n").a[199:].tolist() == [1.5, 2.5, 3]
    np.testing.assert_array_equal(read(plain + "1.250;1\nNA;1\n;\n").a[199:], [1.5, 1.25, np.nan])


def test_a_word_among_decimal_commas_does_not_spoil_the_numbers(read):
    assert read("a;b\n1,5;1\n<0,1;2\n1.250;3\n").a.tolist() == ["1.5", "<0.1", "1250"]


def test_a_doubtful_column_that_the_schema_ignores_is_no_error(read):
    assert read("age;cost\n50;1.250\n60;2.500\n", KNOWN["cleveland"].schema).age.tolist() == [50, 60]


def test_a_title_is_not_the_first_row_of_a_headerless_original(read):
    known = KNOWN["cleveland"]
    table = read("Exported,2024" + "," * 12 + "\n" + known.originals[0].bundled.read_text(), known.schema)
    assert len(table) == 303


def test_headerless_originals(read):
    schema = KNOWN["statlog"].schema
    site = read("63.0,1.0,1.0,145.0,233.0,1.0,2.0,150.0,0.0,.7,3.0,?,6.0,2\n", schema)
    assert (site.oldpeak[0], site.num[0], np.isnan(site.ca[0])) == (0.7, 2, True)
    assert read("70 1 4 130 322 0 2 109 0 2.4 2 3 3 1\n", schema).num[0] == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("\ufeff \n\n", "is empty"),
        ("age,ill\n", "no data rows"),
        ("age,ill\n,\n", "no data rows"),
        ("age,Age ,ill\n1,2,3\n", "more than one column named 'age'"),
        ("63,1,145\n67,0,160\n", "no header"),
        ("63,M,145\n67,F,160\n", "no header"),
        ("Dear colleague\nhere is the table\n", "not a table"),
        (bytes(range(256)) * 20, "not a readable table"),
        (b"PK\x03\x04broken", "not a readable table"),
        (b"PAR1broken", "damaged Parquet"),
        ("a,b,c\n1,2,3\n\n4,5,6\n7,8\n", "Line 5 .* 2 fields"),
        ("a,b\n1,2,5\n3,4,5\n", "header .* 2 fields, but its rows have 3"),
        ('a,b\n1,x\n2,"y\n3,z\n', "never closed"),
        ("a;b\n7;1\n1.250;2\n", "Row 2 of 'a' is ambiguous"),
        ("a\tb\n1,250\t1\n", "Row 1 of 'a' is ambiguous"),
        (",".join(f"c{n}" for n in range(2001)) + "\n" + "1," * 2000 + "1\n", "more than 2,000 columns"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_bad_files_name_their_cause(read, content, cause):
    with pytest.raises(UserError, match=cause):
        read(content)


def test_missing_and_oversized_files(read, tmp_path, monkeypatch):
    with pytest.raises(UserError, match="There is no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(UserError, match="is a folder"):
        read_table(tmp_path)
    monkeypatch.setattr("cardiopipe.cohorts.limits.MAX_BYTES", 10)
    with pytest.raises(UserError, match="over the limit"):
        read(CLEAN)
