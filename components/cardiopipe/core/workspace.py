"""Where things are in a workspace."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cardiopipe.core.errors import UserError


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def find(cls, start: Path | str | None = None) -> Self:
        """The workspace that holds `start`, which is the current folder by default."""
        here = Path(start or Path.cwd()).resolve()
        for folder in (here, *here.parents):
            if (folder / "dvc.yaml").is_file() and (folder / "params.yaml").is_file():
                return cls(folder)
        raise UserError(
            f"{here} is not in a workspace: no dvc.yaml and params.yaml were found. "
            "Change to one, or make one with `cardiopipe init DIR`."
        )

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    @property
    def downloads(self) -> Path:
        return self.root / "data" / "downloads"

    def schema(self, cohort: str) -> Path:
        return self.root / "data" / "schemas" / f"{cohort}.yaml"

    def incoming(self, study: str) -> Path:
        return self.root / "data" / "incoming" / study

    def accepted(self, study: str) -> Path:
        return self.root / "data" / "accepted" / study

    def external(self, study: str) -> Path:
        return self.root / "data" / "external" / study

    def feed(self, study: str) -> Path:
        """The record of new files, issued risks and drift."""
        return self.root / "data" / "feed" / study

    def artifacts(self, study: str, stage: str) -> Path:
        return self.root / "artifacts" / study / stage

    def scan_links(self, study: str) -> Path:
        """Links to the images that the study's manifests name, through which DVC sees them change."""
        return self.root / "artifacts" / ".scans" / study

    def reports(self, study: str) -> Path:
        return self.root / "reports" / study

    def registry(self, study: str) -> Path:
        return self.root / "registry" / study
