"""Scores a file of patients, for the `predict` command and the batch deployment."""

from pathlib import Path
from typing import TYPE_CHECKING

from cardiopipe import load_model
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.output import check_output, write_csv

if TYPE_CHECKING:
    from pandas import DataFrame


def predict_file(
    study: str, file: Path, out: Path | None, *, workspace: Workspace | None = None, explain: bool = False
) -> "DataFrame":
    """Writes the scores as CSV, to standard output if `out` is None, and returns them."""
    from cardiopipe.cohorts.reading import read_table

    workspace = workspace or Workspace.find()
    check_output(out, workspace, [file])
    model = load_model(study, workspace=workspace.root)
    scored = model.predict(read_table(file, model.schema))
    write_csv(scored, out)
    return scored
