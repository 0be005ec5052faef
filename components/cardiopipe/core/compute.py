"""Settings that spread a stage's work beyond one machine. None of them changes a result."""

from cardiopipe.core.settings import Settings


class ComputeSettings(Settings):
    dask: str | None = None
    optuna_storage: str | None = None
