import re

import pytest

from cardiopipe.core.errors import UserError
from cardiopipe.core.params import check_params, read_tree
from cardiopipe_flows.overrides import check_request, parse_assignments
from tests.flows.support import change_params


def request(workspace, *assignments, quick=False):
    return check_request(workspace, [], quick, parse_assignments(assignments))


def test_a_plain_run_overrides_nothing(toy):
    assert request(toy).overridden is None
    assert request(toy).studies == ["cleveland", "statlog"]


def test_a_study_without_vital_signs_or_with_an_impossible_network_is_refused(toy):
    with pytest.raises(UserError, match="does not fit a slot"):
        request(toy, "recipes.wban.prepare.network.slot_ms=1")
    change_params(toy, lambda params: params["studies"]["statlog"].update(recipe="wban"))
    with pytest.raises(UserError, match="features of 'statlog' lack heart rate"):
        request(toy)
    assert check_request(toy, ["cleveland"], False, {}).studies == ["cleveland"]


def test_an_override_changes_its_key_and_makes_the_run_provisional(toy):
    expected = read_tree(toy.params)
    expected["recipes"]["auto"]["reduce"]["components"] = 3
    expected["gate"]["provisional"] = True
    assert request(toy, "recipes.auto.reduce.components=3").overridden == expected


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("recipes.auto.encode.trim", "1e-2", 0.01),
        ("recipes.gan.tune.compare", "[cnn, bilstm]", ["cnn", "bilstm"]),
        ("recipes.auto.tune.networks.dense.batch_size", "64", 64),
        ("recipes.auto.tune.networks.dense.dropout.step", "0.1", 0.1),
        ("recipes.auto.tune.networks.gru", "{architecture: gru}", {"architecture": "gru"}),
    ],
)
def test_values_are_yaml_and_settings_left_at_their_defaults_can_be_set(toy, key, text, value):
    node = request(toy, f"{key}={text}").overridden
    for part in key.split("."):
        node = node[part]
    assert node == value


def test_quick_only_lowers_and_set_wins(toy):
    def ceilings(params):
        params["quick"] = {"tune.trials": 11, "tune.epochs": 9999, "tune.population": 4}

    change_params(toy, ceilings)
    plain = request(toy).params.recipes
    quick = check_params(request(toy, "recipes.auto.tune.trials=500", quick=True).overridden).recipes
    assert (quick["gan"].tune.trials, quick["auto"].tune.trials) == (11, 500)
    assert quick["gan"].tune.epochs == plain["gan"].tune.epochs
    assert quick["gan"].tune.population == 4


def test_recipes_joined_by_an_anchor_are_set_apart(toy):
    change_params(toy, lambda params: params["recipes"].update(twin=params["recipes"]["gan"]))
    assert "twin: *" in toy.params.read_text()
    recipes = request(toy, "recipes.twin.tune.trials=3").params.recipes
    assert (recipes["gan"].tune.trials, recipes["twin"].tune.trials) == (77, 3)


@pytest.mark.parametrize(
    ("assignments", "expected"),
    [
        (["tune.trials=3"], "recipes.auto.tune.trials or recipes.gan.tune.trials"),
        (["split.fold=3"], "Did you mean split.folds"),
        (["seed.x=3"], "Unknown parameter 'seed.x'"),
        (["split.folds=1"], "--set: split.folds is 1"),
        (["recipes.auto.tune.sampler=hoh"], "Unknown sampler 'hoh'"),
        (["seed"], "KEY=VALUE"),
        (["seed=[1"], "not a YAML value"),
        (["split=3", "split.folds=4"], "clashes"),
        (["gate.provisional=false"], "cannot be set for one run"),
    ],
)
def test_a_bad_override_is_explained(toy, assignments, expected):
    with pytest.raises(UserError, match=re.escape(expected)):
        request(toy, *assignments)


def test_an_impossible_ceiling_is_explained(toy):
    change_params(toy, lambda params: params["quick"].update({"tune.trials": 0}))
    with pytest.raises(UserError, match=r"quick section.*tune\.trials is 0"):
        request(toy, quick=True)
