"""Commands that compare methods and rerun the papers."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.commands.arguments import Out, Quick, StudyName

app = Typer()


@app.command()
def compare(
    studies: Annotated[
        list[str], Argument(metavar="STUDY...", help="Studies of one cohort. The first is the reference.")
    ],
) -> None:
    """Compare studies' latest reports, as paired differences on their shared folds."""
    from cardiopipe.evaluation.comparison import compare_studies
    from cardiopipe.reporting.comparison import describe

    print(describe(compare_studies(Workspace.find(), studies)))


@app.command()
def synthesize(
    study: StudyName,
    count: Annotated[int, Option("--rows", "-n", metavar="N", help="How many rows to make.")],
    out: Out = None,
    seed: Annotated[
        int | None, Option(metavar="S", min=0, max=2**31 - 1, help="By default, that of params.yaml.")
    ] = None,
) -> None:
    """Make synthetic patients like the study's, as CSV. They are not anonymous data."""
    from cardiopipe.augment import synthesis
    from cardiopipe_flows.output import check_output, write_csv
    from cardiopipe_flows.terminal import progress

    workspace = Workspace.find()
    check_output(out, workspace)
    with progress():
        patients = synthesis.synthesize(workspace, study, count, seed)
    write_csv(patients, out)


@app.command()
def replicate(
    recipes: Annotated[list[str] | None, Argument(metavar="[RECIPE]...", help="By default, all.")] = None,
    quick: Quick = False,
    out: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="By default, reports/replicate.")
    ] = None,
) -> None:
    """Show each paper's claim, its protocol rerun, and the honest figure."""
    from cardiopipe.replication import run as replication
    from cardiopipe_flows.terminal import progress

    workspace = Workspace.find()
    with progress():
        table = replication.replicate(
            recipes or [], quick=quick, workspace=workspace, out=out or workspace.reports("replicate")
        )
    print(table.rstrip())
