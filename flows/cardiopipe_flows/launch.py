"""Start the training flow from the command line."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from cardiopipe.core.workspace import Workspace
from cardiopipe_flows import server
from cardiopipe_flows.folders import turn
from cardiopipe_flows.overrides import check_request
from cardiopipe_flows.planning import plan
from cardiopipe_flows.results import Result, read_result

log = logging.getLogger("cardiopipe.run")


def launch(
    workspace: Workspace, studies: Sequence[str], quick: bool, overrides: Mapping[str, Any]
) -> list[Result]:
    request = check_request(workspace, studies, quick, overrides)
    server.configure(workspace)
    with ExitStack() as stack:
        if server.configured_url():
            server.check_reachable()
        else:
            # Starting a server only to record that there was nothing to do would take most of the time.
            if request.overridden is None:
                with turn(workspace):
                    stages = plan(request, workspace)
                    if not any(stage.changed for stage in stages):
                        log.info("All %d stages are fresh", len(stages))
                        return [read_result(workspace, workspace, study) for study in request.studies]
            log.info("Starting Prefect")
            stack.enter_context(server.temporary_server(workspace))
        from cardiopipe_flows.training import train

        with server.loss_explained():
            state = train(request.named, quick, dict(overrides), str(workspace.root), return_state=True)
            results: Any = state.result()
    return list(results)
