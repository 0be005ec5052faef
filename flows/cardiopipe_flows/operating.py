"""`cardiopipe up`: a lasting Prefect server with the workspace's deployments, and a worker to run them."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from cardiopipe.core.errors import UserError
from cardiopipe.core.params import load_params
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows import server
from cardiopipe_flows.dvc_calls import PYTHON, StageError
from cardiopipe_flows.folders import state_folder
from cardiopipe_flows.leash import Leash
from cardiopipe_flows.listening import TOKEN, listen

OWN_POOL = "cardiopipe-up"
POLL_SECONDS = 2
RUNS_AT_ONCE = 4


def operate(workspace: Workspace, host: str, port: int, pool: str | None) -> None:
    """Returns on Ctrl-C or SIGTERM, once everything that it started has ended."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    token = os.environ.get(TOKEN, "").strip() or None
    if token and not token.isascii():
        raise UserError(f"Prefect cannot check a password that is not ASCII. Change {TOKEN}.")
    home = state_folder(workspace, "prefect")
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        seen = workspace.params.read_bytes()
        params = load_params(workspace.params)
        listener = stack.enter_context(listen(host, port, token))
        address = server.local_address(listener)
        stack.enter_context(_alone(workspace))
        server.configure(workspace, urlsplit(address).hostname or host)
        from cardiopipe_flows.deployments import close_abandoned_runs, deploy, schedules

        schedules(params.schedule)
        pool = pool or params.schedule.work_pool
        _tell("Starting Prefect")
        serving = server.serving(workspace, listener, token, "lasting", _server_settings(workspace))
        children = {server.LOGS["lasting"]: stack.enter_context(serving)}
        deploy(workspace, params, pool or OWN_POOL)
        if pool:
            _tell(f"Runs wait for a worker of the pool '{pool}'.")
        else:
            close_abandoned_runs(OWN_POOL)
            children["worker.log"] = _start_worker(stack.enter_context(Leash()), workspace, address, token)
        print(f"Prefect is at {address}", flush=True)
        _tell(f"Sign in with {TOKEN}. Ctrl-C stops it." if token else "Ctrl-C stops it.")
        while not (ended := [log for log, child in children.items() if child.poll() is not None]):
            time.sleep(POLL_SECONDS)
            # An editor may replace the file in two steps.
            with suppress(FileNotFoundError):
                if seen != (seen := workspace.params.read_bytes()):
                    try:
                        deploy(workspace, load_params(workspace.params), pool or OWN_POOL)
                        _tell("The deployments follow the new params.yaml.")
                    except UserError as error:
                        _tell(f"The deployments stay as they were. {error}")
        raise StageError(f"Prefect has stopped. See {home / ended[0]}.")


@contextmanager
def _alone(workspace: Workspace) -> Iterator[None]:
    try:
        held = FileLock(state_folder(workspace, "locks") / "up").acquire(blocking=False)
    except Timeout:
        raise UserError(
            "`cardiopipe up` is already running in this workspace. Use that one, or stop it."
        ) from None
    with held:
        yield


def _server_settings(workspace: Workspace) -> dict[str, str]:
    settings = {
        # The pages call whichever address they were loaded from.
        "PREFECT_SERVER_UI_API_URL": "/api",
        # By default they are copied into the installation, which may be read-only.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(state_folder(workspace, "prefect") / "ui"),
        # Kept in memory, the lease of a run that was killed with the server would never be given back.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
    }
    theirs = {
        name: value for name, value in os.environ.items() if name.startswith("PREFECT_SERVER_") and value
    }
    theirs.pop("PREFECT_SERVER_API_AUTH_STRING", None)
    return settings | theirs


def _start_worker(
    leash: Leash, workspace: Workspace, address: str, token: str | None
) -> subprocess.Popen[str]:
    home = state_folder(workspace, "prefect")
    settings = {"PREFECT_API_URL": f"{address}/api", "PREFECT_WORKER_QUERY_SECONDS": str(POLL_SECONDS)}
    if token:
        settings["PREFECT_API_AUTH_STRING"] = token
    options = ["--pool", OWN_POOL, "--type", "process", "--name", "up", "--limit", str(RUNS_AT_ONCE)]
    with (home / "worker.log").open("w") as log:
        return leash.start(
            [*PYTHON, "prefect", "worker", "start", *options],
            cwd=home,
            env=server.isolated(home) | settings,
            stdout=log,
            stderr=subprocess.STDOUT,
        )


def _tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
