"""Settings that spread a stage's work beyond one machine. None of them changes a result."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from cardiopipe.core.errors import UserError
from cardiopipe.core.settings import Settings


class ComputeSettings(Settings):
    dask: str | None = None
    optuna_storage: str | None = None


_cluster: ContextVar[str | None] = ContextVar("cluster", default=None)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Within the block, stacks train on the workers of this Dask scheduler."""
    token = _cluster.set(address)
    try:
        yield
    finally:
        _cluster.reset(token)


def cluster_address() -> str | None:
    return _cluster.get()


def lacks_extra(setting: str) -> UserError:
    return UserError(
        f"compute.{setting} needs a package that is not installed. Install cardiopipe's `scale` extra."
    )
