"""What a run has to do."""

from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.dvc_calls import Stage, read_graph
from cardiopipe_flows.intake import take_in
from cardiopipe_flows.overrides import Request
from cardiopipe_flows.results import forget_stale_receipts


def plan(request: Request, folder: Workspace) -> list[Stage]:
    """The stages, judged once DVC can see everything that has changed. Hold the folder's lock."""
    if request.overridden is None:
        take_in(request.workspace, request.studies)
    forget_stale_receipts(folder, request.studies)
    # DVC cannot hash a link to a deleted image. Without the link, `ingest` runs and names the image's line.
    for link in (link for study in request.params.studies for link in folder.scan_links(study).glob("*")):
        if not link.exists():
            link.unlink()
    return read_graph(folder.root, request.named)
