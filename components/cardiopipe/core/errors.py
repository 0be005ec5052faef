"""The error for mistakes that the user can put right."""

import errno
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

WAS_KILLED = "was killed, most likely for lack of memory. Free some, and run again."
FREE_SPACE = "Free some space, and run the command again."
GIVE_ACCESS = "Give your user access to it, and run the command again."
# Safetensors, Arrow, SQLite and DVC each report these in an error of their own, but keep the words.
STORAGE_CURES = {
    **dict.fromkeys(map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)), FREE_SPACE),
    **dict.fromkeys(map(os.strerror, (errno.EACCES, errno.EROFS)), GIVE_ACCESS),
    "database or disk is full": FREE_SPACE,
    "attempt to write a readonly database": GIVE_ACCESS,
}
LEAST_FREE_BYTES = 100_000


class UserError(Exception):
    """Its message names the cause and the cure, and is shown with no traceback."""


@contextmanager
def storage_explained() -> Iterator[None]:
    """A full disk or a closed folder becomes a `UserError`, however the library that met it says so."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        said = str(error)
        if isinstance(error, OSError) and error.filename:
            said = f"{error.filename}: {error.strerror}"
        # A process's output ends with its error, under the name of its class.
        last = re.sub(r"^[\w.]*Error: ", "", said.rstrip().rpartition("\n")[2])
        for words, cure in STORAGE_CURES.items():
            if words in last:
                raise UserError(f"{last.rstrip('.')}. {cure}") from None
        # With no room for its log, a process may fail without a word.
        if shutil.disk_usage(os.curdir).free < LEAST_FREE_BYTES:
            raise UserError(f"The workspace's disk is full. {FREE_SPACE}") from None
        raise


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that is not among the known ones."""
    names = list(known)
    close = get_close_matches(name, names, n=1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    return f"Unknown {kind} '{name}'.{hint} Choose from: {', '.join(names) or '(none)'}."
