"""Where a library would pass a failure off as a result."""

import os
import subprocess
import sys

import pandas as pd
import pytest

TERMINATED = """
import os, signal
from cardiopipe.models.lightning_loop import StackModule
from cardiopipe.stages.__main__ import as_stage

class Terminated(StackModule):
    def training_step(self, epoch):
        os.kill(os.getpid(), signal.SIGTERM)

with as_stage():
    Terminated(seed=0).run(epochs=5)
"""


@pytest.mark.slow
def test_a_stage_that_is_terminated_while_it_trains_does_not_succeed():
    """The variable is that of a Slurm job, which Lightning must not take for its own."""
    done = subprocess.run([sys.executable, "-c", TERMINATED], env=os.environ | {"SLURM_NTASKS": "4"})
    assert done.returncode in (143, -15)


def test_an_expectation_that_crashes_is_not_blamed_on_the_table():
    from great_expectations.expectations import ExpectColumnValuesToBeBetween

    from cardiopipe.cohorts.expectations import run_suite

    with pytest.raises(RuntimeError, match="could not run"):
        run_suite(pd.DataFrame({"a": ["x", 1]}), [ExpectColumnValuesToBeBetween(column="a", min_value=0)])
