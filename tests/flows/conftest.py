import pytest

from tests.flows.support import make_toy


@pytest.fixture
def toy(tmp_path):
    return make_toy(tmp_path / "my work, #1")
