"""`python -m cardiopipe.stages.link`: gives a queued DVC experiment the files that Git ignores.

Such an experiment runs in a copy of what Git tracks. It would lack the users' tables, and would train
without the accepted files and never say so. As the first stage, it also checks `params.yaml` before DVC
puts a study's name into any command or path.
"""

import os
from pathlib import Path

from cardiopipe.core.params import load_params
from cardiopipe.core.workspace import Workspace
from cardiopipe.stages.__main__ import as_stage

MARKER = Path("artifacts") / ".linked"


def link_missing(original: Path, copy: Path) -> None:
    if original.is_dir() and copy.is_dir() and not copy.samefile(original):
        for entry in original.iterdir():
            link_missing(entry, copy / entry.name)
    elif original.exists() and not os.path.lexists(copy):
        copy.parent.mkdir(parents=True, exist_ok=True)
        if original.is_dir():
            # DVC does not look into a linked folder within a dependency.
            copy.mkdir()
            link_missing(original, copy)
        else:
            copy.symlink_to(original)


def main() -> None:
    here = Path.cwd()
    workspace = Path(os.environ.get("DVC_ROOT", here))
    params = load_params(Workspace(here).params)
    if not workspace.samefile(here):
        for path in ("data", *(study.source for study in params.studies.values())):
            # The copy lies deep in the workspace, but enough `..` would lead out of that too.
            if Path(os.path.normpath(here / path)).is_relative_to(workspace):
                link_missing(workspace / path, here / path)
        for path in (params.code, "registry"):
            if (workspace / path).exists() and not os.path.lexists(here / path):
                (here / path).symlink_to(workspace / path)
    MARKER.parent.mkdir(exist_ok=True)
    # DVC stops at a dependency that does not exist.
    for study in params.studies:
        Workspace(here).scan_links(study).mkdir(parents=True, exist_ok=True)
    MARKER.touch()


if __name__ == "__main__":
    with as_stage():
        main()
