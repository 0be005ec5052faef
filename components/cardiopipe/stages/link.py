"""`python -m cardiopipe.stages.link`: gives a queued DVC experiment the files that Git ignores.

Such an experiment runs in a copy of what Git tracks. It would lack the users' tables, and would train
without the accepted files and never say so.
"""

import os
from pathlib import Path

from ruamel.yaml import YAML

from cardiopipe.core.workspace import Workspace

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
    params = YAML(typ="safe").load(here / "params.yaml")
    if not workspace.samefile(here):
        for path in ("data", *(study["source"] for study in params["studies"].values())):
            link_missing(workspace / path, here / path)
        for path in (params["code"], "registry"):
            if (workspace / path).exists() and not os.path.lexists(here / path):
                (here / path).symlink_to(workspace / path)
    MARKER.parent.mkdir(exist_ok=True)
    # DVC stops at a dependency that does not exist.
    for study in params["studies"] or ():
        Workspace(here).scan_links(Path(str(study)).name).mkdir(parents=True, exist_ok=True)
    MARKER.touch()


if __name__ == "__main__":
    main()
