"""Commands that watch new patients."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from cardiopipe.core.errors import UserError
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.commands.arguments import StudyName

if TYPE_CHECKING:
    from cardiopipe.core.params import Params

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
    problems = []
    for file in files:
        try:
            verdict = judge_file(model, file, settings)
        except UserError as error:
            problems.append(str(error) if file.name in str(error) else f"{file}: {error}")
            continue
        fields = {"file": str(file), "drift": verdict.drift, "columns": verdict.columns}
        print(json.dumps(fields) if as_json else f"{file}: {verdict.describe()}", flush=True)
    if problems:
        raise UserError("\n".join(problems))


@app.command()
def files(
    study: StudyName,
    as_json: Annotated[bool, Option("--json", help="One JSON object a line.")] = False,
) -> None:
    """List the files that were dropped in data/incoming/STUDY, each with its fate and the reason."""
    from cardiopipe.feed.dropping import dropped
    from cardiopipe.feed.ledger import has_ledger, open_ledger, shown_time

    workspace, _ = _opened(study)
    lines = []
    if has_ledger(workspace, study):
        with open_ledger(workspace, study) as ledger:
            for file in ledger.files():
                fields = {"file": file.number, "name": file.name, "fate": file.fate, "reason": file.reason}
                fields |= {"time": shown_time(file.time), "kept": str(ledger.original(file.number) or "")}
                lines.append(fields)
    for path in dropped(workspace.incoming(study)):
        reason = f"`cardiopipe run {study}` or `cardiopipe drift {study}` takes it in."
        fields = {"file": None, "name": path.name, "fate": "waiting", "reason": reason}
        lines.append(fields | {"time": None, "kept": str(path)})
    for fields in lines:
        place = "{file:>4}  {time}".format(**fields) if fields["file"] else " " * 22
        print(json.dumps(fields) if as_json else "{}  {fate:8}  {name}: {reason}".format(place, **fields))
    if not lines:
        print(f"No file has been dropped in {workspace.incoming(study)}.", file=sys.stderr)


@app.command()
def accept(
    study: StudyName,
    file: Annotated[str, Argument(metavar="FILE", help="A held file's number or name, as `files` lists it.")],
) -> None:
    """Let a held file into training, as it is."""
    from cardiopipe.feed.intake import accept_file

    workspace, params = _opened(study)
    accepted = accept_file(workspace, params, study, file)
    print(f"File {accepted.number}, {accepted.name}, is accepted. {accepted.reason}")


@app.command()
def drift(
    study: StudyName,
    as_json: Annotated[bool, Option("--json", help="One JSON object a line, for each window.")] = False,
) -> None:
    """Take in and judge the files that were dropped, and show the history of drift."""
    from cardiopipe.feed.history import history_page, standing
    from cardiopipe.feed.intake import take_in_study
    from cardiopipe.feed.ledger import has_ledger, open_ledger, shown_time
    from cardiopipe.feed.scoring import describe as describe_score
    from cardiopipe.feed.watch import watch_study
    from cardiopipe.feed.windows import describe, verdict_of
    from cardiopipe_flows.terminal import progress, shown_path

    workspace, params = _opened(study)
    with progress():
        take_in_study(workspace, params, study)
        watch_study(workspace, params, study)
    if not has_ledger(workspace, study):
        print(f"No file has been dropped in {workspace.incoming(study)}.", file=sys.stderr)
        return
    with open_ledger(workspace, study) as ledger:
        for window in ledger.windows():
            verdict, time, held = verdict_of(window), shown_time(window.time), bool(window.held)
            fields = {"window": window.number, "time": time, "files": [window.first_file, window.last_file]}
            fields |= {"held": held, "rows": verdict.rows, "drift": verdict.drift, "columns": verdict.columns}
            print(json.dumps(fields) if as_json else f"{time}  {describe(window)}")
        if not as_json:
            scores = map(describe_score, ledger.scores("1 ORDER BY number DESC LIMIT 1"))
            print(*standing(ledger, params.feed), *scores, sep="\n")
            print(f"History: {shown_path(history_page(workspace, study))}")


def _opened(study: str) -> tuple[Workspace, "Params"]:
    from cardiopipe.core.params import load_params

    workspace = Workspace.find()
    params = load_params(workspace.params)
    if params.recipe(study).prepare.scans:
        raise UserError(
            f"'{study}' reads scans, and has no drop folder. Add new patients to its manifest, "
            f"or judge them with `cardiopipe monitor {study} MANIFEST`."
        )
    return workspace, params
