"""Studies of one cohort, compared on their shared folds."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from safetensors import SafetensorError

from cardiopipe.core.errors import UserError, unknown
from cardiopipe.core.evidence import Run
from cardiopipe.core.records import Array, Record
from cardiopipe.core.workspace import Workspace
from cardiopipe.evaluation.intervals import Bootstrap, Estimate, estimate
from cardiopipe.registry.manifest import REFERENCE, Reference
from cardiopipe.registry.store import Registry

R = TypeVar("R", bound=Record)


class Entry(NamedTuple):
    study: str
    run: Run
    auc: Estimate
    # This study less the first, paired.
    auc_change: Estimate
    brier_change: Estimate


class Comparison(NamedTuple):
    entries: list[Entry]
    # Distinct models of these patients in the workspace, and those of them that are not compared here.
    variants: int
    unseen: int
    # Versions of the compared studies that were trained on other rows.
    on_other_rows: int


def compare_studies(workspace: Workspace, studies: Sequence[str]) -> Comparison:
    """The first study is the one that the others are measured against."""
    reported = {file.parent.name: file for file in sorted(workspace.reports("").glob(f"*/{Run.FILE}"))}
    for study in studies:
        if study not in reported:
            raise UserError(
                f"There is no report of '{study}' to compare; `cardiopipe run {study}` makes one. "
                + unknown("report", study, reported)
            )
    runs = {study: _read(Run, reported[study]) for study in studies}
    if len(runs) < 2:
        raise UserError("Name two or more studies. A study's own report compares it with its baselines.")
    first = runs[studies[0]]
    for study, run in runs.items():
        _check_paired(studies[0], first, study, run)

    bootstrap = Bootstrap(first.labels, first.groups, resamples=max(1000, first.resamples), seed=first.seed)
    draws = bootstrap.scores([run.risk for run in runs.values()], 0.5)
    entries = [
        Entry(
            study,
            run,
            bootstrap.auc(drawn["roc_auc"]),
            *(estimate(drawn[metric] - draws[0][metric]) for metric in ("roc_auc", "brier")),
        )
        for (study, run), drawn in zip(runs.items(), draws, strict=True)
    ]

    # A variant is known by its out-of-fold risks, so a report and its registered version count once.
    shown = {run.risk.tobytes() for run in runs.values()}
    tried, on_other_rows = set(shown), 0
    for file in reported.values():
        run = _read(Run, file)
        if _same_patients(first, run.rows, run.keys, run.labels):
            tried.add(run.risk.tobytes())
    for registry in map(Registry, workspace.registry("").glob("*/")):
        for version in registry.versions():
            stored = _read(Reference, registry.path(version) / REFERENCE)
            # A study of scans scores only its hold-out.
            scored = np.isfinite(stored.risk)
            cohort = stored.cohort.take(scored)
            if _same_patients(first, cohort.rows, cohort.keys, cohort.labels):
                tried.add(stored.risk[scored].tobytes())
            elif registry.folder.name in runs:
                on_other_rows += 1
    return Comparison(entries, len(tried), len(tried - shown), on_other_rows)


def _read(kind: type[R], file: Path) -> R:
    try:
        return kind.load(file)
    except (FileNotFoundError, SafetensorError, ValueError):
        raise UserError(
            f"{file} is missing or damaged, so the variants cannot be counted. "
            "Restore it, or delete its folder."
        ) from None


def _same_patients(run: Run, rows: Array, keys: Array, labels: Array) -> bool:
    """Reordering a file changes its rows' numbers, and dropping a column changes their keys."""
    return any(
        np.array_equal(np.sort(ours), np.sort(theirs))
        and np.array_equal(run.labels[np.lexsort((run.labels, ours))], labels[np.lexsort((labels, theirs))])
        for ours, theirs in ((run.keys, keys), (run.rows, rows))
    )


def _check_paired(first_study: str, first: Run, study: str, run: Run) -> None:
    pair = f"'{first_study}' and '{study}'"
    if not _same_patients(first, run.rows, run.keys, run.labels):
        raise UserError(
            f"{pair} were not scored on the same patients and outcomes ({len(first.rows):,} and "
            f"{len(run.rows):,} rows). Compare studies of one cohort, and rerun both if its data has changed."
        )
    if not all(
        np.array_equal(getattr(first, part), getattr(run, part))
        for part in ("keys", "labels", "groups", "folds")
    ):
        raise UserError(
            f"{pair} do not share their folds, so their scores cannot be paired. Run both with the same "
            "seed, split.folds, columns and grouping."
        )
