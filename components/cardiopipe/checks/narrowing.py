"""A table's findings, for a model that sees only some of its columns, or windows of its rows."""

from collections.abc import Iterable

import numpy as np

from cardiopipe.checks.sample_size import too_small
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.findings import Finding
from cardiopipe.core.schema import Schema


def narrowed(findings: Iterable[Finding], whole: Schema, used: Cohort) -> list[Finding]:
    about, labelled = used.about, used.labelled()
    unused = [name for name in whole.names if name not in about.names]
    outdated = ["sample size"] * bool(unused) + ["repeats"] * bool(about.window)
    kept = [each for each in findings if each.column not in unused and each.check not in outdated]
    if not unused:
        return kept

    def note(check: str, rows: int, message: str) -> None:
        kept.append(
            Finding(cohort=about.name, check=check, column=None, rows=rows, action="kept", message=message)
        )

    people = len(np.unique(labelled.groups))
    if message := too_small(about, people, float(labelled.labels.mean())):
        note("sample size", people, message)
    seen = ", ".join(column.name for column in about.measured)
    message = f"The model sees only {seen}. Set the recipe's prepare.network.other_features to add the rest."
    note("sensors", len(used), message)
    return kept
