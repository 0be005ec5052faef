"""Real workspaces, driven through the commands that users type."""

import os
import subprocess
import sys
from pathlib import Path

from cardiopipe_flows.editing import edited

IDENTITY = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def shell(folder, *command, status=0):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | IDENTITY | {"PATH": path, "COLUMNS": "400"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + (done.stderr if status else "")


def edit_params(folder, change):
    file = folder / "params.yaml"
    file.write_text(edited(file.read_text(), change))


def commit(folder):
    shell(folder, "git", "add", "--all")
    shell(folder, "git", "commit", "--message", "Record the run")


def stages_run(output):
    return {line.split("'")[1] for line in output.splitlines() if line.startswith("Running stage")}


def shrink(params):
    recipe = params["recipes"]["auto"]
    params["split"]["folds"] = 3
    recipe["augment"]["use"] = "never"
    recipe["select"]["evaluations"] = 10
    recipe["tune"].update(trials=3, epochs=8)
    recipe["train"].update(repeats=1, ablate=[], blend=["logistic"])
    recipe["evaluate"]["resamples"] = 100
