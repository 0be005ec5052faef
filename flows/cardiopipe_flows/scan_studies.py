"""`cardiopipe add` for a manifest of scans."""

from cardiopipe.core.params import load_params
from cardiopipe.core.workspace import Workspace


def reads_scans(workspace: Workspace, cohort: str, recipe: str) -> bool:
    found = load_params(workspace.params).recipes.get(recipe)
    return bool(found and found.prepare.scans)


add_scan_study = None
