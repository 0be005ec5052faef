import numpy as np
import pytest

from cardiopipe.core.errors import UserError
from cardiopipe.core.params import load_params
from cardiopipe.core.workspace import Workspace
from cardiopipe.replication.claims import Claim, Figure
from cardiopipe.replication.run import replicate
from cardiopipe_flows.scaffold import make_workspace
from tests.pipeline.workspaces import shell


@pytest.fixture
def workspace(tmp_path):
    make_workspace(tmp_path)
    return Workspace(tmp_path)


@pytest.mark.parametrize(
    ("reported", "verdict"), [(85.5, "holds"), (88, "only by the protocol"), (99, "not reproduced")]
)
def test_a_claim_is_judged_by_the_brackets(reported, verdict):
    assert Claim("c", reported, Figure(86, 82, 90), Figure(82, 79, 85)).verdict == verdict


def test_one_small_test_set_gets_its_binomial_range():
    figure = Figure.of_hits([np.arange(100) < 80])
    assert (figure.value, figure.low, figure.high) == pytest.approx((80, 72.16, 87.84))


def test_an_unknown_paper_lists_the_known_ones(workspace):
    assert "auto" in load_params(workspace.params).recipes
    with pytest.raises(UserError, match="Choose from: gan, hho, dcfnn"):
        replicate(["auto"], quick=True, workspace=workspace, out=workspace.root / "out")


@pytest.mark.slow
def test_the_quick_run_shows_each_mechanism_and_registers_nothing(workspace, mirror, monkeypatch):
    monkeypatch.setenv("CARDIOPIPE_MIRROR", str(mirror))
    lines = shell(workspace.root, "cardiopipe", "replicate", "--quick").splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("|")]
    claims = {row[1]: row[3:] for row in rows if len(row) == 6}
    rungs = {row[0]: row[1] for row in rows if len(row) == 3}

    def value(cell):
        return float(cell.split()[0])

    assert value(rungs["As published: synthetic rows in the test set"]) > 95
    assert value(rungs["Test only on the patients among them"]) < 88
    assert value(rungs["As published"]) > value(rungs["Fill missing cells without the diagnosis"]) + 5
    assert value(claims["GRU, Kaggle"][0]) > 80
    assert 69 < value(rungs["Cluster without the label"]) < 74
    assert claims["DCFNN, Kaggle"][2] == "not reproduced"
    assert (
        "Not reproduced by any protocol" in (workspace.reports("replicate") / "replication.html").read_text()
    )
    assert not (workspace.root / "registry").exists()
