import subprocess
import sys

from tests.conftest import CHECKOUT

SKIPPING = """
import pytest
def test_gpu(): pytest.skip("needs a GPU")
def test_program(): pytest.skip("needs a program")
@pytest.mark.skipif(True, reason="needs a system")
def test_system(): pass
"""


def test_ci_fails_every_skip_but_one_for_a_gpu(tmp_path):
    (tmp_path / "test_a.py").write_text(SKIPPING)
    (tmp_path / "test_b.py").write_text("import pytest\npytest.importorskip('absent_package')")
    options = ["-p", "tests.no_skips", "-p", "no:cacheprovider", "--continue-on-collection-errors", tmp_path]
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", *options]
    done = subprocess.run(command, cwd=CHECKOUT, env=environment, capture_output=True, text=True)
    assert "1 failed, 1 skipped, 2 errors" in done.stdout
    assert "-p tests.no_skips" in (CHECKOUT / ".ci/run").read_text()
