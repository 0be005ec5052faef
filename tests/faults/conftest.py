import shutil

import pytest

from cardiopipe.core.workspace import Workspace
from tests.faults.study import undisturbed
from tests.flows.conftest import toy  # noqa: F401


@pytest.fixture
def original(tmp_path_factory):
    return undisturbed(tmp_path_factory.getbasetemp())[0]


@pytest.fixture
def finished(original, tmp_path):
    """A copy of the study, in which every stage has run."""
    return Workspace(shutil.copytree(original.root, tmp_path / "étude à moi", symlinks=True))
