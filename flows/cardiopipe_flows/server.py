"""The Prefect server of a run: the user's, or else one that lasts as long as the command.

Prefect's own temporary server survives `kill -9`, takes orders from any local user, and prints its
tracebacks on the command's terminal.
"""

import os
import secrets
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from cardiopipe.core.errors import UserError, storage_explained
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
# Written one by one, the states of a burst of fresh stages would still be queued when the server stops.
SETTINGS = {"PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "10000"}
DATABASE = "PREFECT_SERVER_DATABASE_CONNECTION_URL"

# A lasting server also has the UI, the scheduler and automations.
Kind = Literal["temporary", "lasting"]
LOGS: dict[Kind, str] = {"temporary": "server.log", "lasting": "up.log"}


def configure(workspace: Workspace, host: str = HOST) -> None:
    """Set Prefect's environment. It reads this when it is first imported."""
    profiles = Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser() / "profiles.toml"
    if profiles.is_file():
        os.environ.setdefault("PREFECT_PROFILES_PATH", str(profiles))
    # The command shows progress and errors in its own words. The server still gets the whole log.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.update(NO_TELEMETRY, PREFECT_HOME=str(state_folder(workspace, "prefect")))
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if direct != "*":
        os.environ["no_proxy"] = f"{direct},{host}" if direct else host


def configured_url() -> str | None:
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


def check_reachable() -> None:
    import httpx
    from prefect.client.orchestration import get_client

    try:
        client = get_client(sync_client=True)
        client.hello()
        client.raise_for_api_version_mismatch()
    except (httpx.HTTPError, RuntimeError) as error:
        raise UserError(
            f"The Prefect server at {configured_url()} cannot be used: {str(error).partition(chr(10))[0]}. "
            "Start it and check its credentials, or unset PREFECT_API_URL to run without it."
        ) from None


@contextmanager
def loss_explained() -> Iterator[None]:
    """Around a flow, whose stages do not need the server. Its start, its end and its artifacts do."""
    import httpx

    try:
        with storage_explained():
            yield
    except httpx.HTTPError:
        raise UserError(
            f"The Prefect server at {configured_url()}, or its database, stopped answering during the run. "
            "Start it if it is yours, and run again: the stages that finished are kept."
        ) from None


@contextmanager
def temporary_server(workspace: Workspace) -> Iterator[None]:
    """Run the block against a server on loopback, whose history stays in the workspace."""
    settings = {"PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false"}
    with (
        socket.create_server((HOST, 0)) as listener,
        serving(workspace, listener, f"cardiopipe:{secrets.token_urlsafe()}", "temporary", settings),
    ):
        yield


def local_address(listener: socket.socket) -> str:
    """Where this machine reaches the listener."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": HOST, "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def serving(
    workspace: Workspace, listener: socket.socket, password: str | None, kind: Kind, settings: dict[str, str]
) -> Iterator[subprocess.Popen[str]]:
    """Run the block against a server that takes over the listener.

    The port is open before the server is, so nobody else can take it and the first request just waits.
    """
    import httpx
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import temporary_settings

    home = state_folder(workspace, "prefect")
    log = home / LOGS[kind]
    url = f"{local_address(listener)}/api"
    client: dict[Any, str | None] = {"api.url": url, "api.key": "", "api.auth_string": password}
    if password:
        settings = settings | {"PREFECT_SERVER_API_AUTH_STRING": password}
    own_database = DATABASE not in settings
    with Leash() as leash, temporary_settings(client):
        with turn(workspace, "server"):
            if own_database:
                settings = settings | _migration(home)
            with listener, log.open("w") as output:
                process = leash.start(
                    [*PYTHON, "cardiopipe_flows.server_process", kind, str(listener.fileno())],
                    cwd=home,
                    env=isolated(home) | SETTINGS | settings,
                    pass_fds=[listener.fileno()],
                    stdout=output,
                    stderr=subprocess.STDOUT,
                )
            try:
                httpx.get(f"{url}/health", timeout=STARTUP_SECONDS, trust_env=False).raise_for_status()
            except httpx.HTTPError:
                if own_database:
                    raise StageError(f"The Prefect server did not start. See {log}.") from None
                raise UserError(
                    f"The Prefect server did not start on the database of {DATABASE}. Check that it is "
                    f"running, and that the URL is postgresql+asyncpg://USER:PASSWORD@HOST/NAME. See {log}."
                ) from None
            if own_database:
                (home / "migrated").write_text(version("prefect"))
        try:
            yield process
        finally:
            APILogWorker.drain_all()
            EventsWorker.drain_all()


def isolated(home: Path) -> dict[str, str]:
    """This process's environment, without the user's own Prefect settings."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    own = {"PREFECT_HOME": str(home), "PREFECT_PROFILES_PATH": str(home / "profiles.toml")}
    return inherited | NO_TELEMETRY | own


def _migration(home: Path) -> dict[str, str]:
    marker = home / "migrated"
    migrated = marker.read_text() if marker.exists() else None
    if migrated is None:
        # A first start that was interrupted leaves half a database, with no run in it.
        for file in home.glob("prefect.db*"):
            file.unlink()
    return {"PREFECT_SERVER_DATABASE_MIGRATE_ON_START": str(migrated != version("prefect"))}
