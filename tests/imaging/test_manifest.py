import math
from pathlib import Path

import pandas as pd
import pytest

from cardiopipe.core.errors import UserError
from cardiopipe.imaging import manifest
from cardiopipe.imaging.manifest import Entry, Exam, read_manifest

HEADER = "patient,view,phase,image,mask,ef,group"
ROWS = [
    "007,4CH,ED,a.png,m/a.png,55.5,g1",
    "7,2CH,,c.dcm,,40,",
    "007,4CH,ES,b.png,,55.5,g1",
]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"


@pytest.fixture
def read(tmp_path):
    def read(*lines, training=True, encoding="utf-8"):
        (tmp_path / "m.csv").write_bytes("\n".join(lines).encode(encoding))
        return read_manifest(tmp_path / "m.csv", training=training)

    return read


def expected(folder, lines=(2, 3, 4)):
    stills = [
        Entry(lines[0], 1, 0, folder / "a.png", folder / "m" / "a.png"),
        Entry(lines[2], 1, 1, folder / "b.png", None),
    ]
    clip = Entry(lines[1], 0, None, folder / "c.dcm", None)
    return [Exam("007", 1, 55.5, "g1", stills), Exam("7", 2, 40, None, [clip])]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").replace("m/", "m\\"),
        CLEAN.replace(",", ";").replace("55.5", "55,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("55.5", "55.5 %").replace("40", "40%"),
        CLEAN.replace("55.5", "0.555").replace("40", "0.4"),
        CLEAN.replace("55.5,g1\n7", ",\n7"),
        CLEAN.replace(HEADER, "Patient ID,VIEW,Phase,image_path,Mask,LVEF (%),Group"),
        CLEAN.replace(",", ";").replace("\n", ";1.234\n").replace("group;1.234", "group;depth"),
        CLEAN.replace("4CH,ED", "A4C,end-diastole").replace("4CH,ES", "4 chamber,Systole"),
        CLEAN.replace("4CH,ED", "ap4,ed").replace("2CH,", "Apical two-chamber view,cine"),
    ],
)
def test_a_manifest_as_people_write_it(text, read, tmp_path):
    assert read(text) == expected(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_are_those_that_an_editor_shows(encoding, end, read, tmp_path):
    lines = ["Échos of patient 007", "", f"{HEADER},note", "", f'{ROWS[0]},"très{end}flou"', ",,,,,,,"]
    text = end.join([*lines, f"{ROWS[1]},", "", f"{ROWS[2]},"])
    assert read(text, encoding=encoding) == expected(tmp_path, (5, 8, 10))


def test_workbooks_and_parquet_files(tmp_path):
    table = pd.DataFrame(
        [[cell or None for cell in row.split(",")] for row in ROWS], columns=HEADER.split(",")
    )
    table["ef"] = table["ef"].astype(float)
    table.to_parquet(tmp_path / "m.parquet")
    table.to_excel(tmp_path / "m.xlsx", index=False, startrow=2)
    assert read_manifest(tmp_path / "m.parquet", training=True) == expected(tmp_path)
    assert read_manifest(tmp_path / "m.xlsx", training=True) == expected(tmp_path, (4, 5, 6))


def test_paths_do_not_depend_on_the_working_folder(read, tmp_path, monkeypatch):
    read("patient,view,image", "a,2CH,/scans/a.dcm", "a,4CH,b.dcm", training=False)
    monkeypatch.chdir(tmp_path)
    (exam,) = read_manifest(Path("m.csv"), training=False)
    assert [entry.image for entry in exam.entries] == [Path("/scans/a.dcm"), tmp_path / "b.dcm"]


@pytest.mark.parametrize("name", ["two  spaces/a.dcm", "Jose\u0301/a.dcm", "scans/at 10.15\u202fAM.dcm"])
def test_a_file_is_found_whatever_the_spaces_and_accents_in_its_path(name, read, tmp_path):
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).touch()
    (exam,) = read("patient,view,image", f"a,2CH,{name}", training=False)
    assert exam.entries[0].image == tmp_path / name


