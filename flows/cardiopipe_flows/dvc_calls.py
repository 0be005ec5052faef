"""Calls to DVC. Each is a subprocess, because DVC's locks tell their holders apart by process id."""

import json
import os
import re
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from cardiopipe.core.errors import WAS_KILLED, UserError
from cardiopipe.core.workspace import Workspace
from cardiopipe.stages.__main__ import USER_ERROR_PREFIX, USER_ERROR_STATUS
from cardiopipe_flows.leash import Leash

PYTHON = (sys.executable, "-P", "-m")
DVC = (*PYTHON, "cardiopipe_flows.dvc_process", "--wait-for-lock")
KEPT_LINES = 100
KILLED = ("-9", "137")
BLOCKED = "is busy, it is being blocked by"
BUSY = "A DVC command is running this study in the workspace. Wait until it ends, and run again."
FOOTER = "Having any troubles?"
# What DVC says about itself, among the lines of the stage.
CHATTER = re.compile(
    r"Running stage '|> |(Updating|Generating) lock file|To track the changes|\tgit add |To enable auto"
    r"|\tdvc config |Use `dvc push`|Data and pipelines are up to date|Stage '\S+' (didn't change|is cached)"
    r"|WARNING: Process .* had been killed|WARNING: '.*' is empty\."
)

Ending = Literal["Completed", "Fresh", "Restored"]


class StageError(Exception):
    """A stage crashed. The message ends with its last output."""


@dataclass(frozen=True)
class Stage:
    name: str
    description: str
    upstream: list[str]
    # Judged on the files as they are now. A change upstream can still make the stage run.
    changed: bool

    @property
    def study(self) -> str:
        return self.name.partition("@")[2]


def environment() -> dict[str, str]:
    """`python` in `params.yaml` must find this interpreter, whether or not its environment is active."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    return {**os.environ, "PATH": path, "DVC_NO_ANALYTICS": "1", "PYTHONUNBUFFERED": "1"}


def read_graph(folder: Path, studies: Sequence[str]) -> list[Stage]:
    """The stages that the studies need, or every stage if none is named."""
    answer = _ask([*PYTHON, "cardiopipe_flows.survey", *studies], folder)
    stages = [Stage(**stage) for stage in json.loads(answer.splitlines()[-1])]
    return [replace(stage, changed=stage.changed or _is_outdated(stage.name, folder)) for stage in stages]


def _is_outdated(name: str, folder: Path) -> bool:
    from cardiopipe.stages.inputs import is_outdated

    stage, _, study = name.partition("@")
    return bool(study) and is_outdated(Workspace(folder), study, stage)


def cache_folder(folder: Path) -> Path:
    return Path(_ask([*DVC, "cache", "dir"], folder).removesuffix("\n"))


def reproduce(stage: str, folder: Path, leash: Leash, show: Callable[[str], None]) -> Ending:
    """Bring one stage up to date, handing `show` each line that it prints, as far as any error."""
    ending = _repro(stage, folder, leash, show)
    # After an edit at the wrong moment, DVC holds an older result for fresh, in its run cache too.
    return _repro(stage, folder, leash, show, "--force") if _is_outdated(stage, folder) else ending


def _repro(stage: str, folder: Path, leash: Leash, show: Callable[[str], None], *options: str) -> Ending:
    process = leash.start(
        [*DVC, "repro", *options, "--single-item", stage],
        cwd=folder,
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    ending: Ending = "Completed"
    output: deque[str] = deque(maxlen=KEPT_LINES)
    failing = False
    assert process.stdout
    with process.stdout:
        for line in map(str.rstrip, process.stdout):
            if line.startswith(f"Stage '{stage}' didn't change"):
                ending = "Fresh"
            elif line.startswith(f"Stage '{stage}' is cached"):
                ending = "Restored"
            # An error is told once, by the exception.
            failing = failing or line.startswith((USER_ERROR_PREFIX, "Traceback (", "ERROR: "))
            if failing:
                output.append(line)
            elif line and not CHATTER.match(line):
                output.append(line)
                show(line)
    if process.wait():
        raise _failure(stage, "\n".join(output).rstrip())
    return ending


def _failure(stage: str, output: str) -> Exception:
    status = None
    if exited := re.search(r"ERROR: failed to reproduce .*, exited with (-?\d+)$", output):
        status, output = exited[1], output[: exited.start()].rstrip()
    message = re.search(f"^{USER_ERROR_PREFIX}(.*)", output, re.MULTILINE | re.DOTALL)
    if message and status == str(USER_ERROR_STATUS):
        return UserError(f"{stage}: {message[1]}")
    if BLOCKED in output:
        return UserError(BUSY)
    if status in KILLED:
        return StageError(f"{stage} {WAS_KILLED}")
    return StageError(f"{stage} crashed. Its last output:\n{output.partition(FOOTER)[0].rstrip()}")


def _ask(command: Sequence[str], folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)
    if done.returncode == USER_ERROR_STATUS:
        raise UserError(BUSY if BLOCKED in done.stderr else done.stderr.strip())
    if done.returncode:
        raise StageError(f"DVC could not read {folder}:\n{done.stderr.partition(FOOTER)[0].strip()}")
    return done.stdout
