"""The parameters of one run: `params.yaml`, with `--quick` and `--set` laid over it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from functools import reduce
from operator import getitem
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from cardiopipe.core.errors import UserError
from cardiopipe.core.network import Network
from cardiopipe.core.params import Params, check_params, describe, load_params, read_tree
from cardiopipe.core.workspace import Workspace

Tree = dict[str, Any]
Place = tuple[str, ...]
# `python` is shell text and `code` is what runs, so neither may come from a form.
FIXED = ("quick", "python", "code")


@dataclass(frozen=True)
class Request:
    """What to run, checked."""

    workspace: Workspace
    # As named by the user. None means all.
    named: list[str]
    params: Params
    # What replaces `params.yaml`, if anything is overridden.
    overridden: Tree | None

    @property
    def studies(self) -> list[str]:
        return self.named or list(self.params.studies)


def check_request(
    workspace: Workspace, studies: Iterable[str], quick: bool, overrides: Mapping[str, Any]
) -> Request:
    tree = read_tree(workspace.params)
    params = check_params(tree)
    overridden = None
    if quick or overrides:
        overridden = _unshared(tree)
        if quick:
            _lower(overridden, params)
        for key, value in overrides.items():
            _assign(overridden, params, key, value)
        with _blamed_on("--set"):
            params = Params.model_validate(overridden)
        overridden["gate"]["provisional"] = True
    request = Request(workspace, list(dict.fromkeys(studies)), params, overridden)
    for study in request.named:
        params.study(study)
    if not request.studies:
        raise UserError("params.yaml has no studies. Make one with `cardiopipe add`.")
    for study in request.studies:
        if network := params.recipe(study).prepare.network:
            # Here, so that other runs do not wait for pandas.
            from cardiopipe.bodynet.vitals import vital_places
            from cardiopipe.feed.source import study_schema

            vital_places(study_schema(workspace, params.study(study)), network)
    return request


def search_overrides(workspace: Workspace, sampler: str | None, budget: int | None) -> dict[str, Any]:
    """The form's sampler and budget, as overrides of every recipe's tuning."""
    return {
        f"recipes.{recipe}.tune.{setting}": value
        for recipe in load_params(workspace.params).recipes
        for setting, value in (("sampler", sampler), ("trials", budget))
        if value is not None
    }


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    overrides = {}
    for assignment in assignments:
        key, _, text = assignment.partition("=")
        if not text.strip():
            raise UserError(f"--set {assignment} has no value. Write KEY=VALUE, such as --set seed=1.")
        try:
            overrides[key.strip()] = YAML(typ="safe").load(text)
        except YAMLError:
            raise UserError(
                f"--set {key}: {text!r} is not a YAML value. Write it as you would in params.yaml."
            ) from None
    return overrides


@contextmanager
def _blamed_on(origin: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise UserError(describe(error, origin)) from None


def _unshared(node: Any) -> Any:
    """A copy in which sections joined by a YAML anchor no longer change together."""
    return {key: _unshared(value) for key, value in node.items()} if isinstance(node, dict) else node


def _lower(tree: Tree, params: Params) -> None:
    """Only settings that change are written, so that the other stages still find their cached results."""
    with _blamed_on("the quick section of params.yaml"):
        params.quickened()
    for (*sections, setting), ceiling in params.lowered().items():
        reduce(getitem, sections, tree)[setting] = ceiling


def _assign(tree: Tree, params: Params, key: str, value: Any) -> None:
    if (key == "gate.provisional" and value is not True) or key.partition(".")[0] in FIXED:
        raise UserError(f"{key} cannot be set for one run. Change it in params.yaml.")
    # The model supplies the settings that the file leaves at their defaults.
    places = {".".join(place): place for place in (*_places(params.model_dump()), *_places(tree))}
    place = places.get(key, tuple(key.split(".")))
    is_new_entry = isinstance(value, dict) and (
        place[:-1] in (("studies",), ("recipes",)) or place[-2:-1] == ("networks",)
    )
    if key not in places and not (is_new_entry and ".".join(place[:-1]) in places):
        raise UserError(_unknown(key, places))
    section: Any = tree
    for part in place[:-1]:
        section = section.get(part)
        if not isinstance(section, dict):
            raise UserError(f"--set {key} clashes with an earlier --set of {part}. Keep one of them.")
    section[place[-1]] = _unshared(value)


def _places(node: Any, above: Place = ()) -> Iterator[Place]:
    if not isinstance(node, dict):
        return
    if above[-2:-1] == ("networks",):
        node = dict.fromkeys(Network.model_fields) | node
    for key, value in node.items():
        yield (*above, str(key))
        yield from _places(value, (*above, str(key)))


def _unknown(key: str, known: Iterable[str]) -> str:
    names = list(known)
    near = [name for name in names if name.endswith(f".{key}")] or get_close_matches(key, names)
    hint = f"Did you mean {' or '.join(near[:4])}?" if near else "Use a dotted key of params.yaml."
    return f"Unknown parameter '{key}'. {hint}"