def test_prediction_ignores_ef_and_mask(read):
    (exam,) = read(HEADER, "a,2CH,,a.dcm,m.png,900,", "a,4CH,,b.dcm,m.png,low,", training=False)
    assert math.isnan(exam.ef)
    assert not exam.problems
    assert [entry.mask for entry in exam.entries] == [None, None]


def test_a_blank_ef_is_no_problem(read):
    exams = read(HEADER, "a,2CH,,a.dcm,,,", "b,4CH,,b.dcm,,n/a,")
    assert [(math.isnan(exam.ef), exam.problems) for exam in exams] == [(True, [])] * 2


@pytest.mark.parametrize(
    ("rows", "line", "cause"),
    [
        (["a,PLAX,ED,x.png,,55,g"], 3, "view is unknown"),
        (["a,,ED,x.png,,55,g"], 3, "view is blank"),
        (["a,4CH,mid,x.png,,55,g"], 3, "phase is unknown"),
        (["a,4CH,,x.PNG,,55,g"], 3, "is a still, and has no phase"),
        (["a,4CH,ED,x.png,,55,g"], 3, "4CH view has no ES frame"),
        (["a,4CH,ED,x.png,,55,g", "a,4CH,ES,,,55,g"], 4, "image is blank"),
        (["a,4CH,ED,x.png,,55,g", "a,4CH,ES,y.png,,55,g", "A,a4c,es,z.png,,55,g"], 5, "line 4 already gives"),
        (["a,4CH,,x.dcm,,55,g", "a,4CH,ES,y.png,,55,g"], 4, "line 3 already gives"),
        (["a,4CH,,x.dcm,,56,g"], 3, "EF differs"),
        (["a,4CH,,x.dcm,,55,h"], 3, "group differs"),
        *[
            ([f"a,4CH,,x.dcm,,{ef},g"], 3, "not a percentage")
            for ef in (0, 0.55, 155, -5, ">55", "50-55", "low")
        ],
    ],
)
def test_a_faulty_row_costs_only_its_view(rows, line, cause, read):
    faulty, sound = read(HEADER, "a,2CH,,a.dcm,,55,g", *rows, "b,2CH,,b.dcm,,60,g")
    (problem,) = faulty.problems
    assert problem.startswith(f"Line {line} of m.csv: ")
    assert cause in problem
    assert [entry.line for entry in faulty.entries] == [2]
    assert (sound.ef, len(sound.entries), sound.problems) == (60, 1, [])


def test_rows_with_no_patient_belong_to_nobody(read):
    named, nobody = read(HEADER, "1,2CH,,a.dcm,,55,", ",4CH,,b.dcm,,55,")
    assert (named.patient, len(named.entries), nobody.patient, nobody.entries) == ("1", 1, "", [])
    assert nobody.problems[0].startswith("Line 3 of m.csv: the patient is blank")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["patient,view,image", "a,2CH,a.dcm"], "no column 'ef'"),
        (["patient,ef", "a,55"], "no column 'view' or 'image'"),
        ([HEADER], "no data rows"),
        ([""], "empty"),
    ],
)
def test_a_faulty_file_is_refused(lines, cause, read):
    with pytest.raises(UserError, match=cause):
        read(*lines)


@pytest.mark.parametrize(("limit", "size"), [("MAX_ROWS", len(ROWS)), ("MAX_BYTES", len(CLEAN))])
def test_limits(limit, size, read, monkeypatch):
    monkeypatch.setattr(manifest, limit, size)
    assert len(read(CLEAN)) == 2
    monkeypatch.setattr(manifest, limit, size - 1)
    with pytest.raises(UserError, match="limit"):
        read(CLEAN)


def test_the_camus_manifest(mirror):
    exams = read_manifest(mirror / "echo-images" / "manifest.csv", training=True)
    assert [entry.line for exam in exams for entry in exam.entries] == list(range(2, 1602))
    assert sum(exam.ef < 45 for exam in exams) == 185
