"""The table that lists each patient's scans, one file to a row."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineWorkbook

from cardiopipe.cohorts.cells import distinct, id_text, name_key, tidy
from cardiopipe.cohorts.numbers import Numbers
from cardiopipe.cohorts.reading import PARQUET_START, WORKBOOK_STARTS, read_table
from cardiopipe.core.errors import UserError
from cardiopipe.core.scans import PHASES, VIEWS
from cardiopipe.core.schema import Column, Outcome, Schema

MAX_ROWS = 100_000
MAX_BYTES = 50_000_000
# How far past the last row's line the next one's is sought, in lines that are not empty.
LOOK_AHEAD = 50

# Each column's names, of which the first that the table has is used.
COLUMNS = {
    "patient": ("patient", "patient_id", "patient-id", "patient id"),
    "view": ("view",),
    "phase": ("phase",),
    "image": ("image", "image_path", "image_file", "image path", "image file"),
    "group": ("group",),
    "ef": ("ef", "lvef", "ef (%)", "lvef (%)", "ef %", "lvef %", "ejection_fraction", "ejection fraction"),
    "mask": ("mask", "mask_path", "mask_file", "mask path", "mask file"),
}
NEEDED = ("patient", "view", "image")
# In the order of VIEWS and PHASES, once all but letters and digits is gone.
VIEW_WORDS = tuple(re.compile(rf"(a|ap|apical)?{n}(c|ch|chambers?)?(view)?") for n in ("(2|two)", "(4|four)"))
PHASE_WORDS = (re.compile("ed|(end)?diastol(e|ic)"), re.compile("es|(end)?systol(e|ic)"))
NO_PHASE = ("", "clip", "cine", "loop", "video", "sequence")
STILLS = (".png", ".jpg", ".jpeg")


@dataclass(frozen=True)
class Entry:
    # As an editor or a spreadsheet numbers it.
    line: int
    # Places in VIEWS and PHASES. A clip has no phase.
    view: int
    phase: int | None
    image: Path
    mask: Path | None


@dataclass
class Exam:
    """A patient's rows. Each view in `entries` has either one clip or both phases."""

    patient: str
    # The patient's first data row, counted from 1.
    row: int
    ef: float = math.nan
    group: str | None = None
    entries: list[Entry] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Row:
    number: int
    line: int
    cells: dict[str, str]
    ef: float


@dataclass(frozen=True)
class _Folder:
    """Cells are read with their spaces and accents in one form, which a file's name may not have."""

    path: Path
    spellings: dict[Path, dict[str, str]] = field(default_factory=dict)

    def locate(self, text: str) -> Path:
        place = self.path
        for part in Path(text.replace("\\", "/")).parts:
            if place not in self.spellings:
                names = []
                with suppress(OSError):
                    names = [child.name for child in place.iterdir()]
                self.spellings[place] = {tidy(name): name for name in names} | {name: name for name in names}
            place /= self.spellings[place].get(part, part)
        return place


def read_manifest(path: Path, *, training: bool, start: Path | None = None) -> list[Exam]:
    """The patients in order of first appearance. Rows that name none form an exam whose `patient` is ''.

    Relative paths begin at `start`, which is the manifest's folder by default. A run in a private
    folder reaches the manifest through a link, so links are followed.
    """
    path = Path(path)
    columns = _read_columns(path, training)
    cells = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    patients: dict[str, list[_Row]] = {}
    rows = zip(_lines(path, cells), cells, _percentages(columns["ef"]), strict=True)
    for number, (line, texts, ef) in enumerate(rows, 1):
        patients.setdefault(id_text(texts["patient"]), []).append(_Row(number, line, texts, ef))
    folder = _Folder(start or path.resolve().parent)
    return [_exam(rows, path.name, folder, training) for rows in patients.values()]


def _read_columns(path: Path, training: bool) -> dict[str, list[str]]:
    """Every column as text, with '' for a gap and throughout one that is absent or not wanted."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path.name} is over a manifest's limit of {MAX_BYTES / 1e6:,.0f} MB. Split it.")
    # With a schema, the reader finds the header by its names, and lets other columns hold anything.
    schema = Schema(
        name="manifest",
        features=(Column(name="view", kind="category"),),
        outcome=Outcome(name="ef", positive=(), negative=()),
        id="patient",
    )
    table = read_table(path, schema, ids=[name for names in COLUMNS.values() for name in names])
    if len(table) > MAX_ROWS:
        raise UserError(f"{path.name} is over a manifest's limit of {MAX_ROWS:,} rows. Split it.")
    labels = {name_key(label): label for label in table.columns}
    found = {
        column: next((labels[key] for key in map(name_key, names) if key in labels), None)
        for column, names in COLUMNS.items()
        if training or column not in ("ef", "mask")
    }
    needed = (*NEEDED, "ef") if training else NEEDED
    if absent := [f"'{column}'" for column in needed if not found[column]]:
        raise UserError(
            f"{path.name} has no column {' or '.join(absent)}. A manifest needs {', '.join(needed)} "
            "and, for stills, phase. Add or rename the columns."
        )
    return {
        column: _texts(table[found[column]]) if found.get(column) else [""] * len(table) for column in COLUMNS
    }


def _texts(cells: pd.Series) -> list[str]:
    places, texts = distinct(cells)
    if cells.dtype.kind == "f":
        texts = [text.removesuffix(".0") for text in texts]
    return [texts[place].strip() if id_text(texts[place]) else "" for place in places]


def _percentages(texts: list[str]) -> list[float]:
    numbers = Numbers.parse(pa.array(texts, pa.string()))
    # No EF is in the thousands, so a mark is a decimal mark.
    values = np.fmin(numbers.with_point, numbers.with_comma)
    if numbers.bounded is not None:
        values[numbers.bounded] = np.nan
    bare = np.array(["%" not in text for text in texts])
    if not (values[bare] > 1).any():
        values[bare] = np.round(100 * values[bare], 10)
    return values.tolist()


def _lines(path: Path, rows: list[dict[str, str]]) -> Iterator[int]:
    """Each row's line: the next one that holds its cells. Titles and empty lines are no rows of the table."""
    filled = [(number, line) for number, line in enumerate(_plain_lines(path), 1) if line]

    def find(start: int, words: Sequence[str]) -> int:
        ahead = enumerate(filled[start : start + LOOK_AHEAD], start)
        return next((place for place, (_, line) in ahead if all(word in line for word in words)), start)

    at = find(0, NEEDED)
    for row in rows:
        at = find(at + 1, [_plain(row[column]) for column in ("patient", "view", "phase", "image")])
        yield filled[at][0] if at < len(filled) else at + 1


