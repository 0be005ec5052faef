"""A copy of the source as a user downloads it, with an environment that pip has installed it into."""

import os
import shutil
import subprocess
import sys
import sysconfig

from cardiopipe.core.params import read_tree
from tests.conftest import CHECKOUT
from tests.pipeline.workspaces import edit_params, shrink


def unpack(folder):
    """What Git would put in an archive, with one small default study and small searches."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(command, cwd=CHECKOUT, text=True).split("\0")[:-1]:
        if os.path.lexists(CHECKOUT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name, follow_symlinks=False)
    (folder / "dvc.lock").unlink(missing_ok=True)
    statlog = read_tree(folder / "params.yaml")["studies"]["statlog"] | {"recipe": "auto"}
    edit_params(folder, shrink)
    edit_params(folder, lambda params: params.update(studies={"statlog": statlog}))
    return folder


def install(requirement, environment):
    """Only cardiopipe is installed anew. The 6 GB that it needs are those of the running environment."""
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    python, clean = environment / "bin/python", {"env": os.environ | {"PYTHONPATH": ""}, "check": True}
    subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-deps", requirement], **clean)
    # A folder that is added this way has its own .pth files ignored, so the checkout stays out of sight.
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "present.pth").write_text(sysconfig.get_path("purelib"))
    for program in ("dvc", "pytest"):
        script = environment / "bin" / program
        script.write_text(f'#!/bin/sh\nexec "$(dirname "$0")/python" -m {program} "$@"\n')
        script.chmod(0o755)
    return packages
