"""`python -m cardiopipe.stages STAGE STUDY`: the command of every stage in `dvc.yaml`."""

import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cardiopipe.core.brisk import run_briskly
from cardiopipe.core.errors import UserError, storage_explained

# The flow tells a user's mistake from a crash by this status, and shows the text after this prefix.
USER_ERROR_STATUS = 2
USER_ERROR_PREFIX = "Error: "

ENVIRONMENT = {
    # A sum's last bits depend on how it is split among threads. Stages use their cores through processes.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "DO_NOT_TRACK": "1",
    "GX_ANALYTICS_ENABLED": "false",
}


def run_stage(stage: str, study: str) -> None:
    from cardiopipe.core.compute import on_cluster
    from cardiopipe.core.params import load_params
    from cardiopipe.core.workspace import Workspace
    from cardiopipe.stages import dispatch
    from cardiopipe.stages.context import Context
    from cardiopipe.stages.inputs import guarded

    workspace = Workspace(Path.cwd())
    context = Context(workspace, load_params(workspace.params), study, stage)
    with guarded(context), on_cluster(context.params.compute.dask):
        context.folder().mkdir(parents=True, exist_ok=True)
        dispatch.run(context)


@contextmanager
def as_stage() -> Iterator[None]:
    """Around all that a stage's process does."""
    from cardiopipe.core.lifetime import end_with_runner

    end_with_runner()
    os.environ.update(ENVIRONMENT)
    log = logging.getLogger("cardiopipe")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        with storage_explained():
            yield
    except UserError as error:
        print(f"{USER_ERROR_PREFIX}{error}", file=sys.stderr)
        sys.exit(USER_ERROR_STATUS)
    except SystemExit as stop:
        # Lightning answers SIGTERM by exiting with status 0, and DVC would record the unfinished stage.
        sys.exit(stop.code or 128 + signal.SIGTERM)


if __name__ == "__main__":
    run_briskly(as_stage()(lambda: run_stage(*sys.argv[1:])))
