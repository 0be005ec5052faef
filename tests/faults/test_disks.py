"""A disk that fills, and folders that cannot be written."""

import errno
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest

from cardiopipe.core.errors import FREE_SPACE, GIVE_ACCESS, UserError, storage_explained
from cardiopipe.core.workspace import Workspace
from tests.faults.pausing import paused, the_message
from tests.faults.study import REPRO, RUN, give_old_champion, outcome, risks, stage_process
from tests.flows.support import BIN, call

# Root may write anywhere, until it gives up this capability.
AS_A_USER = [shutil.which("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


@pytest.fixture
def disk(tmp_path):
    """A small file system, where mounting is allowed."""
    folder = tmp_path / "disk"
    folder.mkdir()
    mounted = not subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder]).returncode
    yield folder
    if mounted:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def full(disk, moment):
    filler = disk / "filler"
    if disk.is_mount():
        with filler.open("wb", buffering=0) as file, suppress(OSError):
            while file.write(bytes(4096)):
                pass
    else:
        moment.held.rlimit(psutil.RLIMIT_FSIZE, (0, 0))
    yield
    filler.unlink(missing_ok=True)


@pytest.mark.slow
def test_a_full_disk_gives_one_message_and_loses_nothing(original, disk):
    workspace = Workspace(shutil.copytree(original.root, disk / "study", symlinks=True))
    give_old_champion(workspace)
    old = risks(workspace)
    again = (*REPRO, "--force", "--single-item")
    # Each writes with another library: Arrow, safetensors, and Python itself, under DVC and under the flow.
    for command, stage, path in (
        ((*again, "ingest@s"), "ingest", "artifacts"),
        (RUN, "register", "incoming"),
        ((*again, "register@s"), "register", "champion.json.new"),
        ((*again, "split@s"), "split", "artifacts"),
    ):
        with paused(workspace.root, command, stage_process(stage), "write", path=path) as moment:
            with full(disk, moment):
                status, output = moment.finish()
            assert moment.leaves_no_process()
        assert status, output
        assert FREE_SPACE in the_message(output)
        assert risks(workspace) == old
    call(workspace.root, *RUN)
    assert outcome(workspace) == outcome(original)


@pytest.mark.slow
def test_a_folder_that_cannot_be_written_is_named(finished, original):
    give_old_champion(finished)
    for name in (".cardiopipe", ".dvc/tmp", "registry/s"):
        folder = finished.root / name
        folder.mkdir(exist_ok=True)
        subprocess.run(["chmod", "-R", "a-w", folder], check=True)
        message = the_message(call(finished.root, *AS_A_USER, BIN / "cardiopipe", "run", status=2).stderr)
        subprocess.run(["chmod", "-R", "u+w", folder], check=True)
        assert name in message
        assert GIVE_ACCESS in message
    call(finished.root, *RUN)
    assert outcome(finished) == outcome(original)


def test_only_a_fault_of_the_storage_is_put_down_to_it():
    with pytest.raises(UserError, match=r"^a/b: No space left on device\. Free some"), storage_explained():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), "a/b")
    with pytest.raises(RuntimeError), storage_explained():
        raise RuntimeError("A warning said Permission denied.\nThen came a bug.")
