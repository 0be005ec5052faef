"""`python -m cardiopipe_flows.survey [STUDY…]`: the graph of `dvc.yaml` and what has changed, as JSON.

One look at every stage costs what a single `dvc repro` does, so fresh stages need no call of their own.
DVC has no public interface for that, and this is the one module that reaches into it.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from dvc.dvcfile import LOCK_FILE, FileIsGitIgnored, Lockfile
from dvc.exceptions import DvcException, NotDvcRepoError
from dvc.repo import Repo
from dvc.repo.reproduce import get_active_graph, plan_repro
from dvc.rwlock import RWLOCK_FILE
from dvc.scm import SCMError
from dvc.stage import PipelineStage

from cardiopipe.core.brisk import run_briskly
from cardiopipe.core.errors import UserError
from cardiopipe.core.workspace import Workspace
from cardiopipe.stages.__main__ import USER_ERROR_STATUS


def survey(repo: Repo, studies: list[str]) -> list[dict[str, Any]]:
    """Hold DVC's lock, or `dvc.lock` could be read while another command is writing it."""
    _clear_abandoned_claims(Path(repo.tmp_dir, RWLOCK_FILE))
    graph = get_active_graph(_index(repo).graph)
    wanted = [
        stage
        for stage in graph
        if isinstance(stage, PipelineStage) and (not studies or stage.name.partition("@")[2] in studies)
    ]
    stages = plan_repro(graph, wanted) if wanted else []
    # `link` makes these too, but it has not run in a new workspace.
    for study in {stage.name.partition("@")[2] for stage in wanted}:
        Workspace(Path(repo.root_dir)).scan_links(study).mkdir(parents=True, exist_ok=True)
    made = tuple(f"{out.fs_path}/" for stage in stages for out in stage.outs)
    for stage in stages:
        for dep in stage.deps:
            if not f"{dep.fs_path}/".startswith(made) and not dep.exists:
                raise UserError(
                    f"{stage.addressing} needs {dep.def_path}, which does not exist. "
                    "Put it back, or correct its path in params.yaml."
                )
    return [
        {
            "name": stage.addressing,
            "description": stage.desc or "",
            # DVC's edges point at what a stage depends on.
            "upstream": [other.addressing for other in graph.successors(stage)],
            "changed": bool(stage.changed()),
        }
        for stage in stages
    ]


def _index(repo: Repo) -> Any:
    """DVC rewrites `dvc.lock` in place, so a kill or a full disk can tear it. The run cache makes it anew."""
    with suppress(DvcException):
        return repo.index
    lock = Path(repo.root_dir, LOCK_FILE)
    try:
        Lockfile(repo, str(lock)).load()
    except FileIsGitIgnored:
        raise
    except DvcException:
        if lock.exists():
            lock.replace(Path(repo.tmp_dir, "damaged.lock"))
    return repo.index


def _clear_abandoned_claims(file: Path) -> None:
    """DVC tears this file likewise. And it honours a dead command's claim once its process id is reused."""
    with suppress(FileNotFoundError, ValueError):
        claims = json.loads(file.read_bytes())
        readers = (holder for holders in claims.get("read", {}).values() for holder in holders)
        if any(map(_is_alive, [*claims.get("write", {}).values(), *readers])):
            return
    file.unlink(missing_ok=True)


def _is_alive(holder: dict[str, Any]) -> bool:
    try:
        return holder["cmd"].rpartition(" ")[2] in " ".join(psutil.Process(holder["pid"]).cmdline())
    except psutil.Error as error:
        return isinstance(error, psutil.AccessDenied)


def main() -> None:
    try:
        with Repo(_wait_for_lock=True) as repo, repo.lock:
            print(json.dumps(survey(repo, sys.argv[1:])))
        return
    except NotDvcRepoError:
        message = "This workspace has lost its .dvc folder. Run `dvc init` in it."
    except SCMError as error:
        message = f"{error}. DVC needs Git: run `git init` in the workspace."
    except DvcException as error:
        message = f"DVC cannot run this pipeline: {error} {error.__cause__ or ''}"
    except UserError as error:
        message = str(error)
    print(message, file=sys.stderr)
    sys.exit(USER_ERROR_STATUS)


if __name__ == "__main__":
    run_briskly(main)
