"""What validation found, in words that a report can print. A finding never quotes a cell."""

from cardiopipe.core.records import Record


class Finding(Record):
    cohort: str
    # The kind of check, such as `range` or `missing share`.
    check: str
    # None if the finding is about whole rows.
    column: str | None
    rows: int
    # What was done about it, such as `set to missing`.
    action: str
    message: str


class Findings(Record):
    # How many expectations were run, over all of the study's cohorts.
    expectations: int
    findings: tuple[Finding, ...]
