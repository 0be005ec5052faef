"""Commands that make a workspace and bring patients into it."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from cardiopipe.core.workspace import Workspace

app = Typer()

Target = Annotated[str | None, Option(metavar="COL", help="The outcome column.")]
Positive = Annotated[
    list[str] | None, Option(metavar="VALUE", help="An outcome that means disease. Repeatable.")
]
Drop = Annotated[list[str] | None, Option(metavar="COL", help="A column to leave out. Repeatable.")]
Keep = Annotated[
    list[str] | None, Option(metavar="COL", help="A feature that is wrongly left out. Repeatable.")
]
Id = Annotated[str | None, Option("--id", metavar="COL", help="The column of row ids.")]
Group = Annotated[str | None, Option(metavar="COL", help="Rows that share this share a fold.")]
Time = Annotated[
    str | None, Option(metavar="COL", help="Also test on later patients. For wban, it orders a series.")
]
Site = Annotated[str | None, Option(metavar="COL", help="Also test on each site, training on the others.")]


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
    file: Annotated[
        Path | None, Option("--from", metavar="FILE", help="A table, or a manifest of scans.")
    ] = None,
    target: Target = None,
    positive: Positive = None,
    drop: Drop = None,
    keep: Keep = None,
    id_column: Id = None,
    group: Group = None,
    time: Time = None,
    site: Site = None,
    external: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A table or known cohort to test on. Repeatable.")
    ] = None,
    recipe: Annotated[str, Option(metavar="NAME", help="A recipe of params.yaml.")] = "auto",
) -> None:
    """Add a study to params.yaml. One that is named after a known cohort needs no option."""
    from cardiopipe.checks.proposal import Roles
    from cardiopipe_flows.checking import show_checked
    from cardiopipe_flows.scan_studies import add_scan_study, reads_scans
    from cardiopipe_flows.studies import add_study
    from cardiopipe_flows.terminal import progress, shown_path

    workspace, cohort = Workspace.find(), cohort or study
    roles = Roles(
        target, tuple(positive or ()), tuple(drop or ()), id_column, group, time, site, tuple(keep or ())
    )
    with progress():
        adding = add_scan_study if reads_scans(workspace, cohort, recipe) else add_study
        checked = adding(workspace, study, cohort, file, roles, recipe, external or ())
    if checked:
        show_checked(checked)
        print(f"\nTo correct this, edit {shown_path(workspace.schema(cohort))}.", file=sys.stderr)
    print(f"Added study '{study}'. Next: cardiopipe run {study}", file=sys.stderr)


@app.command()
def check(
    file: Annotated[Path, Argument(metavar="FILE", help="A table of patients.")],
    target: Target = None,
    positive: Positive = None,
    drop: Drop = None,
    keep: Keep = None,
    id_column: Id = None,
    group: Group = None,
    time: Time = None,
    site: Site = None,
) -> None:
    """Say how a file is read and what is wrong with it. It needs no workspace, and writes nothing."""
    from cardiopipe.checks.proposal import Roles
    from cardiopipe_flows.checking import check_file, show_checked

    roles = Roles(
        target, tuple(positive or ()), tuple(drop or ()), id_column, group, time, site, tuple(keep or ())
    )
    show_checked(check_file(file, file.name, roles))
