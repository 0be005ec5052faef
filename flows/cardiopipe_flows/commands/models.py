"""Commands that use and manage a study's models."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.commands.arguments import Out, StudyName

if TYPE_CHECKING:
    from cardiopipe.registry.store import Registry

app = Typer()

Reason = Annotated[str, Option(metavar="TEXT", help="Why, for the study's history.")]


@app.command()
def predict(
    study: Annotated[str, Argument(metavar="STUDY", help="A study of params.yaml, or an exported model.")],
    file: Annotated[Path, Argument(metavar="FILE", help="A table of patients, or a manifest of scans.")],
    out: Out = None,
    explain: Annotated[bool, Option("--explain", help="Add the features that move each risk most.")] = False,
    masks: Annotated[
        Path | None, Option(metavar="DIR", help="For scans: write each frame's outline here.")
    ] = None,
) -> None:
    """Score patients with the study's champion, as CSV: row,risk,prediction or patient,ef,risk,grade."""
    from cardiopipe_flows.prediction import predict_file

    predict_file(study, file, out, explain=explain, masks=masks)


@app.command()
def serve(
    study: StudyName,
    host: Annotated[str, Option(help="Any but loopback needs CARDIOPIPE_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
) -> None:
    """Score patients over HTTP, always with the study's present champion."""
    from cardiopipe_flows.service import serve_study

    serve_study(Workspace.find(), study, host, port)


@app.command()
def models(study: StudyName) -> None:
    """List the study's stored models, and each change of champion."""
    from cardiopipe_flows.versions import show_versions

    show_versions(_registry(study))


@app.command()
def promote(
    study: StudyName,
    version: Annotated[int, Argument(metavar="VERSION", help="As `cardiopipe models` lists it.")],
    reason: Reason = "",
) -> None:
    """Make a stored model the champion, whatever the gate said of it."""
    from cardiopipe.registry import choices

    print(f"Version {choices.promote(_registry(study), version, reason).version} is the champion of {study}.")


@app.command()
def rollback(study: StudyName, reason: Reason = "") -> None:
    """Return to the previous champion. Training on the same rows does not undo this."""
    from cardiopipe.registry.choices import roll_back

    print(f"Version {roll_back(_registry(study), reason).version} is the champion of {study} again.")


@app.command()
def export(
    study: StudyName,
    out: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write.")],
) -> None:
    """Write the champion as one file with no patient rows, for `predict` and `load_model` anywhere."""
    from cardiopipe.registry.champion import open_champion
    from cardiopipe_flows.output import check_output

    workspace = Workspace.find()
    check_output(out, workspace, [workspace.params])
    model = open_champion(study, workspace.root)
    from cardiopipe.registry.export import export_model

    for name in export_model(model, out):
        print(f"'{name}' has words of one patient alone. The file leaves them out.", file=sys.stderr)
    print(f"Wrote version {model.version} of {study} to {out}.")


def _registry(study: str) -> "Registry":
    from cardiopipe.registry.champion import stocked_registry

    return stocked_registry(Workspace.find(), study)
