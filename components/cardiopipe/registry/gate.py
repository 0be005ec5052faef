"""Decides whether a new model becomes the champion."""

import json
from pathlib import Path

import numpy as np

from cardiopipe.core.cohort import whole_rows
from cardiopipe.core.records import Array, Record
from cardiopipe.core.release import GateSettings
from cardiopipe.evaluation.metrics import roc_auc
from cardiopipe.registry.manifest import METRICS, REFERENCE, Manifest, Reference
from cardiopipe.registry.store import Registry


class Receipt(Record):
    version: int
    promoted: bool
    champion: int | None
    reason: str


def submit(registry: Registry, bundle: Path, settings: GateSettings) -> Receipt:
    """Stores the bundle whatever its worth, and promotes it if it passes."""
    with registry.locked():
        version = registry.install(bundle)
        promoted, reason = _judge(registry, version, settings)
        if promoted:
            registry.promote(version, reason, provisional=settings.provisional)
        champion = registry.champion()
    return Receipt(
        version=version, promoted=promoted, champion=champion.version if champion else None, reason=reason
    )


def _judge(registry: Registry, version: int, settings: GateSettings) -> tuple[bool, str]:
    champion = registry.champion()
    if champion and champion.version == version:
        return False, "It is the champion already."
    metrics = json.loads((registry.path(version) / METRICS).read_bytes())
    if metrics.get("roc_auc_low", 0) <= 0.5:
        return (
            False,
            f"It is no better than chance: the interval of its AUC ({metrics['roc_auc']:.3f}) reaches 0.5.",
        )
    if champion is None:
        return True, "It beats chance, and there was no champion."
    if settings.provisional:
        return False, "A quick, overridden or experimental run never displaces a champion."
    if champion.provisional:
        return True, "It beats chance, and the champion came from a quick, overridden or experimental run."

    challenger = Reference.load(registry.path(version) / REFERENCE)
    theirs = champion_risks(registry.path(champion.version), challenger)
    if theirs is None:
        return True, "It beats chance, and the champion was trained on other columns, groups or outcomes."
    new, old = (roc_auc(challenger.cohort.labels, risk) for risk in (challenger.risk, theirs))
    passed = new >= old - settings.auc_margin
    return passed, (
        f"On rows that neither trained on, its AUC is {new:.3f} and that of version {champion.version} is "
        f"{old:.3f}, so it {'does not trail' if passed else 'trails'} by more than {settings.auc_margin:g}."
    )


def champion_risks(folder: Path, challenger: Reference) -> Array | None:
    """The champion's risks for the challenger's rows, each from a model that never trained on that patient.

    None if the champion has another outcome or grouping, or needs a column that the cohort has lost:
    once a leak is mended, the scores that it inflated must not keep their model in place.
    """
    Manifest.verified(folder)
    old, new = Reference.load(folder / REFERENCE), challenger.cohort
    before, now = old.cohort.about, new.about
    columns = {column.name: (i, column) for i, column in enumerate(now.measured)}
    questions = {(each.outcome.name, each.outcome.positive, each.group) for each in (before, now)}
    if len(questions) > 1 or any(
        column.name not in columns or columns[column.name][1].kind != column.kind
        for column in before.measured
    ):
        return None

    values = new.values[:, [columns[column.name][0] for column in before.measured]]
    for cells, column in zip(values.T, before.measured, strict=True):
        if column.kind == "category":
            levels = columns[column.name][1].levels
            codes = [column.levels.index(level) if level in column.levels else np.nan for level in levels]
            cells[:] = np.append(codes, np.nan)[np.nan_to_num(cells, nan=len(codes)).astype(int)]

    # A row that the champion knows by its contents, or else by its id or group, takes its out-of-fold risk.
    risk = np.full(len(new), np.nan)
    known = [(whole_rows(old.cohort.values[:, : values.shape[1]]), whole_rows(values))]
    for theirs, ours in (*known, (old.cohort.keys, new.keys), (old.cohort.groups, new.groups)):
        order = np.argsort(theirs, kind="stable")
        match = order[np.minimum(np.searchsorted(theirs, ours, sorter=order), len(order) - 1)]
        found = np.isnan(risk) & (theirs[match] == ours)
        risk[found] = old.risk[match[found]]
    if (unseen := np.isnan(risk)).any():
        from cardiopipe.registry.bundle import Model

        risk[unseen] = Model.open(folder).risk(values[unseen])
    return risk
