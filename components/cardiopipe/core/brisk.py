"""Spares a command the seconds that Python spends tidying up after PyTorch, Prefect and Evidently."""

import atexit
import gc
import os
import sys
from collections.abc import Callable

# Imports make a million objects that are never garbage. By default they are searched after every 700.
NEW_OBJECTS = 100_000


def run_briskly(main: Callable[[], None]) -> None:
    """For a whole process. It ends after its threads and the exit handlers of `main`, and unloads nothing."""
    status = 0

    def leave() -> None:
        try:
            sys.stdout.flush()
        except OSError as error:
            if not isinstance(error, BrokenPipeError):
                print(f"Error: The output could not be written: {error.strerror}.", file=sys.stderr)
            os._exit(status or 2)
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
