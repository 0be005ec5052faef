"""Spares a command the seconds that Python spends tidying up after PyTorch, Prefect and Evidently."""

import atexit
import gc
import os
import sys
from collections.abc import Callable

# Imports make a million objects that are never garbage. By default they are searched after every 700.
NEW_OBJECTS = 100_000


def run_briskly(main: Callable[[], None]) -> None:
    """For a whole process. It ends after its threads and exit handlers, and unloads no module."""
    gc.set_threshold(NEW_OBJECTS)
    try:
        main()
    except SystemExit as stop:
        if isinstance(stop.code, int):
            atexit.register(id, _Exit(stop.code))
        raise
    atexit.register(id, _Exit(0))


class _Exit:
    """Python lets go of the exit handlers' arguments once every handler has run, and before it unloads."""

    def __init__(self, status: int) -> None:
        self.status = status

    def __del__(self) -> None:
        try:
            sys.stdout.flush()
        except OSError as error:
            if not isinstance(error, BrokenPipeError):
                print(f"Error: The output could not be written: {error.strerror}.", file=sys.stderr)
            self.status = self.status or 2
        sys.stderr.flush()
        os._exit(self.status)
