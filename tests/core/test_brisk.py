import subprocess
import sys

import pytest

PROGRAM = """
import atexit, sys, threading, time
from cardiopipe.core.brisk import run_briskly

def main():
    atexit.register(print, "handler", end="")
    threading.Thread(target=lambda: (time.sleep(0.1), print("thread", end=" "))).start()
    print("main", end=" ")
    {ending}

run_briskly(main)
"""


@pytest.mark.parametrize(
    ("ending", "status"),
    [("pass", 0), ("sys.exit()", 0), ("sys.exit(3)", 3), ("sys.exit('no')", 1), ("1 / 0", 1)],
)
def test_a_process_keeps_its_status_and_all_its_output(ending, status):
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM.format(ending=ending)], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (status, "main thread handler")
