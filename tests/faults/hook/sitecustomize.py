"""Stops a real process at a chosen moment, until the test lets it go on. See `tests/faults/pausing.py`.

Python imports this at its start from PYTHONPATH, so the commands under test stay as they are.
"""

import atexit
import json
import os
import signal
import socket
import sys
from contextlib import suppress

TICK_SECONDS = 0.002


def install(plan):
    owner, here = os.getpid(), os.getcwd()  # noqa: PTH109
    counts = {"work": 0, "write": 0}

    def pause(*_):
        sys.setprofile(None)
        if port := plan.pop("port", None):
            # Only the first process to come is listened to.
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)) as line:
                line.sendall(b"%d\n" % owner)
                line.recv(1)

    def is_due(event):
        counts[event] += 1
        return (plan.get("event"), plan.get("count")) == (event, counts[event])

    def on_audit(event, arguments):
        opens = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (opens or event in ("os.rename", "os.mkdir")) and os.getpid() == owner:
            path = os.path.abspath(str(arguments[event == "os.rename"]))  # noqa: PTH100
            mine = path.startswith(here) and "__pycache__" not in path
            if mine and plan.get("path", "") in path and is_due("write"):
                # At the next call or return, when the file has been emptied or renamed.
                sys.setprofile(pause)

    def on_tick(_, frame):
        files = []
        while frame:
            files.append(frame.f_code.co_filename)
            frame = frame.f_back
        working = any(file.endswith("stages/dispatch.py") for file in files)
        if working and not any("importlib" in file for file in files) and is_due("work"):
            pause()

    @atexit.register
    def at_end():
        signal.setitimer(signal.ITIMER_REAL, 0)
        if "tally" in plan:
            with open(plan["tally"], "a") as file:  # noqa: PTH123
                print(json.dumps({"stage": sys.argv[1]} | counts), file=file)
        # A moment that never came is this one, so that no test depends on the machine's speed.
        # The write of a named path must come.
        if not plan.get("path"):
            pause()

    sys.addaudithook(on_audit)
    if plan.get("event") == "start":
        pause()
    if plan.get("event") == "work" or "tally" in plan:
        signal.signal(signal.SIGALRM, on_tick)
        signal.setitimer(signal.ITIMER_REAL, TICK_SECONDS, TICK_SECONDS)


PLAN = json.loads(os.environ.get("FAULT_PLAN", "{}"))
if PLAN and PLAN["process"] in " ".join(sys.orig_argv) and "leash.py" not in " ".join(sys.orig_argv):
    install(PLAN)
