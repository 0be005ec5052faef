"""What a stage is handed: its study's settings, and the places of its inputs and outputs."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from cardiopipe.core.params import Params, Study
from cardiopipe.core.recipe import Recipe
from cardiopipe.core.records import Record
from cardiopipe.core.workspace import Workspace

R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class Context:
    workspace: Workspace
    params: Params
    name: str
    stage: str

    @property
    def study(self) -> Study:
        return self.params.study(self.name)

    @property
    def recipe(self) -> Recipe:
        return self.params.recipe(self.name)

    @property
    def provisional(self) -> bool:
        """Whether this is a quick, overridden or `dvc exp` run."""
        return self.params.gate.provisional or "DVC_EXP_BASELINE_REV" in os.environ

    @property
    def reports(self) -> Path:
        return self.workspace.reports(self.name)

    def folder(self, stage: str | None = None) -> Path:
        """The output folder of another stage, or of this one."""
        return self.workspace.artifacts(self.name, stage or self.stage)

    def read(self, stage: str, kind: type[R]) -> R:
        return kind.load(self._file(stage, kind))

    def write(self, record: Record) -> None:
        record.save(self._file(self.stage, type(record)))

    def _file(self, stage: str, kind: type[Record]) -> Path:
        return self.folder(stage) / f"{kind.__name__.lower()}.safetensors"
