"""How often a file is held. `python -m tests.feed.holds` prints the figures of docs/new-data.md."""

import tempfile
from pathlib import Path

import numpy as np

from cardiopipe.feed.faults import Inspector
from tests.feed.clinic import make_clinic
from tests.monitoring import wards


def scaled(values, name, factor):
    values[:, wards.AT[name]] *= factor
    return values


def zeroed(values):
    values[:, wards.AT["pulse"]] = 0
    return values


SOUND = {
    "Unchanged": lambda values: values,
    **{f"{name} shifted by one SD": lambda v, name=name: wards.shifted(v, name) for name in wards.NUMBERS},
}
BROKEN = {
    "cholesterol in mmol/l": ("cholesterol", wards.in_another_unit),
    "pressure times 2.2": ("pressure", lambda values: scaled(values, "pressure", 2.2)),
    "emptied column": ("vessels", wards.emptied),
    "column of zeros": ("pulse", zeroed),
    "codes of 85% and 15% swapped": ("sugar", lambda values: wards.swapped(values, "sugar", 0, 1)),
    "codes of 8% and 48% swapped": ("pain", lambda values: wards.swapped(values, "pain", 0, 3)),
    "codes of 32% and 68% swapped": ("sex", lambda values: wards.swapped(values, "sex", 0, 1)),
}


def held_share(change, rows, column=None, files=200):
    """Over ten sources of 300 patients. With a column, the share that is held for that column."""
    random, held = np.random.default_rng(0), 0
    for _ in range(10):
        inspector = Inspector(wards.SCHEMA, wards.patients(random, 300), np.zeros(300, int), 0.01)
        for _ in range(files // 10):
            named = [fault.column for fault in inspector.features(change(wards.patients(random, rows)))]
            held += column in named if column else bool(named)
    return held / files


def main():
    for title, (column, change) in ({title: (None, each) for title, each in SOUND.items()} | BROKEN).items():
        print(title, *(f"{held_share(change, rows, column):.1%}" for rows in (5, 60, 1000)), sep=" | ")
    with tempfile.TemporaryDirectory() as folder:
        clinic = make_clinic(Path(folder))
        for _ in range(300):
            clinic.write(clinic.draw(5))
        print("Held in a run of 300 sound files of 5 rows:", sum(f.fate == "held" for f in clinic.take_in()))


if __name__ == "__main__":
    main()
