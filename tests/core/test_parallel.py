import os
import signal
import subprocess
import sys

import psutil
import pytest

from cardiopipe.core.errors import UserError
from cardiopipe.core.parallel import parallel_map

SLEEPERS = """
import time
from cardiopipe.core.parallel import parallel_map
parallel_map(lambda job: (print(job, flush=True), time.sleep(60)), [1, 2])
"""


def test_jobs_keep_their_order_and_raise_their_errors():
    assert parallel_map(lambda job: job * job, range(9)) == [job * job for job in range(9)]
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda job: 1 / job, [1, 0])


def test_a_killed_worker_gives_one_message(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    with pytest.raises(UserError, match="A worker was killed"):
        parallel_map(lambda job: job and os.kill(os.getpid(), signal.SIGKILL), [0, 1])


def test_workers_end_when_their_stage_is_killed():
    with subprocess.Popen([sys.executable, "-c", SLEEPERS], stdout=subprocess.PIPE) as stage:
        stage.stdout.readline()
        workers = psutil.Process(stage.pid).children()
        stage.kill()
    _, left = psutil.wait_procs(workers, timeout=5)
    assert [each for each in left if each.status() != psutil.STATUS_ZOMBIE] == []
