"""A time series per person, as windows of consecutive readings.

A window has the columns of one reading: each number's median, and each category's latest level. It takes
its row number and its outcome from its last reading, so it holds nothing from after that moment.
"""

import logging
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from cardiopipe.cohorts.cells import find_columns
from cardiopipe.cohorts.keys import cell_keys, content_keys
from cardiopipe.cohorts.names import name_words
from cardiopipe.cohorts.times import read_times
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Schema

log = logging.getLogger(__name__)


def with_episodes(cohort: Cohort, table: pd.DataFrame) -> Cohort:
    """`cohort.rows` must still count the table's rows."""
    if not (name := cohort.about.episode):
        return cohort
    episodes = cell_keys(find_columns(table, [name])[name], np.zeros(len(table), np.uint64))
    return cohort.model_copy(update={"episodes": episodes[cohort.rows - 1]})


@dataclass(frozen=True)
class Windows:
    """A cohort's rows, in windows that do not overlap. Where there is no series, each row is its own."""

    readings: Cohort
    size: int | None = None
    # The readings in order of series and time, and the window of each.
    order: Array | None = None
    numbers: Array | None = None

    @classmethod
    def cut(cls, readings: Cohort, size: int | None) -> Self:
        if not (size and readings.about.group) or len(np.unique(readings.groups)) == len(readings):
            return cls(readings)
        times = np.full(len(readings), np.nan) if readings.times is None else readings.times
        order, series = _in_order(readings.values, readings.about, readings.groups, readings.episodes, times)
        # Readings with no order are windows of one, so that people are not linked by equal readings.
        size = size if (np.diff(series) == 0).any() else 1
        place = np.arange(len(series)) - np.searchsorted(series, series)
        return cls(readings, size, order, np.cumsum(place % size == 0) - 1)

    def summarise(self, values: Array) -> Array:
        """One row for each window, from one for each reading."""
        if self.order is None:
            return values
        grouped = pd.DataFrame(values[self.order]).groupby(self.numbers)
        return np.where(_numbers(self.readings.about), grouped.median(), grouped.last())

    def last_readings(self) -> Cohort:
        """Each window, with the values of its last reading alone."""
        if self.order is None or self.numbers is None:
            return self.readings
        last = self.readings.take(self.order[np.append(np.diff(self.numbers) > 0, True)])
        # Two people's readings are often equal, so a window is known by whose it is and when it ends.
        parts = {"group": last.groups, "episode": last.episodes, "time": last.times}
        keys = pd.util.hash_pandas_object(pd.DataFrame(parts).assign(key=last.keys), index=False).to_numpy()
        about = last.about.model_copy(update={"window": self.size})
        times = last.times if last.times is not None and _on_one_clock(self.readings) else None
        return last.model_copy(update={"about": about, "keys": keys, "times": times})

    def cohort(self) -> Cohort:
        return self.last_readings().model_copy(update={"values": self.summarise(self.readings.values)})


def recent_values(frame: pd.DataFrame, values: Array, schema: Schema) -> Array:
    """For a table to be scored, each row as the window that ends at it. `values` are in the table's order."""
    if not (schema.window and schema.group and schema.time and len(values)):
        return values
    # These columns are optional, so a header such as `Person Id` must not pass for their absence.
    labels = {"".join(name_words(str(label))): label for label in frame.columns}
    roles = {name: "".join(name_words(name)) for name in (schema.group, schema.time, schema.episode) if name}
    columns = {name: frame[labels[key]] for name, key in roles.items() if key in labels}
    alone = schema.group not in columns or schema.time not in columns
    if len(values) > 1 and (absent := [name for name in roles if name not in columns]):
        effect = "each reading is scored alone" if alone else "a person's readings are taken as one series"
        log.warning("The table lacks %s, so %s.", ", ".join(absent), effect)
    if alone:
        return values
    people = cell_keys(columns[schema.group], np.arange(len(values), dtype=np.uint64))
    episodes = cell_keys(columns[schema.episode], people) if schema.episode in columns else None
    return trailing(values, schema, people, episodes, read_times(columns[schema.time]))


def trailing(values: Array, schema: Schema, people: Array, episodes: Array | None, times: Array) -> Array:
    order, series = _in_order(values, schema, people, episodes, times)
    size, grouped = schema.window or 1, pd.DataFrame(values[order]).groupby(series)
    latest = grouped.ffill(limit=size - 1) if size > 1 else values[order]
    windows = np.empty_like(values)
    windows[order] = np.where(_numbers(schema), grouped.rolling(size, min_periods=1).median(), latest)
    return windows


def _numbers(schema: Schema) -> Array:
    return np.array([column.kind == "number" for column in schema.measured])


def _in_order(
    values: Array, schema: Schema, people: Array, episodes: Array | None, times: Array
) -> tuple[Array, Array]:
    """The rows by series and time, and the number of each one's series. A row with no time stands alone."""
    episodes = people if episodes is None else episodes
    order = np.lexsort((content_keys(values, schema), times, episodes, people))
    starts = (np.diff(people[order]) != 0) | (np.diff(episodes[order]) != 0) | np.isnan(times[order][1:])
    return order, np.append(0, np.cumsum(starts))


def _on_one_clock(readings: Cohort) -> bool:
    """Whether times compare between people. Minutes since admission do not: everyone starts together."""
    spans = pd.Series(readings.times).groupby(readings.groups).agg(["min", "max"])
    low, high = spans["min"].quantile([0.25, 0.75])
    return bool(high - low > (spans["max"] - spans["min"]).median())
