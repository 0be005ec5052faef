"""`cardiopipe up`: one real server and worker for the whole file, on trivial stages."""

import json
import select
import shutil
import signal
import socket
from contextlib import contextmanager
from datetime import UTC, datetime
from types import SimpleNamespace
from uuid import uuid4

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.flows.operated import operated, survivors, until
from tests.flows.support import call, change_params, make_toy, refusal
from tests.flows.toy.stage import ODD_TEXT

pytestmark = pytest.mark.slow

STAGES = ("tune@statlog", "evaluate@statlog", "register@statlog")


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    toy = make_toy(tmp_path_factory.mktemp("up") / "my work, #1")
    change_params(toy, lambda params: params["schedule"].update(retrain=None, monitor=None))
    # Anything bound for another machine would arrive here.
    with socket.create_server(("127.0.0.1", 0)) as outside:
        proxy = f"http://127.0.0.1:{outside.getsockname()[1]}"
        proxies = {f"{scheme}_proxy": proxy for scheme in ("http", "https", "all")}
        with operated(toy, no_proxy="localhost", **proxies) as (process, api):
            yield SimpleNamespace(toy=toy, process=process, api=api, outside=outside)


@contextmanager
def browser(address):
    program = shutil.which("chromium")
    if program is None:
        pytest.skip("needs chromium on the PATH")
    foreign = []
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )
        page = chromium.new_page(viewport={"width": 1280, "height": 900})
        page.route(
            lambda url: not url.startswith(f"{address}/"),
            lambda route: (foreign.append(route.request.url), route.abort()),
        )
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        yield page
        chromium.close()
    assert foreign == []


@contextmanager
def hanging_run(up, budget=999):
    """Yields a run whose stage hangs, and the processes that it has started."""
    before = set(psutil.Process(up.process.pid).children(recursive=True))
    switch = up.toy.root / "TOY_TUNE"
    switch.write_text("hang")
    try:
        run = up.api.start("train", studies=["statlog"], budget=budget)
        until(lambda: "hanging" in up.api.logs(run))
        family = list(set(psutil.Process(up.process.pid).children(recursive=True)) - before)
        assert ["sleep", "600"] in [process.cmdline() for process in family]
        yield run, family
    finally:
        switch.unlink()


def test_training_starts_from_the_form_and_ends_with_its_artifacts(up):
    params = up.toy.params.read_bytes()
    with browser(up.api.address) as page:
        page.goto(up.api.address)
        page.get_by_role("link", name="Deployments", exact=True).click()
        page.locator(f"a[href$='/deployment/{up.api.deployments()['train']['id']}']").first.click()
        page.get_by_role("button", name="Run", exact=True).click()
        page.get_by_role("menuitem", name="Custom run").click()
        page.get_by_role("spinbutton").fill("0")
        page.get_by_role("button", name="Submit").click()
        expect(
            page.get_by_role("tabpanel", name="Form").get_by_text("0 is less than or equal")
        ).to_be_visible()
        assert up.api.runs("train") == []

        page.reload()
        for field, choice in (("Studies", "statlog"), ("Sampler", "gwo")):
            page.get_by_role("button", name=f"Select {field}").click()
            page.get_by_role("option", name=choice).click()
            page.keyboard.press("Escape")
        page.locator(".cm-content").fill('{"recipes.gan.tune.trials": 41}')
        page.get_by_role("spinbutton").fill("5")
        page.get_by_role("button", name="Submit").click()
        expect(page.get_by_role("link", name="View run")).to_be_visible()
        [run] = up.api.runs("train")
        assert (run["parameters"]["sampler"], run["parameters"]["budget"]) == ("gwo", 5)
        up.api.complete(run["id"])
        page.goto(f"{up.api.address}/runs/flow-run/{run['id']}")
        expect(page.get_by_text("Completed", exact=True).first).to_be_visible()
        page.get_by_role("tab", name="Task Runs").click()
        for stage in STAGES:
            expect(page.get_by_role("link", name=stage)).to_be_visible()
        page.get_by_role("tab", name="Artifacts").click()
        shown = {
            "scores": page.get_by_role("row", name="patients 41"),
            "plots": page.get_by_role("img", name="artifact-image"),
            "validation": page.get_by_role("cell", name=ODD_TEXT, exact=True),
            "drift": page.get_by_role("row", name="north yes age"),
            "gate": page.get_by_text(f"{ODD_TEXT} is still there.", exact=True),
        }
        for subject, content in shown.items():
            page.get_by_role("heading", name=f"statlog-{subject}").click()
            expect(content).to_be_visible()
            page.go_back()
    assert up.toy.params.read_bytes() == params


@pytest.mark.parametrize(
    ("field", "value"), [("studies", ["statlgo"]), ("sampler", "hawk"), ("budget", 0), ("sead", 1)]
)
def test_the_server_refuses_a_wrong_value(up, field, value):
    reply = up.api.submit("train", **{field: value})
    assert reply.is_client_error
    assert field in reply.text


