"""Commands that run the pipeline."""

from typing import Annotated

from typer import Argument, Option, Typer

from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.commands.arguments import Quick

app = Typer()


@app.command()
def run(
    studies: Annotated[list[str] | None, Argument(metavar="[STUDY]...", help="By default, all.")] = None,
    quick: Quick = False,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Override a dotted key of params.yaml. Repeatable."),
    ] = None,
) -> None:
    """Validate, train, score, register and monitor. Stages that are up to date are skipped."""
    from cardiopipe_flows.launch import launch
    from cardiopipe_flows.overrides import parse_assignments
    from cardiopipe_flows.terminal import progress, show_results

    with progress():
        results = launch(Workspace.find(), studies or [], quick, parse_assignments(assignments or []))
    show_results(results)


@app.command()
def up(
    host: Annotated[str, Option(help="Beyond loopback, CARDIOPIPE_TOKEN must be set.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 4200,
    pool: Annotated[
        str | None, Option(metavar="NAME", help="A work pool, in place of schedule.work_pool.")
    ] = None,
) -> None:
    """Start the Prefect server and its UI, and run the deployments and their schedules until Ctrl-C."""
    from cardiopipe_flows.operating import operate

    operate(Workspace.find(), host, port, pool)
