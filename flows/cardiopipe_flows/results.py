"""What a finished study has to show."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cardiopipe.core.workspace import Workspace


@dataclass(frozen=True)
class Result:
    study: str
    metrics: dict[str, float]
    receipt: dict[str, Any]
    verdicts: list[dict[str, Any]]
    # The folder of reports, in the real workspace.
    reports: Path


def read_result(folder: Workspace, workspace: Workspace, study: str) -> Result:
    """The result that a run left in `folder`, to be published in `workspace`."""
    return Result(
        study,
        metrics=json.loads((folder.reports(study) / "metrics.json").read_bytes()),
        receipt=json.loads((folder.artifacts(study, "register") / "receipt.json").read_bytes()),
        verdicts=json.loads((folder.reports(study) / "drift" / "verdicts.json").read_bytes()),
        reports=workspace.reports(study),
    )
