"""Where a run executes: in the workspace or, if anything is overridden, in a private folder."""

import hashlib
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from ruamel.yaml import YAML

from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.dvc_calls import cache_folder
from cardiopipe_flows.overrides import Request, Tree

log = logging.getLogger("cardiopipe.run")

STATE = ".cardiopipe"
COPIED = ("dvc.yaml", ".dvcignore")
NOT_LINKED = {*COPIED, "params.yaml", "dvc.lock", "artifacts", "reports", ".dvc", ".git", STATE}
# The last line keeps DVC's table of file hashes in the folder, so that it goes when the folder does.
PRIVATE_CONFIG = """\
[core]
    no_scm = true
    analytics = false
    check_update = false
    site_cache_dir = .dvc/tmp/site
"""


def state_folder(workspace: Workspace, name: str) -> Path:
    folder = workspace.root / STATE / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def turn(workspace: Workspace, name: str = "workspace") -> Iterator[None]:
    """Hold the named lock, waiting for any other command that has it."""
    lock = FileLock(state_folder(workspace, "locks") / name)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info("Waiting for another run in this workspace")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def run_folder(request: Request) -> Iterator[Workspace]:
    """The folder to run in. If the block succeeds, the reports are in the real workspace afterwards."""
    workspace = request.workspace
    if request.overridden is None:
        with turn(workspace):
            yield workspace
        return
    # A run that is stopped leaves its folder, and the same command takes it up again.
    name = hashlib.sha256(repr((request.overridden, request.studies)).encode()).hexdigest()[:16]
    with turn(workspace, name):
        private = Workspace(state_folder(workspace, "runs") / name)
        _furnish(private, workspace, request.overridden)
        yield private
        # A plain run that is under way would take these reports for its own, and cache them.
        with turn(workspace):
            for study in request.studies:
                _publish(private.reports(study), workspace.reports(study))
        shutil.rmtree(private.root)


def _furnish(private: Workspace, workspace: Workspace, tree: Tree) -> None:
    """Paths are part of the key of DVC's run cache, so code and data are linked under their own names."""
    dvc = private.root / ".dvc"
    dvc.mkdir(parents=True, exist_ok=True)
    (dvc / "config").write_text(PRIVATE_CONFIG)
    cache = cache_folder(workspace.root)
    for shared in (cache, workspace.root / "registry"):
        shared.mkdir(parents=True, exist_ok=True)
    _link(dvc / "cache", cache)
    for entry in workspace.root.iterdir():
        if entry.name in COPIED:
            shutil.copyfile(entry, private.root / entry.name)
        elif entry.name not in NOT_LINKED:
            _link(private.root / entry.name, entry)

    def reachable(path: str) -> str:
        top = os.path.normpath(path).partition(os.sep)[0]
        return os.path.normpath(workspace.root / path) if top in (os.pardir, *NOT_LINKED) else path

    studies = {
        name: study | {"source": reachable(study["source"])} for name, study in tree["studies"].items()
    }
    # The round-trip writer keeps the order of keys, which is the order of a search's dimensions.
    YAML().dump(tree | {"code": reachable(tree["code"]), "studies": studies}, private.params)


def _link(link: Path, target: Path) -> None:
    link.unlink(missing_ok=True)
    link.symlink_to(target)


def _publish(source: Path, target: Path) -> None:
    """Old files are removed, never written into: they may be links to DVC's cache."""
    target.mkdir(parents=True, exist_ok=True)
    for entry in source.iterdir():
        old = target / entry.name
        if old.is_dir():
            shutil.rmtree(old)
        shutil.move(entry, old)
