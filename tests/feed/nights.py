"""Ninety nights of a hospital's feed. `python -m tests.feed.nights` prints what they cost."""

import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from cardiopipe.monitoring.drift import Monitor
from tests.feed.clinic import make_clinic
from tests.monitoring import wards

NIGHTS, SHIFT, FOLLOW_UP = 90, 45, 20


@dataclass
class Hospital:
    """Its own records are the truth that the study must end up with."""

    clinic: object
    model: object
    records: list = field(default_factory=list)
    sent: list = field(default_factory=list)

    def send(self, frame):
        self.sent.append(self.clinic.write(frame, f"{len(self.sent)}.csv").read_bytes())

    def night(self, night):
        """Patients come unlabelled. Events are reported after 3 nights, and the rest after 18."""
        shift = (lambda values: wards.shifted(values, "pressure")) if night >= SHIFT else (lambda same: same)
        new = self.clinic.draw(int(self.clinic.draw.random.integers(5, 16)), shift).assign(night=night)
        new["issued"] = self.model.predict(new)["risk"]
        self.clinic.issue(new, new["issued"], night - 0.5)
        self.records.append(new)
        self.send(new.drop(columns=["ill", "issued"]))
        if night % 7 == 6:
            # Of a patient still in follow-up, or of one in training.
            old = self.records[night - 2 if night % 2 else night // 3]
            old.loc[0, "pulse"] += 1
            self.send(old[:1].drop(columns=["ill", "issued"]))
        if night == 30:
            self.send(self.sent[-1])
        everyone = pd.concat(self.records, ignore_index=True)
        reported = everyone["night"] + np.where(everyone["ill"], 3, 18)
        if (reported == night).any():
            self.send(everyone.loc[reported == night, ["mrn", "ill"]])
        if night == 60:
            self.send(
                pd.concat([self.clinic.source, everyone.assign(ill=everyone["ill"].where(reported <= 60))])
            )
        if night == 70:
            self.send(b"Export failed\n")

    def nights(self):
        """Yields the CPU time of each night's intake and watch."""
        for night in range(NIGHTS):
            self.night(night)
            started = time.process_time()
            self.clinic.take_in(night)
            self.clinic.watch(night)
            yield time.process_time() - started


def make_hospital(folder, bundle=None):
    clinic = make_clinic(folder, follow_up_days=FOLLOW_UP)
    return Hospital(clinic, clinic.crown(bundle or clinic.train()))


def main():
    with tempfile.TemporaryDirectory() as folder:
        hospital = make_hospital(Path(folder))
        seconds = np.array(list(hospital.nights()))
        for first in range(0, NIGHTS, 10):
            print(
                f"Nights {first + 1} to {first + 10}: median {np.median(seconds[first : first + 10]):.2f} s"
            )
        batch = wards.patients(np.random.default_rng(0), 1000)
        started = time.process_time()
        Monitor(hospital.model, hospital.clinic.params.monitor).judge(batch)
        print(f"A verdict on 1,000 rows: {time.process_time() - started:.3f} s")


if __name__ == "__main__":
    main()
