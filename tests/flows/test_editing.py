import re

import pytest

from cardiopipe.checks.proposal import Roles
from cardiopipe.core.params import load_params
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.scaffold import make_workspace
from cardiopipe_flows.studies import add_study


@pytest.mark.parametrize("section", ["studies:", "studies: {}"])
@pytest.mark.parametrize("comments", [True, False])
def test_a_study_can_be_added_after_all_were_deleted(tmp_path, section, comments):
    make_workspace(tmp_path)
    workspace = Workspace(tmp_path)
    end = "  # The other" if comments else "\nsplit:"
    text = re.sub(f"(?ms)^studies:.*?(?={end})", f"{section}\n", workspace.params.read_text())
    workspace.params.write_text(text)
    assert load_params(workspace.params).studies == {}
    for name in ("statlog", "hungarian"):
        add_study(workspace, name, name, None, Roles(), "auto")
    assert set(load_params(workspace.params).studies) == {"statlog", "hungarian"}
    assert re.findall("#.*", workspace.params.read_text()) == re.findall("#.*", text)
