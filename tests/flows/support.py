import os
import shutil
import subprocess
import sys
from pathlib import Path

from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.editing import edited
from cardiopipe_flows.scaffold import make_workspace

TOY = Path(__file__).parent / "toy"
BIN = Path(sys.executable).parent


def change_params(workspace, change):
    workspace.params.write_text(edited(workspace.params.read_text(), change))


def make_toy(folder):
    """A workspace with the real parameters and trivial stages."""
    make_workspace(folder)
    shutil.copy(TOY / "pipeline.yaml", folder / "dvc.yaml")
    shutil.copy(TOY / "stage.py", folder)
    workspace = Workspace(folder)

    def pin(params):
        params["python"] = "python"
        params["recipes"]["gan"]["tune"]["trials"] = 77
        params["quick"]["tune.trials"] = 11

    change_params(workspace, pin)
    return workspace


def start(command, folder, **variables):
    """As a user with no Git identity and no Prefect settings, whose environment is not activated."""
    home = folder.parent / "home"
    home.mkdir(exist_ok=True)
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PREFECT_", "GIT_"))}
    env |= {"HOME": str(home), "PATH": os.pathsep.join([str(Path(shutil.which("git")).parent), os.defpath])}
    return subprocess.Popen(
        [BIN / command[0], *map(str, command[1:])],
        cwd=folder,
        env=env | variables,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def call(folder, *command, status=0, **variables):
    process = start(command, folder, **variables)
    stdout, stderr = process.communicate()
    assert process.returncode == status, stdout + stderr
    return subprocess.CompletedProcess(command, status, stdout, stderr)


def cardiopipe(workspace, *arguments, **options):
    return call(workspace.root, "cardiopipe", *arguments, **options)


def refusal(workspace, *arguments, **variables):
    """The one message with which a command stops."""
    done = cardiopipe(workspace, *arguments, status=2, **variables)
    assert done.stdout == ""
    assert "Traceback" not in done.stderr
    assert done.stderr.count("Error: ") == 1
    return done.stderr.partition("Error: ")[2]


def files_for_git(workspace):
    command = ["git", "ls-files", "-z", "--others", "--exclude-standard"]
    return set(subprocess.check_output(command, cwd=workspace.root, text=True).split("\0")[:-1])


def contents(workspace):
    files = (file for file in workspace.root.rglob("*") if file.is_file())
    return {file: file.read_bytes() for file in files if ".cardiopipe" not in file.parts}
