from dataclasses import replace

import pytest

from cardiopipe.imaging import classifier_training
from cardiopipe.imaging.results import Tuned
from cardiopipe.search.rounds import Search
from cardiopipe.stages import dispatch
from tests.planted import run_stages
from tests.scans.support import scan_params


def test_a_stopped_search_resumes_and_ends_as_if_undisturbed(tmp_path, backbone, scans, monkeypatch):
    params = scan_params(backbone, {"tune.scans.units": [4, 8, 12], "tune.trials": 8})
    context = replace(run_stages(tmp_path, params, scans, ("prepare", "split")), stage="tune")
    trained, map_stacks, tell = [], classifier_training.map_stacks, Search.tell

    def watched(work, candidates):
        trained.extend(candidates)
        return map_stacks(work, candidates)

    def stop_at_the_last(search, trial, loss):
        if not search.left:
            raise KeyboardInterrupt
        tell(search, trial, loss)

    monkeypatch.setattr(classifier_training, "map_stacks", watched)
    dispatch.run(context)
    undisturbed = (result := context.folder() / "tuned.safetensors").read_bytes()
    assert len(trained) > 2
    result.unlink()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Search, "tell", stop_at_the_last)
        dispatch.run(context)

    trained.clear()
    dispatch.run(context)
    assert result.read_bytes() == undisturbed
    tuned = context.read("tune", Tuned)
    assert trained == [(tuned.channels, tuned.prcnn.network.width)]
