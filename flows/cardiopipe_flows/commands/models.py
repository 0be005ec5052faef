"""Commands that use and manage a study's models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.commands.arguments import Out, StudyName

app = Typer()


@app.command()
def predict(
    study: StudyName,
    file: Annotated[Path, Argument(metavar="FILE", help="A table with the columns that the study uses.")],
    out: Out = None,
) -> None:
    """Score patients with the study's champion, as CSV with row,risk,prediction."""
    from cardiopipe import load_model
    from cardiopipe.cohorts.reading import read_table
    from cardiopipe_flows.output import check_output, write_csv

    workspace = Workspace.find()
    check_output(out, workspace, [file])
    model = load_model(study, workspace=workspace.root)
    write_csv(model.predict(read_table(file, model.schema)), out)
