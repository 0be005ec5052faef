"""`cardiopipe run` with real DVC and a real Prefect server, on trivial stages."""

import json
import shutil
import signal
import socket
import sqlite3
from contextlib import closing

import psutil
import pytest

from tests.flows.support import call, cardiopipe, change_params, files_for_git, refusal, start


def history(workspace):
    """For each flow run, its state and those of its tasks, from the server's own database."""
    with closing(sqlite3.connect(workspace.root / ".cardiopipe/prefect/prefect.db")) as database:
        runs = database.execute("select id, state_name from flow_run order by created").fetchall()
        tasks = "select name, state_name from task_run where flow_run_id = ?"
        return [(state, dict(database.execute(tasks, [run]))) for run, state in runs]


def trials(workspace):
    return json.loads((workspace.reports("statlog") / "metrics.json").read_text())["patients"]


def test_a_plain_run_then_a_quick_one_then_the_plain_one_again(toy):
    params = toy.params.read_bytes()
    first = cardiopipe(toy, "run", "statlog")
    assert "tune@statlog: searching" in first.stderr
    assert "[3/3] register@statlog: done" in first.stderr
    assert first.stdout.splitlines()[3].split() == (
        ["statlog", "77", "0.100", "0.200-0.300", "0.400", "0.500", "0.600", "0.700", "0.800"]
    )
    assert "version 1 became the champion. It is better." in first.stdout
    assert "reports/statlog/report.html" in first.stdout
    assert "(found in north)" in first.stdout
    assert not toy.reports("cleveland").exists()
    assert call(toy.root, "dvc", "status", "--json", "register@statlog", "--with-deps").stdout == "{}\n"
    assert cardiopipe(toy, "run", "statlog").stdout == first.stdout

    lock = (toy.root / "dvc.lock").read_bytes()
    (toy.reports("statlog") / "notes.txt").write_text("mine")
    quick = cardiopipe(toy, "run", "statlog", "--quick")
    assert "version 2 did not become the champion. It is provisional." in quick.stdout
    assert trials(toy) == 11
    assert (toy.registry("statlog") / "versions/2").exists()
    assert (toy.params.read_bytes(), (toy.root / "dvc.lock").read_bytes()) == (params, lock)
    assert not list((toy.root / ".cardiopipe/runs").iterdir())

    assert cardiopipe(toy, "run", "statlog").stdout == first.stdout
    assert trials(toy) == 77
    assert (toy.reports("statlog") / "notes.txt").read_text() == "mine"

    stages = ["tune@statlog", "evaluate@statlog", "register@statlog"]
    endings = [["Completed"] * 3, ["Completed"] * 3, ["Fresh", "Restored", "Fresh"]]
    assert history(toy) == [("Completed", dict(zip(stages, ending, strict=True))) for ending in endings]
    assert not any(name.startswith((".cardiopipe", "reports", "registry")) for name in files_for_git(toy))
    assert not (toy.root.parent / "home" / ".prefect").exists()


def test_a_users_mistake_in_a_stage_fails_the_flow_with_one_message(toy):
    message = refusal(toy, "run", TOY_TUNE="mistake")
    assert message.partition(": ")[2] == "Too few rows.\nAdd some.\n"
    [(state, tasks)] = history(toy)
    assert state == "Failed"
    assert set(tasks.values()) == {"Failed"}
    assert not (toy.root / "registry").exists()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["statlgo"], "Did you mean 'statlog'?"),
        (["--set", "sead=1"], "Did you mean seed?"),
    ],
)
def test_bad_arguments_stop_the_run_before_any_work(toy, arguments, expected):
    assert expected in refusal(toy, "run", *arguments)
    assert not (toy.root / ".cardiopipe").exists()


def test_a_configured_server_that_is_down_is_named(toy):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/api"
        profiles = toy.root.parent / "home/.prefect/profiles.toml"
        profiles.parent.mkdir(parents=True)
        profiles.write_text(f'active = "mine"\n[profiles.mine]\nPREFECT_API_URL = "{url}"\n')
        assert url in refusal(toy, "run")


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_leaves_no_process(toy, stop):
    with start(["cardiopipe", "run", "statlog"], toy.root, TOY_TUNE="hang") as run:
        assert any("hanging" in line for line in run.stderr)
        family = psutil.Process(run.pid).children(recursive=True)
        commands = " ".join(" ".join(process.cmdline()) for process in family)
        run.send_signal(stop)
        assert "Traceback" not in run.communicate(timeout=60)[1]
    assert run.returncode != 0
    assert "sleep 600" in commands
    assert "cardiopipe_flows.server" in commands
    _, left = psutil.wait_procs(family, timeout=10)
    assert [process for process in left if process.status() != psutil.STATUS_ZOMBIE] == []


@pytest.mark.slow
def test_runs_at_once_share_the_cache_and_do_not_disturb_each_other(toy):
    (toy.root.parent / "beside.csv").write_text("x\n1\n")
    change_params(toy, lambda params: params["studies"]["cleveland"].update(source="../beside.csv"))
    commands = [[], [], *(["--set", f"recipes.gan.tune.trials={count}"] for count in (5, 6))]
    runs = [start(["cardiopipe", "run", *arguments], toy.root) for arguments in commands]
    outputs = [run.communicate() for run in runs]
    assert [run.returncode for run in runs] == [0] * 4, outputs
    assert [stdout.splitlines()[4].split()[1] for stdout, _ in outputs] == ["77", "77", "5", "6"]
    again = cardiopipe(toy, "run", "statlog", "--set", "seed=3")
    assert "tune@statlog: restored from the cache" in again.stderr
    assert trials(toy) == 77


@pytest.mark.slow
def test_a_configured_server_gets_every_run_and_its_logs(toy):
    script = """
import os, subprocess, sys
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows import server
from pathlib import Path
host = Workspace(Path("../host").resolve())
server.configure(host)
import httpx
from prefect.settings import get_current_settings
with server.temporary_server(host):
    api = get_current_settings().api
    assert httpx.post(f"{api.url}/flow_runs/filter").status_code == 401
    secret = api.auth_string.get_secret_value()
    env = os.environ | {"PREFECT_API_URL": api.url, "PREFECT_API_AUTH_STRING": secret}
    for _ in range(2):
        subprocess.run([Path(sys.executable).with_name("cardiopipe"), "run", "statlog"], env=env, check=True)
"""
    call(toy.root, "python", "-c", script)
    host = type(toy)(toy.root.parent / "host")
    assert [set(tasks.values()) for _, tasks in history(host)] == [{"Completed"}, {"Fresh"}]
    with closing(sqlite3.connect(host.root / ".cardiopipe/prefect/prefect.db")) as database:
        assert ("searching",) in database.execute("select message from log")
    assert not (toy.root / ".cardiopipe/prefect/prefect.db").exists()


def test_a_study_cannot_take_the_folder_of_replicate(toy):
    change_params(toy, lambda params: params["studies"].update(Replicate=params["studies"].pop("statlog")))
    assert "reports/replicate" in refusal(toy, "run")


@pytest.mark.slow
def test_a_deleted_registry_is_filled_again_without_training(toy):
    cardiopipe(toy, "run", "statlog")
    shutil.rmtree(toy.registry("statlog"))
    again = cardiopipe(toy, "run", "statlog")
    assert "tune@statlog: fresh" in again.stderr
    assert (toy.registry("statlog") / "champion.json").exists()
