import pytest

from tests.registry.trained import trained


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return trained(tmp_path_factory.getbasetemp())
