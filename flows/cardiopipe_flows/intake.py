"""Take in the files that were dropped for some studies."""

import logging
from collections.abc import Sequence

from cardiopipe.core.params import load_params
from cardiopipe.core.workspace import Workspace
from cardiopipe.feed.intake import take_in_study

log = logging.getLogger("cardiopipe.run")


def take_in(workspace: Workspace, studies: Sequence[str]) -> None:
    """Waits once for fresh files to settle. Nearly free when nothing was dropped."""
    for name in studies:
        try:
            workspace.incoming(name).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            # Such as a link to a share that is not mounted. Training can do without.
            log.warning("%s cannot be a drop folder (%s).", workspace.incoming(name), error.strerror)
    entries = [entry for name in studies[:1] for entry in workspace.incoming(name).parent.glob("[!.]*")]
    params = load_params(workspace.params)
    for entry in entries:
        if entry.name not in (*params.studies, "README.md"):
            log.warning(
                "%s is not a study's folder, and is not read. Drop files in data/incoming/STUDY/.", entry
            )
    for name in studies:
        take_in_study(workspace, params, name)
