"""Spares a command the seconds that Python spends tidying up after PyTorch, Prefect and Evidently."""

import atexit
import gc
import os
import sys
from collections.abc import Callable

# Imports make a million objects that are never garbage. By default they are searched after every 700.
NEW_OBJECTS = 100_000


def run_briskly(main: Callable[[], None]) -> None:
    """For a whole process. It ends once its threads and exit handlers have, and unloads no module."""
    status = 0

    def leave() -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)

    gc.set_threshold(NEW_OBJECTS)
    # The first to be registered is the last to run.
    atexit.register(leave)
    try:
        main()
    except BaseException as error:
        if isinstance(error, SystemExit) and isinstance(error.code, int):
            status = error.code
        else:
            atexit.unregister(leave)
        raise
