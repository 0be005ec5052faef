"""Commands that make a workspace and bring patients into it."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from cardiopipe.core.workspace import Workspace

app = Typer()


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR", help="A new or existing folder.")]) -> None:
    """Make a workspace with the default studies."""
    from cardiopipe_flows.scaffold import make_workspace

    make_workspace(folder)
    print(f"Made a workspace. Next: cd {shlex.quote(str(folder))} && cardiopipe run", file=sys.stderr)


@app.command()
def add(
    study: Annotated[str, Argument(metavar="STUDY", help="A name for the study.")],
    cohort: Annotated[
        str | None,
        Option(metavar="NAME", help="A known cohort or one of yours. By default, the study's name."),
    ] = None,
    file: Annotated[Path | None, Option("--from", metavar="FILE", help="The table of patients.")] = None,
    target: Annotated[str | None, Option(metavar="COL", help="The outcome column.")] = None,
    positive: Annotated[str | None, Option(metavar="VALUE", help="The outcome that means disease.")] = None,
    drop: Annotated[
        list[str] | None, Option(metavar="COL", help="A column to leave out. Repeatable.")
    ] = None,
    id_column: Annotated[str | None, Option("--id", metavar="COL", help="The column of row ids.")] = None,
    group: Annotated[str | None, Option(metavar="COL", help="Rows that share this share a fold.")] = None,
    recipe: Annotated[str, Option(metavar="NAME", help="A recipe of params.yaml.")] = "auto",
) -> None:
    """Add a study to params.yaml. One that is named after a known cohort needs no option."""
    from cardiopipe_flows.studies import Roles, add_study
    from cardiopipe_flows.terminal import progress, show_schema, shown_path

    workspace, cohort = Workspace.find(), cohort or study
    roles = Roles(target, positive, tuple(drop or ()), id_column, group)
    with progress():
        schema = add_study(workspace, study, cohort, file, roles, recipe)
    if schema:
        show_schema(schema)
        print(f"\nTo correct this, edit {shown_path(workspace.schema(cohort))}.", file=sys.stderr)
    print(f"Added study '{study}'. Next: cardiopipe run {study}", file=sys.stderr)
