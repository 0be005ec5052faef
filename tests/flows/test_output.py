import csv

import pandas as pd
import pytest

from cardiopipe.core.errors import UserError
from cardiopipe_flows.output import check_output, write_csv
from tests.flows.support import change_params


def written(frame, path):
    write_csv(frame, path)
    with path.open(newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_text_stays_text_in_a_spreadsheet(tmp_path, dtype):
    cells = pd.Series(["=1+1", "@A1", "-2+3", "\t=1", "-1", "++", "plain", None], dtype=dtype)
    rows = written(pd.DataFrame({"=name": cells, "number": -0.5}), tmp_path / "out.csv")
    assert [row[0] for row in rows] == ["'=name", "'=1+1", "'@A1", "'-2+3", "'\t=1", "-1", "++", "plain", ""]
    assert rows[1][1] == "-0.5"


def test_risks_keep_every_digit(tmp_path):
    risks = [1 / 3, 0.1 + 0.2, 1e-300]
    assert [
        float(risk) for [risk] in written(pd.DataFrame({"risk": risks}), tmp_path / "out.csv")[1:]
    ] == risks


@pytest.mark.parametrize(
    "name", ["params.yaml", "data/external/a.csv", "data/accepted/a.csv", "data/schemas/a.yaml", "registry/a"]
)
def test_the_workspaces_own_files_are_no_output(toy, name):
    (toy.root / name).parent.mkdir(parents=True, exist_ok=True)
    (toy.root / "link.csv").symlink_to(name)
    for out in (name, "link.csv"):
        with pytest.raises(UserError, match="workspace's own"):
            check_output(toy.root / out, toy)


def test_csv_is_not_written_under_another_formats_name(tmp_path):
    with pytest.raises(UserError, match=r"not be a real \.XLSX"):
        check_output(tmp_path / "out.XLSX", None)


def test_no_input_is_overwritten_under_any_name(toy):
    for name in ("batch.csv", "source.csv", "old.csv"):
        (toy.root / name).touch()
    (toy.root / "link.csv").symlink_to("batch.csv")
    change_params(toy, lambda params: params["studies"]["statlog"].update(source="source.csv"))
    check_output(toy.root / "old.csv", toy, [toy.root / "batch.csv"])
    for name in ("batch.csv", "link.csv", "source.csv"):
        with pytest.raises(UserError, match="would be overwritten"):
            check_output(toy.root / name, toy, [toy.root / "batch.csv"])
