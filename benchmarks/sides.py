"""Runs one side of a comparison in a process of its own, and reads its clocks and its memory.

That process may be in a peer's environment, so this module imports only the standard library at its top.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

CHECKOUT = Path(__file__).resolve().parent.parent
# Set, it makes every side report CPU seconds, which other work on the machine disturbs less.
CPU_TIME = "BENCHMARKS_CPU_TIME"
QUIET = {"DO_NOT_TRACK": "1", "DVC_NO_ANALYTICS": "1", "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
SAMPLE_SECONDS = 0.5

# What a side found. `seconds` has an entry for each repeat.
Found = dict[str, Any]


class SideError(Exception):
    """A side's process failed. The message is the end of its output."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def now() -> float:
    if not os.environ.get(CPU_TIME):
        return time.perf_counter()
    return time.process_time() + os.times().children_user + os.times().children_system


@contextmanager
def timed(seconds: list[float]) -> Iterator[None]:
    start = now()
    yield
    seconds.append(now() - start)


def repeated(job: Callable[[int], Any], repeats: int) -> tuple[list[float], list[Any]]:
    """The seconds and the result of `job(0)`, `job(1)` and so on."""
    seconds: list[float] = []
    results = []
    for repeat in range(repeats):
        with timed(seconds):
            results.append(job(repeat))
    return seconds, results


def per_call(function: Callable[[Any], Any], argument: Any, repeats: int) -> list[float]:
    """Seconds for one call, once warm. A quick function is called for a fifth of a second in each repeat."""
    calls = int(0.2 / min(repeated(lambda _: function(argument), 2)[0])) + 1
    seconds, _ = repeated(lambda _: deque(map(function, [argument] * calls), 0), repeats)
    return [each / calls for each in seconds]


def ours(function: Callable[..., Found], folder: Path, **arguments: Any) -> Found:
    """As a stage runs: one thread to a process."""
    from cardiopipe.stages.__main__ import ENVIRONMENT

    return _run(
        [sys.executable], f"{function.__module__}:{function.__name__}", folder, arguments, ENVIRONMENT
    )


def theirs(target: str, folder: Path, needs: Sequence[str] = (), **arguments: Any) -> Found:
    """`target` is MODULE:FUNCTION. With `needs`, it runs in an environment of just those, which uv keeps."""
    python = [sys.executable]
    if needs:
        if not (uv := shutil.which("uv") or shutil.which(CHECKOUT / ".tools" / "bin" / "uv")):
            raise SideError("This peer is installed by uv, which is absent. `make setup` fetches it.")
        packages = [f"--with={each}" for each in needs]
        python = [uv, "run", "--quiet", "--isolated", "--no-project", "--python=3.11", *packages, "python"]
    return _run(python, target, folder, arguments, {})


def _run(python: list[str], target: str, folder: Path, arguments: Found, settings: dict[str, str]) -> Found:
    path = os.pathsep.join(filter(None, [str(CHECKOUT), os.environ.get("PYTHONPATH")]))
    command = [*python, "-m", __name__, target, json.dumps(arguments)]
    environment, peak = os.environ | QUIET | settings | {"PYTHONPATH": path}, 0
    with (
        TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as process,
    ):
        while process.poll() is None:
            peak = max(peak, _memory(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(SAMPLE_SECONDS)
        if process.returncode:
            log.seek(0)
            raise SideError(f"{target} ended with status {process.returncode}:\n{log.read()[-2000:]}")
    return json.loads((folder / "found.json").read_text()) | {"gigabytes": peak / 1e9}


def _memory(pid: int) -> int:
    """The bytes of a process and its descendants. On Linux, the pages that they share count once."""
    import psutil

    total = 0
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for each in (parent, *parent.children(recursive=True)):
            total += each.memory_full_info().pss if sys.platform == "linux" else each.memory_info().rss
    return total


if __name__ == "__main__":
    module, name = sys.argv[1].split(":")
    found = getattr(import_module(module), name)(**json.loads(sys.argv[2]))
    Path("found.json").write_text(json.dumps(found))
