"""What `cardiopipe compare` prints."""

from cardiopipe.evaluation.comparison import Comparison, Entry
from cardiopipe.reporting.page import counted, interval, number

HEADINGS = ("Study", "Recipe", "Samplers", "AUC", "AUC difference", "Brier difference", "Verdict")


def describe(comparison: Comparison) -> str:
    first, *others = comparison.entries
    rows: list[tuple[str, ...]] = [HEADINGS, (*_own_cells(first), "", "", "reference")]
    for entry in others:
        change = entry.auc_change
        verdict = "better" if change.low > 0 else "worse" if change.high < 0 else "no clear difference"
        changes = (
            f"{number(each.value, signed=True)} ({interval(each, signed=True)})"
            for each in (change, entry.brier_change)
        )
        rows.append((*_own_cells(entry), *changes, verdict))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]

    lines += [
        "",
        f"Each difference is a study less {first.study}, paired on the same {len(first.run.rows):,} rows "
        "and folds, with its 95% interval.",
        "The verdict goes by AUC. A lower Brier score is better.",
        f"Variants tried on these patients: {comparison.variants}, of which {comparison.unseen} not shown "
        "(other studies, and other versions in the registry).",
        "Runs that were deleted or made elsewhere add to that.",
        "The best of many is flattered, and the intervals are not corrected for their number. "
        "Confirm the winner on new patients.",
    ]
    if comparison.on_other_rows:
        versions = counted(comparison.on_other_rows, "version")
        lines.append(f"The registry also holds {versions} of these studies from other rows.")
    if provisional := [entry.study for entry in comparison.entries if entry.run.provisional]:
        lines.append(f"Provisional, from a quick or overridden run: {', '.join(provisional)}.")
    return "\n".join(lines).replace("−", "-")


def _own_cells(entry: Entry) -> tuple[str, str, str, str]:
    samplers = ", ".join(f"{step} {name}" for step, name in entry.run.samplers.items()) or "none"
    return entry.study, entry.run.recipe, samplers, f"{number(entry.auc.value)} ({interval(entry.auc)})"
