"""Commands that watch new patients."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.commands.arguments import StudyName

app = Typer()


@app.command()
def monitor(
    study: StudyName,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Batches of new patients.")],
    as_json: Annotated[bool, Option("--json", help="One JSON object a line: file, drift, columns.")] = False,
) -> None:
    """Say whether each file has drifted from the patients that the champion was trained on."""
    from cardiopipe import load_model
    from cardiopipe.core.params import load_params
    from cardiopipe.monitoring.batches import judge_file

    workspace = Workspace.find()
    settings = load_params(workspace.params).monitor
    model = load_model(study, workspace=workspace.root)
    for file in files:
        verdict = judge_file(model, file, settings)
        fields = {"file": str(file), "drift": verdict.drift, "columns": verdict.columns}
        print(json.dumps(fields) if as_json else f"{file}: {verdict.describe()}", flush=True)
