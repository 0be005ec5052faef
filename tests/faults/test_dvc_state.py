"""What a kill, a full disk or a restart leaves of DVC's own files. These pin what `survey` takes from DVC."""

import json
import os

from dvc.repo import Repo

from cardiopipe_flows.dvc_calls import BLOCKED
from cardiopipe_flows.survey import survey
from tests.flows.support import BIN, call


def changed(toy):
    with Repo(str(toy.root)) as repo, repo.lock:
        return survey(repo, ["statlog"])[0]["changed"]


def test_torn_or_abandoned_files_stop_no_run(toy):
    call(toy.root, "dvc", "repro", "tune@statlog", PATH=str(BIN))
    lock, claims = toy.root / "dvc.lock", toy.root / ".dvc/tmp/rwlock"
    whole = lock.read_bytes()

    # This process has the id of a command that died.
    reused = {"write": {str(toy.artifacts("statlog", "tune")): {"pid": os.getpid(), "cmd": "dvc repro x@y"}}}
    claims.write_text(json.dumps(reused))
    assert BLOCKED in call(toy.root, "dvc", "repro", "tune@statlog", status=255).stderr
    for text in (json.dumps(reused), "", '{"read": {'):
        claims.write_text(text)
        assert not changed(toy)

    for cut in range(0, whole.index(b"outs:"), 97):
        lock.write_bytes(whole[:cut])
        assert changed(toy)
    lock.write_bytes(whole[:10])
    assert changed(toy)
    assert (claims.parent / "damaged.lock").read_bytes() == whole[:10]
    assert "is cached" in call(toy.root, "dvc", "repro", "tune@statlog", PATH=str(BIN)).stdout
