"""The `cardiopipe` command. Each subcommand imports what it needs, so that `--help` is quick."""

import json
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cardiopipe.core.errors import UserError
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.dvc_calls import StageError

# Typer's own tracebacks can print local variables, which may hold patients.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

StudyName = Annotated[str, Argument(metavar="STUDY", help="A study of params.yaml.")]
Out = Annotated[
    Path | None, Option("--output", "-o", metavar="OUT", help="Write here, not to standard output.")
]
Quick = Annotated[bool, Option("--quick", help="Shrink the search, never the rules of evidence.")]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"cardiopipe {version('cardiopipe')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Heart-disease risk models from patient tables. Research software, not a medical device."""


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


def main() -> None:
    try:
        app()
    except UserError as error:
        _stop(str(error), 2)
    except OSError as error:
        _stop(f"{error.filename}: {error.strerror}." if error.filename else str(error), 2)
    except StageError as error:
        _stop(str(error), 1)


def _stop(message: str, status: int) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
