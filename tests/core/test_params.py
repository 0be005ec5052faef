import numpy as np
import pytest

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.params import load_params
from tests.planted import clinic, params_for

DENSE = "tune.networks.dense"


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("reduce.componets", 3, r"unknown parameter, recipes\.auto\.reduce\.componets"),
        ("reduce.components", 0, r"recipes\.auto\.reduce\.components is 0"),
        ("split.folds", "many", r"split\.folds is 'many'"),
        ("cluster.use", "yes", "'never', 'always' or 'search'"),
        ("tune.sampler", "hhoo", "Unknown sampler 'hhoo'. Did you mean 'hho'.*stork.*tpe"),
        ("tune.compare", ["gru"], "Unknown network 'gru'. Choose from: dense"),
        (f"{DENSE}.architecture", "transformer", "Unknown network 'transformer'.*bilstm"),
        (f"{DENSE}.kernel", 3, "a dense network has no kernel"),
        (f"{DENSE}.widht", 3, "Did you mean 'width'"),
        (f"{DENSE}.dropout", {"low": 0, "high": 1.5}, r"dense\.dropout is 1\.5"),
        (f"{DENSE}.dropout", {"low": 0.5, "high": 0.1}, "low is above high"),
        (f"{DENSE}.learning_rate", {"low": 0, "high": 1, "log": True}, "log range needs low above 0"),
        (f"{DENSE}.activation", [], "lists no choices"),
        ("studies.s.recipe", "best", "Unknown recipe 'best'. Choose from: auto, gan"),
        ("studies.s.cohort", "../x", "cannot be a name"),
    ],
)
def test_a_wrong_parameter_is_named(key, value, message):
    with pytest.raises(UserError, match=message):
        params_for("auto", {key: value})


def test_an_unknown_study_lists_the_known_ones():
    with pytest.raises(UserError, match=r"Unknown study 'x'\. Choose from: s\."):
        params_for("auto").study("x")


def test_broken_yaml_gives_its_line(tmp_path):
    (tmp_path / "params.yaml").write_text("seed: 0\nseed: 1\n")
    with pytest.raises(UserError, match=r"(?s)not valid YAML.*line 2"):
        load_params(tmp_path / "params.yaml")


def test_a_record_comes_back_as_it_was_saved(tmp_path):
    cohort = clinic(20).take(np.arange(20)[::-2])
    cohort.save(tmp_path / "file")
    np.testing.assert_equal(Cohort.load(tmp_path / "file").model_dump(), cohort.model_dump())
