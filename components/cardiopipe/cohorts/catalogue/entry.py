"""What the catalogue says about a public cohort."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from cardiopipe.core.schema import Column, Schema

if TYPE_CHECKING:
    import pandas as pd

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Layout:
    """How to read a file that was published with no header."""

    columns: tuple[str, ...]
    separator: str = ","
    # The codes of the outcome, which is the last column, where they are not the schema's.
    outcome_codes: dict[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Original:
    """A file as its authors published it. With no bundled copy or address, the user must fetch it."""

    # Its place in a mirror.
    path: str
    sha256: str
    layout: Layout | None = None
    bundled: Path | None = None
    url: str = ""
    # True if the address gives a zip archive that holds the file.
    zipped: bool = False

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name


@dataclass(frozen=True)
class KnownCohort:
    schema: Schema
    # The cohort is these files' rows, in order.
    originals: tuple[Original, ...]
    # Makes the rows of a simulated cohort, which has no file.
    simulate: Callable[[], "pd.DataFrame"] | None = None


def number(name: str, description: str, unit: str, low: float, high: float, **more: object) -> Column:
    fields = {"name": name, "description": description, "unit": unit, "low": low, "high": high}
    return Column.model_validate({"kind": "number"} | fields | more)


def category(name: str, description: str, *levels: int) -> Column:
    return Column(name=name, kind="category", description=description, levels=tuple(map(str, levels)))
