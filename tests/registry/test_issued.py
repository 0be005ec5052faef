import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

from cardiopipe.core.errors import UserError
from cardiopipe.core.workspace import Workspace
from cardiopipe.registry.issued import IssuedLog, read_issued, record_issued

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)


def test_risks_come_back_oldest_first_under_one_spelling(workspace):
    later = (NOON + timedelta(days=1)).astimezone(timezone(timedelta(hours=-8)))
    record_issued(workspace, "s", [" A1", 7.0, "'; DROP TABLE issued"], 2, [0.1, 1 / 3, 0.5], later)
    record_issued(workspace, "s", pd.Series(["7", None, "b"]), 1, np.array([0.2, 0.3, np.nan]), NOON)
    assert read_issued(workspace, "s", [7, "a1", "a1", "nobody"]).to_dict("list") == {
        "id": ["7", "a1", "7"],
        "time": [NOON, later, later],
        "version": [1, 2, 2],
        "risk": [0.2, 0.1, 1 / 3],
    }
    assert len(read_issued(workspace, "s")) == 4


def test_reading_no_log_makes_none(workspace):
    empty = read_issued(workspace, "s")
    assert (len(empty), str(empty.time.dt.tz), list(workspace.root.iterdir())) == (0, "UTC", [])


def test_the_log_is_private_and_indexed(workspace):
    with closing(IssuedLog(workspace, "s")) as log:
        log.record(["a"], 1, [0.5])
        assert {stat.S_IMODE(file.stat().st_mode) for file in workspace.feed("s").iterdir()} == {0o600}
    with closing(sqlite3.connect(log.file)) as connection:
        [plan] = connection.execute("EXPLAIN QUERY PLAN SELECT * FROM issued WHERE id = 'a'")
    assert "USING INDEX" in plan[-1]


def test_simultaneous_writers_lose_nothing(workspace):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda i: record_issued(workspace, "s", [i], 1, [0.5]), range(24)))
    assert sorted(read_issued(workspace, "s").id.astype(int)) == list(range(24))


def test_a_damaged_log_is_named(workspace):
    workspace.feed("s").mkdir(parents=True)
    (workspace.feed("s") / "issued.sqlite").write_text("not a database" * 50)
    with pytest.raises(UserError, match=r"issued\.sqlite, cannot be used"):
        record_issued(workspace, "s", ["a"], 1, [0.5])
