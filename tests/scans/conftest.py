import pytest

from cardiopipe.imaging.phantom import phantom_scans
from cardiopipe.registry.opening import open_bundle
from tests.planted import run_stages
from tests.scans.support import scan_params, write_backbone


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    return write_backbone(tmp_path_factory.mktemp("backbone"))


@pytest.fixture(scope="session")
def scans():
    return phantom_scans(60)


@pytest.fixture(scope="session")
def study(tmp_path_factory, backbone, scans):
    return run_stages(tmp_path_factory.mktemp("study"), scan_params(backbone), scans)


@pytest.fixture(scope="session")
def model(study):
    return open_bundle(study.folder() / "bundle")
