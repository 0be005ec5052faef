"""A real PostgreSQL server on loopback, for as long as a test needs it."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def postgres(scheme="postgresql"):
    """Yields the URL of an empty database."""
    debian = os.pathsep.join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    control = shutil.which("pg_ctl") or shutil.which("pg_ctl", path=debian)
    if not control:
        pytest.skip("needs PostgreSQL's server programs")
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(*arguments):
            subprocess.run([control, "-sD", "data", *arguments], cwd=folder, user=user, check=True)

        port = free_port()
        run("initdb", "-o", "--username=test --auth=trust --no-sync --encoding=UTF8 --no-locale")
        run("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield f"{scheme}://test@127.0.0.1:{port}/postgres"
        finally:
            run("stop", "-m", "immediate")
