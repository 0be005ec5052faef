"""`kill -9` all the way through one run: after each kill, the run starts again and meets the next."""

import hashlib
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import cycle
from random import Random
from threading import Thread

import psutil
import pytest

from cardiopipe.registry.manifest import is_intact
from cardiopipe.registry.store import Registry
from tests.faults.pausing import paused
from tests.faults.study import REPRO, RUN, make_study, outcome, risks, stage_process, undisturbed
from tests.flows.operated import until
from tests.flows.support import call, start

# These spend seconds on imports before each kill, so they get fewer.
HEAVY = ("validate", "augment", "tune", "train", "evaluate", "monitor")
# DVC is killed while it writes this file, on its way to the stage. The flow then runs, and is killed there.
TORN = {"prepare": ".dvc/tmp/rwlock", "split": "dvc.lock"}
VICTIMS = {
    "top": lambda moment: [psutil.Process(moment.command.pid)],
    "stage": lambda moment: [moment.held],
    "all": lambda moment: moment.family(),
}


def plan_kills(tally):
    """Each is a command, a victim, and the moment as `paused` takes it."""
    random, victims = Random(0), cycle(VICTIMS)
    for stage, counts in tally.items():
        process = stage_process(stage)
        if stage in TORN:
            # The first write to a path like rwlock's is to its guard, rwlock.lock.
            yield REPRO, "top", ("dvc repro", "write", 1 + (stage == "prepare"), TORN[stage])
            yield RUN, "top", (process, "write", 1)
        if stage == "encode":
            yield REPRO, "top", ("dvc repro", "write", 3, ".dvc/cache")
        if stage == "tune":
            yield RUN, "top", (process, "work", counts["work"] // 2)
        if stage == "register":
            # Every step of storing the version, and then each of promoting it. A step is not done twice.
            steps = [("incoming", count) for count in range(1, 7)]
            steps += [("versions/2", 1), ("champion.json.new", 1), ("champion.json", 2), ("receipt", 1)]
            for path, count in steps:
                yield REPRO, next(victims), (process, "write", count, path)
            continue
        for event in ("work", "write") if stage in HEAVY else ("work", "write", "work", "end"):
            count = 1 + int(random.random() * counts.get(event, 0))
            yield REPRO, next(victims), (process, event, count)


@pytest.mark.slow
def test_over_fifty_kills_lose_nothing(tmp_path, tmp_path_factory):
    original, tally = undisturbed(tmp_path_factory.getbasetemp())
    workspace = make_study(tmp_path / "étude à moi")
    registry, kills = Registry(workspace.registry("s")), list(plan_kills(tally))
    old, new = risks(workspace), risks(original)
    assert len(kills) >= 50
    assert old != new

    for kill in kills:
        command, victim, when = kill
        print(kill)
        with paused(workspace.root, command, *when) as moment:
            moment.kill(VICTIMS[victim](moment))
            assert moment.leaves_no_process()
        assert risks(workspace) == {1: old, 2: new}[registry.champion().version]
        assert all(is_intact(registry.path(version)) for version in registry.versions())

    call(workspace.root, *RUN)
    assert outcome(workspace) == outcome(original)
    assert [promotion.version for promotion in registry.promotions()] == registry.versions() == [1, 2]
    assert call(workspace.root, "dvc", "status", "--json").stdout == "{}\n"


DOWNLOAD = """
import sys
from pathlib import Path
from cardiopipe.cohorts.catalogue.entry import Original
from cardiopipe.cohorts.sources import locate
print(locate(Original("set/table.csv", sys.argv[1], url=sys.argv[2]), Path("none"), Path("downloads")))
"""


@pytest.mark.slow
def test_a_killed_download_is_never_taken_for_the_file(tmp_path):
    content = Random(0).randbytes(1_000_000)
    cuts = Random(0).sample(range(100_000, len(content)), 3)

    class Stalling(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[: cuts[-1]] if cuts else content)
            self.rfile.read(1)

    def partial_files():
        return {file for file in tmp_path.glob("downloads/*/*") if file.is_file() and file.stat().st_size}

    with HTTPServer(("127.0.0.1", 0), Stalling) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/table"
        command = [sys.executable, "-c", DOWNLOAD, hashlib.sha256(content).hexdigest(), url]
        while cuts:
            earlier = partial_files()
            with start(command, tmp_path, no_proxy="127.0.0.1") as download:
                until(lambda earlier=earlier: partial_files() - earlier)
                download.kill()
            cuts.pop()
            assert not (tmp_path / "downloads/table.csv").exists()
        found = call(tmp_path, *command, no_proxy="127.0.0.1").stdout.strip()
        server.shutdown()
    assert (tmp_path / found).read_bytes() == content
