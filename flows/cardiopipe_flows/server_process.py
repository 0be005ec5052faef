"""`python -m cardiopipe_flows.server_process KIND DESCRIPTOR`: Prefect's server, on a socket that is open."""

import gc
import os
import socket
import sys
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from cardiopipe_flows.listening import is_loopback


def guarded(app: ASGIApp, has_password: bool) -> ASGIApp:
    """Whoever can call the API can run commands, so other sites' pages in the user's browser must not.

    Such a page shows in `Origin` or, if it has pointed its own name at this machine, in `Host`.
    """

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and not has_password:
            headers = Headers(scope=scope)
            host, origin = headers.get("host", ""), headers.get("origin")
            if not is_loopback(urlsplit(f"//{host}").hostname or "") or origin not in (
                None,
                f"http://{host}",
            ):
                refusal = "Without CARDIOPIPE_TOKEN, only this server's own pages on loopback may call it."
                return await PlainTextResponse(refusal, 403)(scope, receive, send)
        return await app(scope, receive, send)

    return guard


def serve(kind: str, descriptor: int) -> None:
    # Start-up makes long-lived objects only, and searching them for garbage takes a third of its time.
    gc.disable()
    import uvicorn
    from prefect.server.api.collections import KNOWN_VIEWS
    from prefect.server.api.server import create_app

    # Prefect fetches these catalogues from the internet, whatever its settings. Failing that, it has copies.
    KNOWN_VIEWS.update(dict.fromkeys(KNOWN_VIEWS, ""))
    app = create_app(ephemeral=kind == "temporary", final=True)
    gc.freeze()
    gc.enable()
    config = uvicorn.Config(
        guarded(app, "PREFECT_SERVER_API_AUTH_STRING" in os.environ),
        log_level="warning",
        timeout_graceful_shutdown=2,
    )
    uvicorn.Server(config).run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    serve(sys.argv[1], int(sys.argv[2]))
