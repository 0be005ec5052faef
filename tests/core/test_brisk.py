import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import atexit, sys, threading, time
from cardiopipe.core.brisk import run_briskly

def main():
    threading.Thread(target=lambda: (time.sleep(0.1), print("thread", end=" "))).start()
    print("main", end=" ")
    {ending}

atexit.register(print, "handler", end="")
run_briskly(main)
"""


@pytest.mark.parametrize(
    ("ending", "status"),
    [("pass", 0), ("sys.exit()", 0), ("sys.exit(3)", 3), ("sys.exit('no')", 1), ("1 / 0", 1)],
)
def test_a_process_keeps_its_status_and_all_its_output(ending, status, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM.format(ending=ending)], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (status, "main thread handler")


def test_a_process_unloads_nothing():
    program = PROGRAM.format(
        ending="global kept; kept = type('Kept', (), {'__del__': lambda _: print('unloaded')})()"
    )
    said = [
        subprocess.run([sys.executable, "-c", each], capture_output=True, text=True).stdout
        for each in (program, program.replace("run_briskly(main)", "main()"))
    ]
    assert ["unloaded" in each for each in said] == [False, True]


@pytest.mark.parametrize("size", [100, 6000])
def test_output_that_does_not_fit_on_the_disk_is_a_failure(size, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    program = PROGRAM.format(ending=f"print('x' * {size})")
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([sys.executable, "-c", program], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "Error: The output could not be written: No space left on device.\n"
