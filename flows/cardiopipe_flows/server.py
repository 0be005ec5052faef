"""The Prefect server of a run: the user's, or else one that lasts as long as the command.

Prefect's own temporary server survives `kill -9`, takes orders from any local user, and prints its
tracebacks on the command's terminal.
"""

import gc
import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from cardiopipe.core.errors import UserError
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.dvc_calls import PYTHON, StageError
from cardiopipe_flows.folders import state_folder, turn
from cardiopipe_flows.leash import Leash

HOST = "127.0.0.1"
STARTUP_SECONDS = 300
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}


def configure(workspace: Workspace) -> None:
    """Set Prefect's environment. It reads this when it is first imported."""
    profiles = Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser() / "profiles.toml"
    if profiles.is_file():
        os.environ.setdefault("PREFECT_PROFILES_PATH", str(profiles))
    # The command shows progress and errors in its own words. The server still gets the whole log.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.update(NO_TELEMETRY, PREFECT_HOME=str(state_folder(workspace, "prefect")))
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if direct != "*":
        os.environ["no_proxy"] = f"{direct},{HOST}" if direct else HOST


def configured_url() -> str | None:
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


def check_reachable() -> None:
    import httpx
    from prefect.client.orchestration import get_client

    try:
        get_client(sync_client=True).hello()
    except httpx.HTTPError as error:
        raise UserError(
            f"The Prefect server at {configured_url()} cannot be used: {str(error).partition(chr(10))[0]}. "
            "Start it and check its credentials, or unset PREFECT_API_URL to run without it."
        ) from None


@contextmanager
def temporary_server(workspace: Workspace) -> Iterator[None]:
    """Run the block against a server on loopback, whose history stays in the workspace."""
    import httpx
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import temporary_settings

    home = state_folder(workspace, "prefect")
    user, password = "cardiopipe", secrets.token_urlsafe()
    with Leash() as leash:
        with turn(workspace, "server"):
            url = _start(leash, home, f"{user}:{password}")
            try:
                httpx.get(f"{url}/hello", auth=(user, password), timeout=STARTUP_SECONDS).raise_for_status()
            except httpx.HTTPError:
                raise StageError(f"The Prefect server did not start. See {home / 'server.log'}.") from None
            (home / "migrated").write_text(version("prefect"))
        with temporary_settings({"api.url": url, "api.auth_string": f"{user}:{password}", "api.key": ""}):
            try:
                yield
            finally:
                APILogWorker.drain_all()
                EventsWorker.drain_all()


def _start(leash: Leash, home: Path, credentials: str) -> str:
    marker = home / "migrated"
    migrated = marker.read_text() if marker.exists() else None
    if migrated is None:
        # A first start that was interrupted leaves half a database, with no run in it.
        for file in home.glob("prefect.db*"):
            file.unlink()
    settings = {
        "PREFECT_HOME": str(home),
        "PREFECT_PROFILES_PATH": str(home / "profiles.toml"),
        "PREFECT_SERVER_API_AUTH_STRING": credentials,
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": str(migrated != version("prefect")),
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        # Written one by one, the states of a burst of fresh stages would still be queued when it stops.
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "10000",
    }
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    # The port is open before the server is, so nobody else can take it and the first request just waits.
    with socket.create_server((HOST, 0)) as listener, (home / "server.log").open("w") as log:
        leash.start(
            [*PYTHON, __name__, str(listener.fileno())],
            cwd=home,
            env=inherited | NO_TELEMETRY | settings,
            pass_fds=[listener.fileno()],
            stdout=log,
            stderr=subprocess.STDOUT,
        )
        return f"http://{HOST}:{listener.getsockname()[1]}/api"


def serve(descriptor: int) -> None:
    # Start-up makes long-lived objects only, and searching them for garbage takes a third of its time.
    gc.disable()
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=True, final=True)
    gc.freeze()
    gc.enable()
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    serve(int(sys.argv[1]))
