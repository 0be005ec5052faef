"""Flows for work outside the graph: scoring a file, and rerunning the papers."""

import subprocess
from collections import deque
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated, Literal

from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.states import Completed, State
from pydantic import Field

from cardiopipe.core.errors import UserError, storage_explained
from cardiopipe.core.params import load_params
from cardiopipe.core.workspace import Workspace
from cardiopipe.replication.run import PAPERS
from cardiopipe.stages.__main__ import USER_ERROR_PREFIX
from cardiopipe_flows.artifacts import artifact_key
from cardiopipe_flows.dvc_calls import KEPT_LINES, PYTHON, StageError, environment
from cardiopipe_flows.folders import turn
from cardiopipe_flows.leash import Leash
from cardiopipe_flows.prediction import predict_file
from cardiopipe_flows.training import Quick, failed

Paper = Literal[PAPERS]  # type: ignore[valid-type]


@flow(name="predict", persist_result=False)
def predict(
    study: Annotated[str, Field(description="Its champion gives the risks.")],
    file: Annotated[str, Field(description="A table of patients. The path starts at the workspace.")],
    output: Annotated[
        str | None, Field(description="A new CSV file. By default, one in data/predictions/STUDY/.")
    ] = None,
) -> State:
    """The risks go to a file. Prefect is told only where it is, and how many rows it has."""
    try:
        workspace = Workspace.find()
        load_params(workspace.params).study(study)
        source = workspace.root / file
        out = workspace.root / output if output else _new_output(workspace, study, source)
        if out.exists():
            raise UserError(f"{out} exists, and would be overwritten. Choose another output.")
        with storage_explained():
            scored = predict_file(study, source, out, workspace=workspace)
    except UserError as error:
        return failed(error)
    summary = {"File": str(out), "Rows": len(scored), "With a risk": int(scored["risk"].notna().sum())}
    create_table_artifact([summary], artifact_key(study, "predictions"), "Where the risks are")
    return Completed(message=f"Wrote {out}")


def _new_output(workspace: Workspace, study: str, source: Path) -> Path:
    folder = workspace.root / "data" / "predictions" / study
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{source.stem[:64]}.csv"


@flow(name="replicate", persist_result=False)
def replicate(
    recipes: Annotated[list[Paper] | None, Field(description="Leave empty for all.")] = None,
    quick: Quick = False,
) -> State:
    """Runs the command, so that cancelling ends the processes that it forks."""
    workspace, log = Workspace.find(), get_run_logger()
    command = [*PYTHON, "cardiopipe_flows", "replicate", *(recipes or []), *(["--quick"] if quick else [])]
    last: deque[str] = deque(maxlen=KEPT_LINES)
    with turn(workspace, "replicate"), TemporaryFile("w+", encoding="utf-8") as table, Leash() as leash:
        process = leash.start(
            command, cwd=workspace.root, env=environment(), stdout=table, stderr=subprocess.PIPE
        )
        assert process.stderr
        for line in map(str.rstrip, process.stderr):
            log.info("%s", line)
            last.append(line)
        if process.wait():
            output = "\n".join(last)
            return failed(StageError(output.partition(USER_ERROR_PREFIX)[2] or output))
        table.seek(0)
        create_markdown_artifact(table.read(), "replication", "Each claim, its rerun and the honest figure")
    return Completed()
