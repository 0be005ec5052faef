"""Hands labelled patients whose follow-up is over to the pipeline."""

import hashlib
import os
from pathlib import Path

from cardiopipe.core.schema import Schema
from cardiopipe.feed.accepted import ARRIVAL, COPY, releases
from cardiopipe.feed.changes import as_rows
from cardiopipe.feed.ledger import Ledger, Patient
from cardiopipe.feed.rows import copy_of


def release(ledger: Ledger, patients: list[Patient], schema: Schema, folder: Path) -> None:
    """The file comes first. After a crash its rows are released again, which changes nothing."""
    rows = as_rows(patients, schema)
    rows.loc[[bool(each.suspect) for each in patients], schema.outcome.name] = None
    rows[ARRIVAL], rows[COPY] = [each.arrival for each in patients], [copy_of(each.key) for each in patients]
    content = rows.to_parquet(index=False)
    place = max((int(file.name.partition("-")[0]) for file in releases(folder)), default=0) + 1
    folder.mkdir(parents=True, exist_ok=True)
    staging = folder / ".releasing"
    with staging.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    staging.replace(folder / f"{place:06}-{hashlib.sha256(content).hexdigest()[:16]}.parquet")
    with ledger.db:
        for patient in patients:
            patient.waiting, patient.released = False, True
        ledger.put(*patients)
