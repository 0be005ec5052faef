"""Self-contained HTML pages. A template extends `base.html`, and every value in it is escaped."""

from functools import cache
from math import isnan

from jinja2 import Environment, PackageLoader, StrictUndefined

from cardiopipe.evaluation.intervals import Estimate

UNDEFINED = "–"


def number(value: float, digits: int = 3, signed: bool = False) -> str:
    if isnan(value):
        return UNDEFINED
    return f"{value:{'+' if signed and round(value, digits) else ''}z,.{digits}f}".replace("-", "−")


def percent(share: float, digits: int = 0) -> str:
    return UNDEFINED if isnan(share) else f"{share:.{digits}%}"


def interval(figure: Estimate, digits: int = 3, signed: bool = False) -> str:
    return f"{number(figure.low, digits, signed)} to {number(figure.high, digits, signed)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("cardiopipe.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, percent=percent, interval=interval, counted=counted)
    return environment


def render(template: str, **values: object) -> str:
    """`template` names a file in `reporting/templates`."""
    return _environment().get_template(template).render(values)
