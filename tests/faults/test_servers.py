"""The Prefect server, or its database, going away while a stage runs."""

from contextlib import ExitStack

import pytest

from cardiopipe_flows.server import DATABASE
from tests.faults.pausing import paused, the_message
from tests.flows.operated import operated
from tests.flows.support import cardiopipe, change_params
from tests.postgres import postgres

pytestmark = pytest.mark.slow
# Prefect's client would otherwise try each call again for a minute.
IMPATIENT = {"PREFECT_CLIENT_MAX_RETRIES": "0"}


def tuning(toy, **variables):
    command = ("cardiopipe", "run", "statlog")
    return paused(toy.root, command, "stage.py tune", "write", **IMPATIENT, **variables)


def ends_with_one_message_and_keeps_its_stages(toy, moment):
    status, output = moment.finish()
    assert "stopped answering during the run" in the_message(output)
    assert status == 2
    assert moment.leaves_no_process()
    again = cardiopipe(toy, "run", "statlog")
    assert "stages are fresh" in again.stderr
    assert "version 1 became the champion" in again.stdout


def test_the_server_is_killed(toy):
    with tuning(toy) as moment:
        servers = [each for each in moment.family() if "cardiopipe_flows.server_process" in each.cmdline()]
        assert servers
        moment.kill(server for server in servers if "-I" not in server.cmdline())
        ends_with_one_message_and_keeps_its_stages(toy, moment)


def test_postgresql_stops(toy):
    change_params(toy, lambda params: params["schedule"].update(retrain=None, monitor=None, work_pool="idle"))
    with ExitStack() as database:
        url = database.enter_context(postgres("postgresql+asyncpg"))
        with (
            operated(toy, **{DATABASE: url}) as (_, api),
            tuning(toy, PREFECT_API_URL=f"{api.address}/api") as moment,
        ):
            database.close()
            ends_with_one_message_and_keeps_its_stages(toy, moment)
