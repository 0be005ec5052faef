"""Finds the model that a study serves."""

from pathlib import Path
from typing import TYPE_CHECKING

from cardiopipe.core.errors import UserError
from cardiopipe.core.params import checked_name, load_params
from cardiopipe.core.workspace import Workspace
from cardiopipe.registry.store import Registry

if TYPE_CHECKING:
    from cardiopipe.registry.bundle import Model


def open_champion(study: str, start: Path | str | None) -> "Model":
    workspace = Workspace.find(start)
    try:
        registry = Registry(workspace.registry(checked_name(study)))
    except ValueError as error:
        raise UserError(str(error)) from None
    champion = registry.champion()
    if champion is None:
        if registry.versions():
            raise UserError(
                f"Study '{study}' has no champion: none of its stored models passed the gate. "
                f"See reports/{study}/report.html, improve the data or the recipe, and run it again."
            )
        load_params(workspace.params).study(study)
        raise UserError(f"Study '{study}' has no model yet. Train one with `cardiopipe run {study}`.")

    # Only now, so that a mistake is reported without waiting for PyTorch.
    from cardiopipe.registry.bundle import Model

    return Model.open(registry.path(champion.version))
