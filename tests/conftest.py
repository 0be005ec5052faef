import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from cardiopipe.stages.__main__ import ENVIRONMENT

# As in the stages. Forking is also safe only while OpenMP has no threads.
os.environ.update(ENVIRONMENT)

# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

CHECKOUT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def mirror():
    """The folder of original public files."""
    folder = Path(os.environ.get("CARDIOPIPE_MIRROR", CHECKOUT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the original public files: set CARDIOPIPE_MIRROR to their folder")
    return folder.resolve()