def _plain_lines(path: Path) -> list[str]:
    data = path.read_bytes()
    if data.startswith(PARQUET_START):
        return []
    if data.startswith(WORKBOOK_STARTS):
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
            tables = [sheet.to_python(skip_empty_area=False) for sheet in sheets]
        texts = ([_plain("".join(map(str, row))) for row in rows] for rows in tables)
        return max(texts, key=lambda lines: any(all(w in line for w in NEEDED) for line in lines))
    return [_plain(line.decode("ascii", "ignore")) for line in data.replace(b"\0", b"").splitlines()]


def _plain(text: str) -> str:
    """The letters and digits that are the same in every encoding."""
    return re.sub("[^a-z0-9]", "", text.lower())


def _exam(rows: list[_Row], name: str, folder: _Folder, training: bool) -> Exam:
    exam = Exam(rows[0].cells["patient"], rows[0].number)
    faults: list[tuple[int, str]] = []
    views: dict[int | None, list[Entry]] = {}
    spoiled = set()
    for row in rows:
        view, phase = _meaning(row.cells["view"], VIEW_WORDS), _meaning(row.cells["phase"], PHASE_WORDS)
        found = [*_label_faults(row, exam, training), *_scan_faults(row, view, phase)]
        faults += [(row.line, fault) for fault in found]
        if found or view is None:
            spoiled.add(view)
            continue
        mask = folder.locate(row.cells["mask"]) if row.cells["mask"] else None
        entry = Entry(row.line, view, phase, folder.locate(row.cells["image"]), mask)
        views.setdefault(view, []).append(entry)
    for view, entries in views.items():
        if clashes := list(_clashes(entries)):
            faults += clashes
        elif len(entries) == 2 or entries[0].phase is None:
            exam.entries += entries
        elif not spoiled & {view, None}:
            lone, other = entries[0], PHASES[1 - entries[0].phase]
            faults.append((lone.line, f"the {VIEWS[lone.view]} view has no {other} frame. Add a row for it."))
    exam.entries.sort(key=lambda entry: entry.line)
    exam.problems = [f"Line {line} of {name}: {fault}" for line, fault in sorted(faults)]
    return exam


def _meaning(text: str, words: tuple[re.Pattern[str], ...]) -> int | None:
    return next((place for place, word in enumerate(words) if word.fullmatch(_plain(text))), None)


def _label_faults(row: _Row, exam: Exam, training: bool) -> Iterator[str]:
    """Also gives the exam the row's EF and group, where it has none yet."""
    if not exam.patient:
        yield "the patient is blank. Give every row its patient's id."
        return
    if row.cells["ef"] not in ("", "-"):
        if not 1 < row.ef < 100:
            yield "the EF is not a percentage between 1 and 100. Write one number, such as 55."
        elif math.isnan(exam.ef):
            exam.ef = row.ef
        elif not math.isclose(row.ef, exam.ef):
            yield "the EF differs from that on the patient's earlier rows. Give each exam an id of its own."
    if group := row.cells["group"]:
        exam.group = exam.group or group
        if training and id_text(group) != id_text(exam.group):
            yield "the group differs from that on the patient's earlier rows. Give a patient one group."


def _scan_faults(row: _Row, view: int | None, phase: int | None) -> Iterator[str]:
    if view is None:
        yield f"the view is {'unknown' if row.cells['view'] else 'blank'}. Write {' or '.join(VIEWS)}."
    if not row.cells["image"]:
        yield "the image is blank. Name its file."
    if phase is None and name_key(row.cells["phase"]).strip("-") not in NO_PHASE:
        yield f"the phase is unknown. Write {' or '.join(PHASES)}, or leave it blank for a clip."
    elif phase is None and row.cells["image"].lower().endswith(STILLS):
        yield f"the image is a still, and has no phase. Write {' or '.join(PHASES)} in the column 'phase'."


def _clashes(entries: list[Entry]) -> Iterator[tuple[int, str]]:
    """The faults among one view's rows. There is no telling which row is right, so the view is lost."""
    for place, entry in enumerate(entries):
        for earlier in entries[: min(place, len(PHASES))]:
            if entry.phase == earlier.phase or None in (entry.phase, earlier.phase):
                fault = f"line {earlier.line} already gives this view and phase. Keep one of the two rows."
                yield entry.line, fault
                break
