"""Independent jobs on every core."""

import gc
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context, parent_process
from threading import Thread
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from cardiopipe.core.errors import WAS_KILLED, UserError

Job = TypeVar("Job")
Result = TypeVar("Result")

# Each worker holds a stack and its data, so their number bounds a stage's memory.
MOST_WORKERS = 8

_inherited: list[Any] = []


def parallel_map(work: Callable[[Job], Result], jobs: Sequence[Job], *, serial: bool = False) -> list[Result]:
    """`work` on each job, one thread apiece, so that no result depends on the number of cores.

    Workers are forked, and so inherit the data and the imports, which cost more than most jobs.
    Forking is safe with these libraries only on Linux; elsewhere the jobs take turns.
    """
    with threadpool_limits(1):
        if sys.platform == "linux" and not serial and parent_process() is None:
            workers = min(len(os.sched_getaffinity(0)), len(jobs), MOST_WORKERS)
            if workers > 1:
                return _in_workers(work, jobs, workers)
        return [work(job) for job in jobs]


def _in_workers(work: Callable[[Job], Result], jobs: Sequence[Job], workers: int) -> list[Result]:
    try:
        with ProcessPoolExecutor(workers, get_context("fork"), _inherit, (work, jobs)) as pool:
            return list(pool.map(_run, range(len(jobs))))
    except BrokenProcessPool:
        raise UserError(f"A worker {WAS_KILLED}") from None


def _inherit(work: Any, jobs: Any) -> None:
    _inherited[:] = work, jobs
    # A search for garbage would write to every inherited object, and so copy the parent's memory.
    gc.freeze()
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker whose stage was killed would otherwise wait for its next job for ever."""
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _run(index: int) -> Any:
    work, jobs = _inherited
    return work(jobs[index])
