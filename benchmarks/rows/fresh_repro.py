"""`dvc repro` with nothing to do: the default studies against a chain of as many trivial stages."""

import subprocess
import sys
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from pathlib import Path

from ruamel.yaml import YAML

from benchmarks.lines import Line, Run, speed
from benchmarks.sides import QUIET, Found, SideError, ours, repeated, theirs
from cardiopipe.core.params import load_params, read_tree
from cardiopipe_flows.dvc_calls import environment
from cardiopipe_flows.scaffold import make_workspace

NOTHING_TO_DO = "Data and pipelines are up to date"


def compare(run: Run) -> Iterator[Line]:
    make_workspace(real := run.folder / "real")
    # A quick search leaves the same stages, dependencies and outputs.
    tree = read_tree(real / "params.yaml")
    for (*sections, setting), ceiling in load_params(real / "params.yaml").lowered().items():
        reduce(getitem, sections, tree)[setting] = ceiling
    YAML().dump(tree, real / "params.yaml")
    _dvc(real, "repro")

    (trivial := run.folder / "trivial").mkdir()
    subprocess.run(["git", "init", "--quiet"], cwd=trivial, check=True)
    (trivial / ".dvc").mkdir()
    (trivial / ".dvc" / "config").write_text((real / ".dvc" / "config").read_text())
    (trivial / "out0").write_text("start")
    stages = {
        f"stage{i}": {"cmd": f"echo {i} > out{i + 1}", "deps": [f"out{i}"], "outs": [f"out{i + 1}"]}
        for i in range(len(read_tree(real / "dvc.lock")["stages"]))
    }
    YAML().dump({"stages": stages}, trivial / "dvc.yaml")
    _dvc(trivial, "repro")

    own = ours(idle, run.folder, workspace=str(real), repeats=run.repeats(5))
    peer = theirs(f"{__name__}:idle", run.folder, workspace=str(trivial), repeats=run.repeats(5))
    yield speed(f"DVC, {len(stages)} trivial stages", 1 / 2, own, peer)


def idle(workspace: str, repeats: int) -> Found:
    seconds, outputs = repeated(lambda _: _dvc(Path(workspace), "repro"), repeats)
    if not all(NOTHING_TO_DO in output for output in outputs):
        raise SideError(f"A stage ran again in {workspace}. Was the code edited meanwhile?")
    return {"seconds": seconds}


def _dvc(folder: Path, command: str) -> str:
    arguments = [sys.executable, "-m", "dvc", command]
    done = subprocess.run(arguments, cwd=folder, env=environment() | QUIET, capture_output=True, text=True)
    if done.returncode:
        raise SideError(f"dvc {command} failed in {folder}:\n{done.stderr[-2000:]}")
    return done.stdout
