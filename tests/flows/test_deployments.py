"""What `cardiopipe up` refuses before it starts anything, and what the form's fields mean."""

import socket

import pytest

from cardiopipe_flows.overrides import check_request, search_overrides
from cardiopipe_flows.planning import plan
from tests.flows.support import change_params, refusal


def test_a_busy_port_is_named(toy):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert f"Port {port} is in use" in refusal(toy, "up", "--port", port)


@pytest.mark.parametrize("token", ["", " "])
def test_beyond_loopback_needs_a_token(toy, token):
    assert "Set CARDIOPIPE_TOKEN" in refusal(
        toy, "up", "--host", "0.0.0.0", "--port", 0, CARDIOPIPE_TOKEN=token
    )


@pytest.mark.parametrize(("setting", "value"), [("monitor", "hourly"), ("timezone", "Paris")])
def test_a_wrong_schedule_is_named(toy, setting, value):
    change_params(toy, lambda params: params["schedule"].update({setting: value}))
    assert f"schedule.{setting} is '{value}'" in refusal(toy, "up", "--port", 0)
    assert not (toy.root / ".cardiopipe/prefect/up.log").exists()


@pytest.mark.slow
def test_a_database_that_is_down_is_named_without_its_password(toy):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql+asyncpg://me:hidden@127.0.0.1:{closed.getsockname()[1]}/prefect"
        message = refusal(toy, "up", "--port", 0, PREFECT_SERVER_DATABASE_CONNECTION_URL=url)
    assert "Check that it is running" in message
    assert "hidden" not in message


def test_dropped_files_are_taken_in_by_a_plain_run_alone(toy, monkeypatch):
    taken = []
    monkeypatch.setattr("cardiopipe_flows.planning.take_in", lambda _, studies: taken.append(studies))
    for quick in (True, False):
        plan(check_request(toy, ["statlog"] if quick else [], quick, {}), toy)
    assert taken == [["cleveland", "statlog"]]


def test_sampler_and_budget_reach_the_tuning_of_every_study(toy):
    request = check_request(toy, [], False, search_overrides(toy, "gwo", 7))
    tunings = [request.params.recipe(study).tune for study in request.studies]
    assert [(tune.sampler, tune.trials) for tune in tunings] == [("gwo", 7)] * 2
    assert request.overridden["gate"]["provisional"]
    assert check_request(toy, [], False, search_overrides(toy, None, None)).overridden is None
