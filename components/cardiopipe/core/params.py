"""The whole of `params.yaml`, typed and checked."""

import re
from collections.abc import Iterator
from functools import reduce
from itertools import product
from operator import getitem
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from cardiopipe.core.compute import ComputeSettings
from cardiopipe.core.errors import UserError, unknown
from cardiopipe.core.feed import FeedSettings, MonitorSettings
from cardiopipe.core.operation import ScheduleSettings
from cardiopipe.core.recipe import Recipe
from cardiopipe.core.release import GateSettings, PredictSettings
from cardiopipe.core.settings import Settings

PUBLIC_SOURCE = "data/public"


def checked_name(name: str) -> str:
    """Names become folders, DVC stage names and command arguments, so they are kept plain."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise ValueError(
            f"{name!r} cannot be a name. Use up to 64 letters, digits, '-' and '_', "
            "starting with a letter or a digit."
        )
    return name


def _checked_source(source: str) -> str:
    """DVC would take a URL for a remote dependency, and call its host."""
    if not source.strip() or re.search(r"^\s*[A-Za-z][\w+.-]*://|[\0\r\n]", source):
        raise ValueError(f"{source!r} cannot be a source. Write the path of a file on this machine.")
    return source


Name = Annotated[str, AfterValidator(checked_name)]


class Study(Settings):
    cohort: Name
    recipe: Name
    source: Annotated[str, AfterValidator(_checked_source)]
    external: tuple[Name, ...]
    # In place of `feed.follow_up_days`.
    follow_up_days: float | None = Field(None, ge=0)


class SplitSettings(Settings):
    folds: int = Field(5, ge=3, le=20)
    stop_share: float = Field(0.15, gt=0, le=0.5)
    search_rows: int = Field(10_000, ge=100)


class Params(Settings):
    code: str
    python: str
    seed: int = Field(ge=0, lt=2**31)
    # YAML reads a section whose last entry was deleted as null.
    studies: Annotated[dict[Name, Study], BeforeValidator(lambda given: {} if given is None else given)]
    split: SplitSettings
    gate: GateSettings
    predict: PredictSettings
    monitor: MonitorSettings
    feed: FeedSettings
    schedule: ScheduleSettings
    compute: ComputeSettings
    quick: dict[str, int]
    recipes: dict[Name, Recipe]

    @model_validator(mode="after")
    def _studies_can_run(self) -> Self:
        for name, study in self.studies.items():
            if name.lower() == "replicate":
                raise ValueError(
                    f"'{name}' cannot name a study, since `replicate` writes to reports/replicate."
                )
            if study.recipe not in self.recipes:
                raise ValueError(f"study '{name}': {unknown('recipe', study.recipe, self.recipes)}")
        return self

    @model_validator(mode="after")
    def _quick_names_counts(self) -> Self:
        counts = list(_counts(Recipe))
        for key in self.quick.keys() - counts:
            raise ValueError(f"quick: {unknown('setting', key, counts)}")
        return self

    def lowered(self) -> dict[tuple[str, ...], int]:
        """The settings that are above their ceilings under `quick`: each one's path, and its ceiling."""
        found = {}
        for (name, recipe), (key, ceiling) in product(self.recipes.items(), self.quick.items()):
            value: Any = recipe
            for part in key.split("."):
                value = getattr(value, part, None)
            if value is not None and value > ceiling:
                found["recipes", name, *key.split(".")] = ceiling
        return found

    def quickened(self) -> Self:
        tree = self.model_dump()
        for (*sections, setting), ceiling in self.lowered().items():
            reduce(getitem, sections, tree)[setting] = ceiling
        return self.model_validate(tree)

    def study(self, name: str) -> Study:
        if name not in self.studies:
            raise UserError(f"{unknown('study', name, self.studies)} `cardiopipe add` makes a new one.")
        return self.studies[name]

    def recipe(self, study: str) -> Recipe:
        return self.recipes[self.study(study).recipe]


def _counts(section: type[Settings]) -> Iterator[str]:
    """The dotted path of each setting that can hold a number."""
    for name, field in section.model_fields.items():
        for kind in get_args(field.annotation) if field.default is None else [field.annotation]:
            if kind in (int, float):
                yield name
            elif isinstance(kind, type) and issubclass(kind, Settings):
                yield from (f"{name}.{inner}" for inner in _counts(kind))


def read_tree(path: Path) -> Any:
    try:
        return YAML(typ="safe").load(path)
    except YAMLError as error:
        raise UserError(f"{path.name} is not valid YAML. Correct it:\n{error}") from None


def check_params(tree: Any) -> Params:
    try:
        return Params.model_validate(tree)
    except ValidationError as error:
        raise UserError(describe(error, "params.yaml")) from None


def load_params(path: Path) -> Params:
    return check_params(read_tree(path))


def describe(error: ValidationError, file: str) -> str:
    """Pydantic's first complaint, as one sentence that names the setting."""
    first = error.errors()[0]
    # Pydantic adds the member of a union, such as `constrained-int`, to the place.
    place = ".".join(str(part) for part in first["loc"] if not re.match(r"constrained-|\[key]", str(part)))
    if first["type"] == "extra_forbidden":
        return f"{file} has an unknown parameter, {place}. Correct its spelling or remove it."
    if first["type"] == "missing":
        return f"{file} lacks {place}. Add it."
    if first["type"] == "value_error":
        return f"{file}: {place}{': ' if place else ''}{first['msg'].removeprefix('Value error, ')}"
    return f"{file}: {place} is {first['input']!r}. {first['msg']}."
