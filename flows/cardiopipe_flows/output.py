"""Tables that the commands write."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from cardiopipe.core.errors import UserError
from cardiopipe.core.params import load_params
from cardiopipe.core.spreadsheet import as_text
from cardiopipe.core.workspace import Workspace

if TYPE_CHECKING:
    from pandas import DataFrame

DATA_FOLDERS = ("accepted", "downloads", "external", "feed", "incoming", "public", "schemas")
# What a workspace cannot do without.
KEPT = (
    *("params.yaml", "dvc.yaml", "dvc.lock", ".dvc", ".git", ".gitignore", "artifacts", "registry"),
    *(f"data/{folder}" for folder in DATA_FOLDERS),
)
OTHER_FORMATS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".json", ".tsv"}


def check_output(out: Path | None, workspace: Workspace | None, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, a path that cannot be written or that holds patients."""
    if out is None:
        return
    if out.is_dir() or not out.parent.is_dir():
        raise UserError(f"{out} cannot be written. Give -o the name of a file, in a folder that exists.")
    if out.suffix.lower() in OTHER_FORMATS:
        raise UserError(
            f"{out} would not be a real {out.suffix} file. Tables are CSV: give -o another ending."
        )
    sources = []
    if workspace:
        for name in KEPT:
            if out.resolve().is_relative_to((workspace.root / name).resolve()):
                raise UserError(f"{out} would change the workspace's own {name}. Give -o another path.")
        sources = [workspace.root / study.source for study in load_params(workspace.params).studies.values()]
    if out.exists() and any(path.exists() and out.samefile(path) for path in (*inputs, *sources)):
        raise UserError(f"{out} is an input, and would be overwritten. Give -o another path.")


def write_csv(frame: "DataFrame", out: Path | None) -> None:
    """Write to standard output by default. Floats keep every digit, and text stays text in a spreadsheet."""
    safe = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        safe[name] = frame[name].map(as_text)
    safe.rename(columns=as_text).to_csv(out or sys.stdout, index=False)
