"""Heart-disease risk models that are scored honestly. `load_model` opens a study's champion."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cardiopipe.registry.bundle import Model
    from cardiopipe.registry.scan_bundle import ScanModel

__all__ = ["load_model"]


def load_model(study: str | Path, workspace: Path | str | None = None) -> "Model | ScanModel":
    """The champion of a study, or the model in a file from `cardiopipe export`.

    A study is looked for in the workspace that holds the current folder, unless another is named.
    """
    from cardiopipe.registry.champion import is_export, open_champion

    if is_export(study, workspace):
        from cardiopipe.registry.export import open_export

        return open_export(Path(study))
    return open_champion(str(study), workspace)
