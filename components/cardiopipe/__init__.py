"""Heart-disease risk models that are scored honestly. `load_model` opens a study's champion."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cardiopipe.registry.bundle import Model

__all__ = ["load_model"]


def load_model(study: str, workspace: Path | str | None = None) -> "Model":
    """The champion of a study, in the workspace that holds the current folder unless another is named."""
    from cardiopipe.registry.champion import open_champion

    return open_champion(study, workspace)
