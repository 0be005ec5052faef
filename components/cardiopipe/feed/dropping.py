"""The drop folder: which of its files are complete, and how one leaves it without being lost."""

import errno
import os
import shutil
import signal
import sys
import time
from pathlib import Path

# What browsers, spreadsheets and transfer programs call a file that is not ready.
UNFINISHED_STARTS = (".", "~$")
UNFINISHED_ENDS = (".part", ".partial", ".filepart", ".tmp", ".crdownload")

Stamp = tuple[int, int, int]


def dropped(folder: Path) -> dict[Path, Stamp]:
    """Oldest first, since a later record replaces an earlier one."""
    found = {}
    for path in folder.rglob("*"):
        parts = path.relative_to(folder).parts
        unfinished = any(
            p.startswith(UNFINISHED_STARTS) or p.lower().endswith(UNFINISHED_ENDS) for p in parts
        )
        if not unfinished and path.is_file() and (stamp := _stamp(path)):
            found[path] = stamp
    return dict(sorted(found.items(), key=lambda item: (item[1][0], item[0])))


def wait_to_settle(files: dict[Path, Stamp], seconds: float) -> None:
    """Until the youngest would be old enough. A copy may keep its original's mtime, but not its ctime."""
    youngest = max((max(stamp[:2]) / 1e9 for stamp in files.values()), default=0)
    time.sleep(min(seconds, max(0, youngest + seconds - time.time())))


def is_complete(path: Path, stamp: Stamp) -> bool:
    return _stamp(path) == stamp and not _open_for_writing(path)


def shelve(path: Path, shelf: Path) -> None:
    """Moves the file. At every moment a whole copy is in one place or the other, or in both."""
    shelf.mkdir(parents=True, exist_ok=True)
    shelf.parent.chmod(0o700)
    target = shelf / path.name
    if not path.is_symlink():
        try:
            path.rename(target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
        else:
            return
    staging = shelf.parent / "copying"
    with path.open("rb") as source, staging.open("wb") as copy:
        shutil.copyfileobj(source, copy)
        copy.flush()
        os.fsync(copy.fileno())
    staging.replace(target)
    try:
        path.unlink()
    except PermissionError:
        # It would be copied again at every intake.
        target.unlink()
        raise


def _stamp(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _open_for_writing(path: Path) -> bool:
    """Finds a copy that has stalled. Linux refuses a read lease on such a file, if we own it."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        with path.open("rb") as file:
            # A writer who came during the lease would otherwise end this process with SIGIO.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return error.errno == errno.EAGAIN
    return False
