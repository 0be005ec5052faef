import json
from importlib import import_module

import pandas as pd
import pytest

from benchmarks import page, sides
from benchmarks.__main__ import ROWS, in_words, main
from benchmarks.cohorts import is_present, large_cohort
from benchmarks.lines import no_higher, speed
from benchmarks.rows.automl import judged
from benchmarks.sides import CHECKOUT, SideError, theirs


def side(seconds, cost):
    return {"seconds": seconds, "gigabytes": 0.1, "quality": {"cost": [cost]}}


def test_every_name_has_a_function():
    for module, function in (target.split(":") for target in ROWS.values()):
        assert callable(getattr(import_module(f"benchmarks.rows.{module}"), function))


def test_a_real_run_prints_its_line_and_says_what_it_lacks(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sides, "CHECKOUT", tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))
    assert main(["fcm", "select", "--json", "--repeats", "1"]) == 1
    ran, absent = map(json.loads, capsys.readouterr().out.splitlines())
    assert (ran["name"], ran["peer"], ran["target"]) == ("fcm", "scikit-fuzzy", 200)
    assert ran["ratio"] == pytest.approx(ran["seconds"]["peer"] / ran["seconds"]["ours"])
    assert ran["quality"]["objective"]["ours"] == pytest.approx(ran["quality"]["objective"]["peer"], rel=1e-4)
    assert min(ran["gigabytes"].values()) > 0
    assert (absent["ratio"], absent["held"]) == (None, None)
    assert "uv, which is absent" in in_words(absent)


@pytest.mark.parametrize(
    ("target", "cost", "ratio", "word"), [(3, 5, 3, "held"), (3.1, 5, 3, "missed"), (1, 6, 0, "missed")]
)
def test_a_comparison_holds_only_if_it_is_fast_enough_and_no_worse(target, cost, ratio, word):
    found = no_higher(speed("peer", target, side([1, 2, 1], cost), side([3, 4, 9], 5), name="row"), "cost")
    assert (found["ratio"], found["spread"]) == (ratio, [2, 9])
    assert found["held"] == (found["ratio"] >= found["target"])
    assert in_words(found).startswith(f"row: {word} |")


def test_simulated_rows_stand_in_for_an_absent_kaggle_set(monkeypatch, tmp_path):
    monkeypatch.setenv("CARDIOPIPE_MIRROR", str(tmp_path))
    assert (large_cohort(), is_present("cleveland"), is_present("eicu")) == ("simulated", True, False)


def test_accuracy_is_judged_on_the_mean_and_on_the_worst_cohort():
    aucs = {
        ("a", "ours"): [0.9, 0.8],
        ("a", "peer"): [0.7, 0.7],
        ("b", "ours"): [0.6] * 2,
        ("b", "peer"): [0.61] * 2,
    }
    records = [
        {"cohort": cohort, "side": side, "auc": auc, "within folds": auc, "seconds": 1.0, "gigabytes": 1.0}
        | {"seed": seed}
        for (cohort, side), seeds in aucs.items()
        for seed, auc in enumerate(seeds)
    ]
    mean, worst = judged(pd.DataFrame(records), "")
    assert (mean["ratio"], mean["held"]) == (pytest.approx(1.45 / 1.31), True)
    assert (worst["ratio"], worst["held"]) == (pytest.approx(0.605 / 0.61), False)
    assert "| `b` | 0.600 | **0.610** |" in page.auc_table(json.loads(json.dumps(worst))["aucs"])


def test_a_side_that_fails_shows_why(tmp_path):
    with pytest.raises(SideError, match="JSONDecodeError"):
        theirs("json:loads", tmp_path, s="not JSON")


def test_an_unknown_name_lists_the_known_ones(capsys):
    with pytest.raises(SystemExit):
        main(["tune"])
    assert "tune is no comparison. Choose from tune-dense" in capsys.readouterr().err


def test_the_page_gets_a_new_table_and_chart_and_keeps_its_text(tmp_path):
    (tmp_path / "images").mkdir()
    (file := tmp_path / "page.md").write_text(f"Before\n{page.START}\nstale\n{page.END}\nAfter\n")
    page.write([speed("other", 10, side([2], 4), side([8], 5), name="row")], file)
    text = file.read_text()
    assert "| row | other | 4 | 10 | missed | 2 / 8 | 0.1 / 0.1 | cost 4 / 5 |" in text
    assert (text[:7], text[-6:], "stale" in text) == ("Before\n", "After\n", False)
    assert (tmp_path / page.CHART).read_bytes().startswith(b"\x89PNG")
