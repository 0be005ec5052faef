"""`cardiopipe init`: a new workspace."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import cardiopipe
from cardiopipe.core.errors import UserError
from cardiopipe_flows.editing import edited

DEFAULT_STUDIES = ("cleveland", "statlog")
TEMPLATE = Path(__file__).parent / "template"
# In the checkout these are links to its own files. Their names differ so that Git and DVC pass over them.
FILES = {
    "dvc.yaml": "pipeline.yaml",
    "params.yaml": "parameters.yaml",
    ".gitignore": "gitignore",
    ".dvcignore": "dvcignore",
    ".dvc/config": "dvc-config",
    ".dvc/.gitignore": "dvc-gitignore",
    "data/accepted/README.md": "accepted.md",
    "data/external/README.md": "external.md",
    "data/public/README.md": "public.md",
    "data/schemas/README.md": "schemas.md",
}
# `.dvcignore` holds only inside the workspace. Reached by an outside path, the package would count as
# changed whenever Python wrote to a `__pycache__` in it.
CODE_LINK = ".code"


def make_workspace(folder: Path) -> None:
    if taken := [name for name in (*FILES, CODE_LINK) if os.path.lexists(folder / name)]:
        raise UserError(f"{folder} already has {', '.join(taken)}. Choose another folder, or move them away.")
    texts = {name: (TEMPLATE / source).read_text(encoding="utf-8") for name, source in FILES.items()}
    texts["params.yaml"] = edited(texts["params.yaml"], _for_this_installation)
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / ".git").exists():
        done = subprocess.run(["git", "init", "--quiet"], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise UserError(f"Git could not make a repository in {folder}: {done.stderr.strip()}")
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    (folder / CODE_LINK).symlink_to(Path(cardiopipe.__file__).parent)


def _for_this_installation(params: Any) -> None:
    for key, value, comment in (
        ("code", CODE_LINK, "a link to the installed library, whose files the stages depend on"),
        ("python", shlex.quote(sys.executable), "the command that runs the stages"),
    ):
        params[key] = value
        params.yaml_add_eol_comment(comment, key, column=0)
    # The checkout is a workspace too, and its owner may have added studies to it.
    for study in set(params["studies"]).difference(DEFAULT_STUDIES):
        del params["studies"][study]
