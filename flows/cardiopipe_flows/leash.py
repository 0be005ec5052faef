"""Child processes that cannot outlive the process that started them.

Each child runs in a process group of its own, under a keeper that holds the reading end of a pipe. The pipe
closes when its owner lets go or dies, even by `kill -9`, and the keeper then ends the whole group.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

GRACE_SECONDS = 5


class Leash:
    """On leaving its `with` block, ends whatever it started."""

    def __enter__(self) -> Self:
        self._lock = threading.Lock()
        self._keepers: list[subprocess.Popen[str]] = []
        self._held = True
        self._reader, self._writer = os.pipe()
        return self

    def start(self, command: Sequence[str], **options: Any) -> subprocess.Popen[str]:
        """Like `subprocess.Popen`, from any thread."""
        with self._lock:
            if not self._held:
                raise InterruptedError("The run has been stopped.")
            keeper = subprocess.Popen(
                [sys.executable, "-I", "-S", __file__, *command],
                stdin=self._reader,
                start_new_session=True,
                text=True,
                errors="replace",
                **options,
            )
            self._keepers.append(keeper)
        return keeper

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._held = False
            os.close(self._writer)
            os.close(self._reader)
        for keeper in self._keepers:
            keeper.wait()


def keep(command: list[str]) -> int:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0, close_fds=False)

    def send(number: signal.Signals) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, number)

    def watch() -> None:
        os.read(0, 1)
        send(signal.SIGTERM)
        threading.Event().wait(GRACE_SECONDS)
        send(signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
    status = child.wait()
    # Workers of a command that crashed would otherwise live on, and hold its output open.
    send(signal.SIGKILL)
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(keep(sys.argv[1:]))