def test_a_wrong_override_fails_before_any_stage(up):
    idle = set(psutil.Process(up.process.pid).children(recursive=True))
    run = up.api.start("train", overrides={"sead": 1})
    assert up.api.ending(run)["message"] == "Unknown parameter 'sead'. Did you mean seed?"
    assert up.api.tasks(run) == {}
    assert survivors(set(psutil.Process(up.process.pid).children(recursive=True)) - idle) == []
    assert not any("Traceback" in line for line in up.api.logs(run))


def test_an_event_retrains_its_study_and_then_a_schedule_fires_and_trains_nothing(up):
    event = {
        "id": str(uuid4()),
        "occurred": datetime.now(UTC).isoformat(),
        "event": "cardiopipe.retrain-needed",
        "resource": {"prefect.resource.id": "cardiopipe.study.statlog"},
        "payload": {"study": "statlog"},
    }
    up.api.http.post("/events", json=[event]).raise_for_status()
    [triggered] = until(lambda: up.api.runs("retrain"))
    assert triggered["parameters"] == {"studies": ["statlog"]}
    up.api.complete(triggered["id"])
    assert json.loads((up.toy.reports("statlog") / "metrics.json").read_text())["patients"] == 77
    assert not up.toy.reports("cleveland").exists()

    def every_minute(params):
        params["schedule"]["retrain"] = "* * * * *"
        del params["studies"]["cleveland"]

    def fired():
        return [run["id"] for run in up.api.runs("retrain") if run["auto_scheduled"] and run["start_time"]]

    change_params(up.toy, every_minute)
    run = until(fired)[0]
    change_params(up.toy, lambda params: params["schedule"].update(retrain=None))
    up.api.complete(run)
    until(lambda: up.api.tasks(run) == dict.fromkeys(STAGES, "Fresh"), 60)
    until(lambda: up.api.deployments()["retrain"]["schedules"] == [], 60)
    until(lambda: {each["state_type"] for each in up.api.runs("retrain")} == {"COMPLETED"})
    assert up.api.submit("train", studies=["cleveland"]).is_client_error


def test_the_monitor_deployment_runs(up):
    assert set(up.api.deployments()) == {"train", "retrain", "monitor", "predict", "replicate"}
    assert up.api.complete(up.api.start("monitor", studies=["statlog"]))


def test_a_failed_replication_says_why(up):
    params = up.toy.params.read_bytes()
    change_params(up.toy, lambda params: params["recipes"].pop("dcfnn"))
    ending = up.api.ending(up.api.start("replicate", recipes=["dcfnn"]))
    up.toy.params.write_bytes(params)
    assert ending["message"].startswith("params.yaml has no recipe 'dcfnn'.")


def test_a_cancelled_run_leaves_no_process(up):
    with hanging_run(up) as (run, family):
        up.api.post(f"/flow_runs/{run}/set_state", state={"type": "CANCELLING"})
        assert up.api.ending(run)["type"] == "CANCELLED"
        assert survivors(family) == []
    until(lambda: "Running" not in up.api.tasks(run).values(), 60)


def test_dvc_leaves_alone_what_a_run_from_the_ui_is_running(up):
    change_params(up.toy, lambda params: params["recipes"]["gan"]["tune"].update(trials=78))
    with hanging_run(up, budget=None) as (run, family):
        assert "is busy" in call(up.toy.root, "dvc", "repro", "register@statlog", status=255).stderr
        next(each for each in family if each.cmdline() == ["sleep", "600"]).kill()
        up.api.complete(run)
    assert json.loads((up.toy.reports("statlog") / "metrics.json").read_text())["patients"] == 78


def test_other_sites_cannot_call_it(up):
    for headers in ({"Origin": "http://other.invalid"}, {"Origin": "null"}, {"Host": "other.invalid"}):
        assert up.api.http.post("/flow_runs/filter", headers=headers).status_code == 403
    assert up.api.http.post("/flow_runs/filter", headers={"Origin": up.api.address}).status_code == 200


def test_a_second_one_in_the_workspace_is_refused(up):
    assert "already running" in refusal(up.toy, "up", "--port", 0)


def test_it_calls_no_other_machine(up):
    assert "prefect" in up.api.http.get("/collections/views/aggregate-worker-metadata").json()
    assert select.select([up.outside], [], [], 0)[0] == []


def test_ctrl_c_in_the_middle_of_a_run_leaves_no_process_and_no_run_that_seems_alive(up):
    """It comes last, since it stops the server."""
    with hanging_run(up) as (run, _):
        family = psutil.Process(up.process.pid).children(recursive=True)
        up.process.send_signal(signal.SIGINT)
        _, errors = up.process.communicate(timeout=120)
        assert survivors(family) == []
    assert up.process.returncode == 0
    assert "Traceback" not in errors
    with operated(up.toy) as (_, api):
        assert api.state(run)["type"] == "CRASHED"
        assert "Running" not in api.tasks(run).values()
        assert len(api.post("/automations/filter")) == 1
