"""Settings for when and where work runs. None of them changes a result."""

from cardiopipe.core.settings import Settings


class ScheduleSettings(Settings):
    retrain: str | None = "0 2 * * *"
    monitor: str | None = "0 * * * *"
    timezone: str = "UTC"
    work_pool: str | None = None
