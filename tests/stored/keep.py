"""`python -m tests.stored.keep NAME WORKSPACE STUDY TABLE [FILE…]`: keep a champion for later releases.

It copies the study's registry, the table and any files beside it that the table names, and records the risks
that this release gives. Use simulated patients only: a version holds its training rows.
"""

import shutil
import sys
from pathlib import Path

from cardiopipe.core.workspace import Workspace
from cardiopipe.registry.manifest import REPORT
from cardiopipe_flows.prediction import predict_file

STORED = Path(__file__).parent


def keep(name, workspace, study, table, *files):
    folder, workspace = STORED / name, Workspace(Path(workspace))
    folder.mkdir()
    predict_file(study, Path(table), folder / "risks.csv", workspace=workspace)
    left_out = shutil.ignore_patterns(REPORT, "lock", "*.sqlite*")
    shutil.copytree(workspace.registry(study), folder / "registry", ignore=left_out)
    shutil.copy(table, folder / "patients.csv")
    for file in files:
        shutil.copy(file, folder)


if __name__ == "__main__":
    keep(*sys.argv[1:])
