"""Settings for new files, and for watching them for drift."""

from pydantic import Field

from cardiopipe.core.recipe import Share
from cardiopipe.core.settings import Settings

# In seconds.
DAY = 86_400


class MonitorSettings(Settings):
    false_alarms: Share = 0.01
    min_effect: float = Field(0.1, ge=0, lt=1)
    min_rows: int = Field(30, ge=2)


class FeedSettings(Settings):
    settle_seconds: float = Field(5, ge=0)
    follow_up_days: float = Field(0, ge=0)
    window_rows: int = Field(60, ge=2)
    silence_days: float = Field(7, gt=0)
    # An episode of drift ends after this many windows in a row without it.
    calm_windows: int = Field(3, ge=1)
    notify: tuple[str, ...] = ()
