"""Take in the files that were dropped for some studies."""

from collections.abc import Sequence

from cardiopipe.core.params import load_params
from cardiopipe.core.workspace import Workspace
from cardiopipe.feed.intake import take_in_study


def take_in(workspace: Workspace, studies: Sequence[str]) -> None:
    """Waits once for fresh files to settle. Nearly free when nothing was dropped."""
    fed = [name for name in studies if workspace.incoming(name).is_dir() or workspace.feed(name).is_dir()]
    if fed:
        params = load_params(workspace.params)
        for name in fed:
            take_in_study(workspace, params, name)
