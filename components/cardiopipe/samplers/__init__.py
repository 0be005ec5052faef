"""Population optimizers as Optuna samplers: those that `cardiopipe.core.samplers` lists."""

from importlib import import_module
from typing import TYPE_CHECKING

from cardiopipe.core.samplers import SWARM_CLASSES

if TYPE_CHECKING:
    from cardiopipe.samplers.adapter import SwarmSampler

__all__ = list(SWARM_CLASSES.values())


def __getattr__(export: str) -> "type[SwarmSampler]":
    for name, listed in SWARM_CLASSES.items():
        if listed == export:
            return getattr(import_module(f"{__name__}.{name.replace('-', '_')}"), export)
    raise AttributeError(f"module {__name__!r} has no attribute {export!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]
