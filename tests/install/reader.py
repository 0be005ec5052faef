"""Someone who types a page's commands, while strace notes every address that they use."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from tests.conftest import CHECKOUT

TRACE = [
    "-f",
    "--seccomp-bpf",
    "-qq",
    "-e",
    "signal=none",
    "-e",
    "trace=bind,connect,sendto,sendmsg,sendmmsg",
]
LASTING = re.compile(r"cardiopipe (up|serve \S+)")


def commands(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [line for block in blocks for line in block.replace("\\\n", "").splitlines() if line.strip()]


class Reader(ExitStack):
    """Has a home of their own, with no Git identity. On leaving, stops what is still running."""

    def __init__(self, folder, home, programs=(), **variables):
        super().__init__()
        if not shutil.which("strace"):
            pytest.skip("needs strace")
        home.mkdir()
        self.folder, self.home, self.typed, self.ports = folder, home, {}, {}
        path = os.pathsep.join([*map(str, programs), *_tools()])
        self.environment = {"HOME": str(home), "PATH": path, "LANG": "C.UTF-8", **variables}

    def type(self, line):
        """Returns what it printed."""
        if line.startswith("cd "):
            self.folder /= line.split()[1]
            return ""
        if line.startswith("source .venv/bin/activate"):
            self.environment["PATH"] = f"{self.folder / '.venv/bin'}{os.pathsep}{self.environment['PATH']}"
            return ""
        # The usual ports may be taken, and `make setup` would install everything again.
        text = LASTING.sub(r"\g<0> --port 0", line).replace(":8000", f":{self.ports.get('serve')}")
        text = re.sub(r"^make ", "make --old-file=setup .git ", text)
        trace = self.home / f"{len(list(self.home.glob('*.trace')))}.trace"
        process = subprocess.Popen(
            [shutil.which("strace"), *TRACE, "-o", trace, "bash", "-c", text],
            cwd=self.folder,
            env=self.environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self.typed[line] = self.typed.get(line, "")
        if lasting := LASTING.match(line):
            self.callback(self._stop, line, process)
            for printed in process.stdout:
                self.typed[line] += printed
                if address := re.search(r"http://127\.0\.0\.1:(\d+)", printed):
                    self.ports[lasting[1].split()[0]] = address[1]
                    return self.typed[line]
        printed = process.communicate()[0]
        assert process.returncode == 0, f"{line}\n{self.typed[line]}{printed}"
        self.typed[line] += printed
        return printed

    def _stop(self, line, process):
        if process.poll() is None:
            for child in psutil.Process(process.pid).children():
                child.send_signal(signal.SIGINT)
            self.typed[line] += process.communicate(timeout=300)[0]
        assert process.returncode == 0, self.typed[line]

    def addresses(self):
        """Each as its host and port."""
        traced = "".join(file.read_text(errors="replace") for file in self.home.glob("*.trace"))
        found = re.findall(
            r'sin6?_port=htons\((\d+)\)[^}]*?inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', traced
        )
        assert len(found) >= traced.count("sa_family=AF_INET")
        return {(host, int(port)) for port, host in found}


def _tools():
    uv = shutil.which("uv") or CHECKOUT / ".tools/bin/uv"
    return [str(Path(program).parent) for program in (uv, shutil.which("git"))] + [os.defpath]
