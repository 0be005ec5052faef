"""Runs a command until one of its processes reaches a chosen moment, and holds that process there."""

import json
import os
import select
import socket
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen
from uuid import uuid4

import psutil

from tests.flows.operated import PATIENCE_SECONDS, until
from tests.flows.support import start

HOOK = Path(__file__).parent / "hook"


def hooked(**plan):
    path = os.pathsep.join(filter(None, [str(HOOK), os.environ.get("PYTHONPATH")]))
    return {"PYTHONPATH": path, "FAULT_PLAN": json.dumps(plan)}


@dataclass
class Paused:
    command: Popen
    held: psutil.Process
    line: socket.socket
    mark: str

    def family(self):
        """Every living process that the command started, even if its parent is gone."""
        found = psutil.process_iter(["environ"])
        return [each for each in found if (each.info["environ"] or {}).get("FAULT_MARK") == self.mark]

    def kill(self, processes):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def leaves_no_process(self):
        """The held process is never let go here, so it cannot end by finishing."""
        return until(lambda: not self.family(), 120)

    def finish(self):
        """Lets it go on, and returns the command's status and output."""
        self.line.sendall(b"!")
        stdout, stderr = self.command.communicate(timeout=PATIENCE_SECONDS)
        return self.command.returncode, stdout + stderr


@contextmanager
def paused(folder, command, process, event, count=1, path="", **variables):
    """`process` is part of the command line of the one to hold. The event is one of:

    start; work, after `count` ticks outside imports; write, just after the `count`th file or folder whose
    name holds `path` is opened, made or renamed; end, when the stage has finished but DVC has not looked.
    """
    mark = uuid4().hex
    with socket.create_server(("127.0.0.1", 0)) as listener:
        plan = hooked(process=process, event=event, count=count, path=path, port=listener.getsockname()[1])
        with start(command, folder, FAULT_MARK=mark, **plan, **variables) as running:
            while not select.select([listener], [], [], 0.2)[0]:
                assert running.poll() is None, running.communicate()
            with listener.accept()[0] as line:
                listener.close()
                moment = Paused(running, psutil.Process(int(line.recv(100))), line, mark)
                try:
                    yield moment
                finally:
                    moment.kill(moment.family())


def the_message(output):
    """The one message with which a command has stopped."""
    assert "Traceback" not in output, output
    assert output.count("Error: ") == 1, output
    return output.partition("Error: ")[2]
