"""Settings and data that change under a run, and two runs at once."""

import os

import pandas as pd
import pytest

from cardiopipe.cohorts.tables import table_path
from cardiopipe.core.cohort import Cohorts
from cardiopipe_flows.dvc_calls import BUSY, read_graph, reproduce
from cardiopipe_flows.leash import Leash
from tests.faults.pausing import paused, the_message
from tests.faults.study import REPRO, RUN, give_old_champion, outcome, patients, stage_process
from tests.flows.support import call, change_params, refusal

pytestmark = pytest.mark.slow


def rerunning(workspace, stage, event):
    command = (*REPRO, "--force", "--single-item", f"{stage}@s")
    return paused(workspace.root, command, stage_process(stage), event)


def derive(workspace, value):
    change_params(workspace, lambda params: params["recipes"]["auto"]["prepare"].update(derive=value))


def derives(workspace):
    cohort = Cohorts.load(workspace.artifacts("s", "prepare") / "cohorts.safetensors").own
    return len(cohort.about.features) > len(cohort.about.measured)


def export(workspace, rows):
    patients(rows).to_csv(workspace.root / "data/own.csv", index=False)


def ingested(workspace):
    return len(pd.read_parquet(table_path(workspace.artifacts("s", "ingest"))))


def as_the_flow_does(workspace, stage):
    assert {each.name: each.changed for each in read_graph(workspace.root, [])}[stage]
    with Leash() as leash:
        reproduce(stage, workspace.root, leash, print)


def test_a_setting_that_changes_under_a_stage_fails_it(finished):
    with rerunning(finished, "prepare", "write") as moment:
        derive(finished, False)
        assert "changed while prepare was running" in the_message(moment.finish()[1])
    call(finished.root, *REPRO, "prepare@s")
    assert not derives(finished)


def test_a_table_that_changes_under_ingest_fails_it_even_if_it_is_put_back(finished):
    file = finished.root / "data/own.csv"
    content, before = file.read_bytes(), file.stat()
    with rerunning(finished, "ingest", "write") as moment:
        export(finished, 140)
        file.write_bytes(content)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert "changed while ingest was running" in the_message(moment.finish()[1])


def test_an_edit_before_the_stage_looks_is_used_and_recorded(finished):
    with rerunning(finished, "ingest", "start") as moment:
        export(finished, 140)
        assert moment.finish()[0] == 0
    assert ingested(finished) == 140
    export(finished, 150)
    call(finished.root, *REPRO, "ingest@s")
    assert ingested(finished) == 150


def test_a_table_edited_before_dvc_looks_is_not_trained_on_and_the_flow_reads_it_again(finished):
    with rerunning(finished, "ingest", "end") as moment:
        export(finished, 140)
        assert moment.finish()[0] == 0
    refused = call(finished.root, *REPRO, "--force", "--single-item", "validate@s", status=255)
    assert "changed since ingest read them" in the_message(refused.stderr)
    as_the_flow_does(finished, "ingest@s")
    assert ingested(finished) == 140


def test_a_setting_edited_before_dvc_looks_reaches_no_report_and_the_flow_makes_it_good(finished):
    with rerunning(finished, "prepare", "end") as moment:
        derive(finished, False)
        assert moment.finish()[0] == 0
    # DVC is deceived.
    assert call(finished.root, "dvc", "status", "--json", "prepare@s").stdout == "{}\n"
    refused = call(finished.root, *REPRO, "--single-item", "evaluate@s", status=255)
    assert "changed since prepare read them" in the_message(refused.stderr)
    as_the_flow_does(finished, "prepare@s")
    assert not derives(finished)


def test_a_recipe_swapped_after_dvc_read_the_graph_does_not_pass_for_the_first(finished):
    def use(recipe):
        change_params(finished, lambda params: params["studies"]["s"].update(recipe=recipe))

    with rerunning(finished, "prepare", "start") as moment:
        use("gan")
        assert moment.finish()[0] == 0
    assert not derives(finished)
    use("auto")
    as_the_flow_does(finished, "prepare@s")
    assert derives(finished)


def test_the_flow_and_dvc_each_leave_alone_what_the_other_is_running(finished, original):
    with rerunning(finished, "split", "write") as moment:
        assert refusal(finished, "run").strip() == BUSY
        assert moment.finish()[0] == 0
    give_old_champion(finished)
    with paused(finished.root, RUN, stage_process("register"), "write") as moment:
        assert "is busy" in call(finished.root, *REPRO, status=255).stderr
        assert moment.finish()[0] == 0
    assert outcome(finished) == outcome(original)
