"""Ends a stage when the process that ran it is gone.

After `kill -9` of `dvc repro` alone, the stage would go on writing, and into the next run's outputs.
"""

import os
import signal
import time
from contextlib import suppress
from threading import Thread

import psutil

# DVC sets this for a stage's command, so every shell and wrapper between the two has it.
MARK = "DVC_STAGE"
POLL_SECONDS = 0.1


def end_with_runner() -> None:
    if MARK not in os.environ:
        return
    try:
        runner = psutil.Process().parent()
        while runner and not _is_unmarked(runner):
            runner = runner.parent()
        # Init adopts a stage whose runner died before this look. As a container's command, it is the runner.
        if runner and runner.pid == 1 and os.getsid(1) != os.getsid(0):
            _end()
        if runner:
            Thread(target=_watch, args=[runner], daemon=True).start()
    except psutil.NoSuchProcess:
        _end()


def _is_unmarked(process: psutil.Process) -> bool:
    try:
        return process.environ().get(MARK) != os.environ[MARK]
    except psutil.AccessDenied:
        return True


def _watch(runner: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        while runner.is_running() and runner.status() != psutil.STATUS_ZOMBIE:
            time.sleep(POLL_SECONDS)
    _end()


def _end() -> None:
    os.kill(os.getpid(), signal.SIGKILL)
