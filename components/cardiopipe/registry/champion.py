"""Finds the model that a study serves."""

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from cardiopipe.core.errors import UserError
from cardiopipe.core.params import checked_name, describe, load_params, read_tree
from cardiopipe.core.release import PredictSettings
from cardiopipe.core.workspace import Workspace
from cardiopipe.registry.opening import open_bundle
from cardiopipe.registry.store import Registry

if TYPE_CHECKING:
    from cardiopipe.registry.bundle import Model
    from cardiopipe.registry.scan_bundle import ScanModel


def is_export(name: str | Path, start: Path | str | None = None) -> bool:
    """Whether a name stands for a model's file. A study with models comes before a file of its name."""
    try:
        study = checked_name(str(name))
    except ValueError:
        return True
    try:
        return Path(name).is_file() and not Workspace.find(start).registry(study).is_dir()
    except UserError:
        return True


def stocked_registry(workspace: Workspace, study: str) -> Registry:
    """The study's registry, which must hold a version."""
    try:
        registry = Registry(workspace.registry(checked_name(study)))
    except ValueError as error:
        raise UserError(str(error)) from None
    if not registry.versions():
        load_params(workspace.params).study(study)
        raise UserError(f"Study '{study}' has no model yet. Train one with `cardiopipe run {study}`.")
    return registry


def champion_version(registry: Registry) -> int:
    if champion := registry.champion():
        return champion.version
    study = registry.folder.name
    raise UserError(
        f"Study '{study}' has no champion: no stored model passed the gate, or promotion is manual. "
        f"See reports/{study}/report.html, then improve the study or `cardiopipe promote {study} VERSION`."
    )


def open_champion(study: str, start: Path | str | None) -> "Model | ScanModel":
    workspace = Workspace.find(start)
    registry = stocked_registry(workspace, study)
    return open_bundle(registry.path(champion_version(registry)), _predict_settings(workspace))


def _predict_settings(workspace: Workspace) -> PredictSettings:
    """This section alone, so that a slip in a recipe does not keep a trained model from loading."""

    class Section(BaseModel):
        predict: PredictSettings

    try:
        return Section.model_validate(read_tree(workspace.params)).predict
    except ValidationError as error:
        raise UserError(describe(error, "params.yaml")) from None
