"""Runs the prediction service until it is stopped."""

import logging
import os
import socket
from contextlib import suppress
from typing import TYPE_CHECKING

from cardiopipe.core.errors import UserError
from cardiopipe.core.params import load_params
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.listening import TOKEN, listen

if TYPE_CHECKING:
    from fastapi import FastAPI


def serve_study(workspace: Workspace, study: str, host: str, port: int) -> None:
    if load_params(workspace.params).recipe(study).prepare.scans:
        raise UserError(f"'{study}' reads scans, and the service takes rows. Use `cardiopipe predict`.")
    token = os.environ.get(TOKEN, "").strip() or None
    with listen(host, port, token) as listener:
        # One row gains nothing from more threads, and waits for them when the machine is busy.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        from cardiopipe.serving.app import make_app

        logging.basicConfig(format="%(message)s")
        logging.getLogger("cardiopipe").setLevel(logging.INFO)
        app = make_app(workspace, study, token)
        address = f"[{host}]" if ":" in host else host
        print(f"Listening on http://{address}:{listener.getsockname()[1]} (Ctrl-C stops it)", flush=True)
        run_app(app, listener)


def run_app(app: "FastAPI", listener: socket.socket) -> None:
    import uvicorn

    # Asyncio sets this only on sockets that it made. Without it, each reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=30)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run(sockets=[listener])
