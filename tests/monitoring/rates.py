"""Alarm rates on simulated batches. `python -m tests.monitoring.rates` prints those of docs/monitoring.md."""

from functools import partial

import numpy as np

from cardiopipe.core.feed import MonitorSettings
from cardiopipe.monitoring.drift import Monitor
from tests.monitoring import wards

FAULTS = {
    **{f"{name} shifted by one SD": (name, partial(wards.shifted, name=name)) for name in wards.NUMBERS},
    "another unit": ("cholesterol", wards.in_another_unit),
    "emptied column": ("vessels", wards.emptied),
    "codes of 85% and 15% swapped": ("sugar", partial(wards.swapped, name="sugar", first=0, second=1)),
    "codes of 8% and 48% swapped": ("pain", partial(wards.swapped, name="pain", first=0, second=3)),
    "codes of 32% and 68% swapped": ("sex", partial(wards.swapped, name="sex", first=0, second=1)),
}


def monitors(rows, count=20, **options):
    """Each has its own reference, drawn from the one population."""
    randoms = (np.random.default_rng([rows, index]) for index in range(count))
    return [Monitor(wards.trained(random, rows, **options), MonitorSettings()) for random in randoms]


def verdicts(watching, rows, batches, fault=lambda values: values):
    random = np.random.default_rng(rows)
    return [watching[i % len(watching)].judge(fault(wards.patients(random, rows))) for i in range(batches)]


def false_alarms(watching, rows, batches=1000):
    return np.mean([verdict.drift for verdict in verdicts(watching, rows, batches)])


def named(watching, fault, batches=1000):
    column, change = FAULTS[fault]
    return np.mean([column in verdict.columns for verdict in verdicts(watching, 60, batches, change)])


if __name__ == "__main__":
    references = [monitors(rows) for rows in (150, 300, 70_000)]
    print("reference rows", 150, 300, 70_000, sep=" | ")
    for size in (60, 1000):
        print(f"undrifted, {size} rows", *(f"{false_alarms(w, size):.1%}" for w in references), sep=" | ")
    for name in FAULTS:
        print(name, *(f"{named(w, name):.1%}" for w in references), sep=" | ", flush=True)
