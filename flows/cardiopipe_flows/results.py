"""What a finished study has to show."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cardiopipe.core.workspace import Workspace
from cardiopipe.registry.manifest import DamagedError, is_intact
from cardiopipe.registry.store import Registry


@dataclass(frozen=True)
class Result:
    study: str
    metrics: dict[str, float]
    receipt: dict[str, Any]
    verdicts: list[dict[str, Any]]
    # The folder of reports, in the real workspace.
    reports: Path

    @property
    def outcome(self) -> str:
        receipt = self.receipt
        verb = "became" if receipt["promoted"] else "did not become"
        if not receipt["promoted"] and receipt["champion"] == receipt["version"]:
            verb = "remains"
        return f"{self.study}: version {receipt['version']} {verb} the champion."


def forget_stale_receipts(folder: Workspace, studies: Iterable[str]) -> None:
    """Drops receipts that damage, a promotion or a rollback has outdated, so that `register` runs again."""
    for study in studies:
        file, registry = _receipt(folder, study), Registry(folder.registry(study))
        if file.exists() and not _holds(file, registry):
            file.unlink()


def _holds(file: Path, registry: Registry) -> bool:
    try:
        receipt = json.loads(file.read_bytes())
        holder = champion.version if (champion := registry.champion()) else None
    except (ValueError, DamagedError):
        return False
    return receipt["champion"] == holder and is_intact(registry.path(receipt["version"]))


def _receipt(folder: Workspace, study: str) -> Path:
    return folder.artifacts(study, "register") / "receipt.json"


def read_result(folder: Workspace, workspace: Workspace, study: str) -> Result:
    """The result that a run left in `folder`, to be published in `workspace`."""
    return Result(
        study,
        metrics=json.loads((folder.reports(study) / "metrics.json").read_bytes()),
        receipt=json.loads(_receipt(folder, study).read_bytes()),
        verdicts=json.loads((folder.reports(study) / "drift" / "verdicts.json").read_bytes()),
        reports=workspace.reports(study),
    )
