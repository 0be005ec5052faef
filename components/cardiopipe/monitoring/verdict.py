"""What monitoring says about one batch."""

from typing import Literal

from cardiopipe.core.records import Record

Aspect = Literal["values", "missingness", "risk"]


class Check(Record):
    """One test. `column` is None for the predicted risk."""

    column: str | None
    aspect: Aspect
    distance: float
    # Multiplied by the number of tests.
    p_value: float
    drifted: bool


class Verdict(Record):
    rows: int
    min_rows: int
    # Empty for a batch that is too small.
    checks: tuple[Check, ...]

    @property
    def drift(self) -> bool | None:
        return any(check.drifted for check in self.checks) if self.checks else None

    @property
    def columns(self) -> list[str]:
        """The features that drifted, in the schema's order. The predicted risk is not one of them."""
        return list(dict.fromkeys(c.column for c in self.checks if c.drifted and c.column is not None))

    def describe(self) -> str:
        if self.drift is None:
            return f"too few rows for a verdict ({self.rows:,}; it needs {self.min_rows:,})"
        if not self.drift:
            return f"no drift in {self.rows:,} rows"
        parts = []
        for aspect, opening in (("values", "values of"), ("missingness", "missing or unusable cells in")):
            if names := [str(c.column) for c in self.checks if c.drifted and c.aspect == aspect]:
                parts.append(f"{opening} {', '.join(names)}")
        if any(check.drifted and check.aspect == "risk" for check in self.checks):
            parts.append("predicted risk")
        # A spreadsheet's header may hold a line break.
        return " ".join(f"drift in {self.rows:,} rows: {'; '.join(parts)}".split())
