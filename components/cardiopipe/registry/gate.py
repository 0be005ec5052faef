"""Decides whether a new model becomes the champion."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cardiopipe.core.cohort import whole_rows
from cardiopipe.core.records import Array, Record
from cardiopipe.core.release import GateSettings
from cardiopipe.core.scans import Scans
from cardiopipe.core.schema import Schema
from cardiopipe.registry.manifest import METRICS, REFERENCE, Manifest, Reference, is_intact
from cardiopipe.registry.margins import compare
from cardiopipe.registry.opening import open_bundle
from cardiopipe.registry.store import Promotion, Registry
from cardiopipe.registry.stored import HELD_OUT_SCANS, SCAN_MODEL

# The least share of the smaller model's scored rows on which the two can be compared.
FAIR_SHARE = 0.5


class Receipt(Record):
    version: int
    promoted: bool
    champion: int | None
    reason: str
    # What was measured, a sentence for each check.
    checks: tuple[str, ...] = ()


class Decision(NamedTuple):
    passed: bool
    reason: str
    checks: tuple[str, ...] = ()


def submit(registry: Registry, bundle: Path, settings: GateSettings) -> Receipt:
    """Stores the bundle whatever its worth, and promotes it if it passes."""
    with registry.locked():
        if not settings.provisional:
            registry.set_damaged_pointer_aside()
        version = registry.install(bundle)
        promoted, reason, checks = _judge(registry, version, settings)
        if promoted and settings.manual:
            command = f"cardiopipe promote {registry.folder.name} {version}"
            promoted, reason = False, f"{reason} Promotion is manual: `{command}` makes it the champion."
        if promoted:
            registry.promote(version, reason, provisional=settings.provisional)
        champion = registry.champion()
    holder = champion.version if champion else None
    return Receipt(version=version, promoted=promoted, champion=holder, reason=reason, checks=checks)


def _judge(registry: Registry, version: int, settings: GateSettings) -> Decision:
    champion = registry.champion()
    if champion and champion.version == version and (settings.provisional or not champion.provisional):
        return Decision(False, "It is the champion already.")
    metrics = json.loads((registry.path(version) / METRICS).read_bytes())
    auc, low = metrics["roc_auc"], metrics.get("roc_auc_low", 0)
    chance = (
        f"Against chance: its AUC is {auc:.3f}, with a 95% interval from {low:.3f}, which must be above 0.5."
    )
    if not low > 0.5:
        reason = f"It is no better than chance: the interval of its AUC ({auc:.3f}) reaches 0.5."
        return Decision(False, reason, (f"{chance} Failed.",))
    decision = _against(champion, registry, version, settings)
    return decision._replace(checks=(f"{chance} Passed.", *decision.checks))


def _against(
    champion: Promotion | None, registry: Registry, version: int, settings: GateSettings
) -> Decision:
    if champion is None:
        return Decision(True, "It beats chance, and there was no champion.")
    if settings.provisional:
        return Decision(False, "A quick, overridden or experimental run never displaces a champion.")
    folder, rival = registry.path(version), f"version {champion.version}"
    if not is_intact(registry.path(champion.version)):
        return Decision(True, f"It beats chance, and the files of the champion, {rival}, are damaged.")
    if version <= champion.newest or Manifest.verified(folder).patients in champion.declined:
        return Decision(
            False,
            f"`cardiopipe {champion.by}` chose {rival} on {champion.time:%Y-%m-%d}, and no training rows "
            f"have come since. `cardiopipe promote {registry.folder.name} {version}` overrules that.",
        )
    if champion.provisional:
        return Decision(
            True, "It beats chance, and the champion came from a quick, overridden or experimental run."
        )

    challenger = Reference.load(folder / REFERENCE)
    theirs = champion_risks(registry.path(champion.version), challenger, folder)
    if theirs is None:
        return Decision(
            True, "It beats chance, and the champion was trained on other columns, groups or outcomes."
        )
    fair = np.isfinite(challenger.risk) & np.isfinite(theirs)
    cohort, former = challenger.cohort.take(fair), Reference.load(registry.path(champion.version) / REFERENCE)
    scored = min(np.isfinite(each.risk).sum() for each in (challenger, former))
    if len(np.unique(cohort.labels)) < 2 or fair.sum() < FAIR_SHARE * scored:
        command = f"cardiopipe promote {registry.folder.name} {version}"
        return Decision(
            False,
            f"There is no fair comparison: {rival} trained on most of its patients, and has no out-of-fold "
            f"risk for these rows of theirs. `{command}` promotes it.",
        )
    checks = compare(cohort.labels, cohort.groups, challenger.risk[fair], theirs[fair], settings)
    if failed := " and ".join(check.quality for check in checks if not check.passed):
        reason = f"On rows that neither trained on, it trails {rival} in {failed} by more than is allowed."
    else:
        reason = f"On rows that neither trained on, it matches or beats {rival}, within the margins."
    return Decision(not failed, reason, tuple(check.describe(rival) for check in checks))


def champion_risks(folder: Path, challenger: Reference, bundle: Path | None = None) -> Array | None:
    """The champion's risks for the challenger's rows, each from a model that never trained on that patient.

    NaN where it has no such risk: for a new row of a group that it knows, or a scan outside its hold-out.
    `bundle` is the challenger's.
    None if the champion has another outcome or grouping, or needs a column that the cohort has lost:
    once a leak is mended, the scores that it inflated must not keep their model in place.
    """
    Manifest.verified(folder)
    old, new = Reference.load(folder / REFERENCE), challenger.cohort
    before, now = old.cohort.about, new.about
    kinds = {column.name: column.kind for column in now.measured}
    questions = {(each.outcome.name, each.outcome.positive, each.group) for each in (before, now)}
    if len(questions) > 1 or any(kinds.get(column.name) != column.kind for column in before.measured):
        return None

    # A row that the champion knows by its contents, or else by its id, takes its out-of-fold risk.
    values, risk = _recoded(new.values, now, before), np.full(len(new), np.nan)
    unseen = np.ones(len(new), bool)
    # Windows of two people's time series are often equal by chance.
    known = [] if now.window else [(whole_rows(old.cohort.values[:, : values.shape[1]]), whole_rows(values))]
    for theirs, ours in (*known, (old.cohort.keys, new.keys)):
        order = np.argsort(theirs, kind="stable")
        match = order[np.minimum(np.searchsorted(theirs, ours, sorter=order), len(order) - 1)]
        found = unseen & (theirs[match] == ours)
        risk[found], unseen[found] = old.risk[match[found]], False
    unseen &= ~np.isin(new.groups, old.cohort.groups)
    if challenger.scored_values is not None:
        values = _recoded(challenger.scored_values, now, before)
    scored = np.isfinite(challenger.risk)
    if (wanted := unseen & scored).any():
        champion: Any = open_bundle(folder)
        if bundle and champion.FILE == SCAN_MODEL:
            risk[wanted] = champion.assess(Scans.load(bundle / HELD_OUT_SCANS).take(wanted[scored]))[1].risk
        else:
            risk[wanted] = champion.risk(values[wanted])
    return risk


def _recoded(values: Array, now: Schema, before: Schema) -> Array:
    """In the earlier schema's columns and levels."""
    columns = {column.name: (i, column) for i, column in enumerate(now.measured)}
    values = values[:, [columns[column.name][0] for column in before.measured]]
    for cells, column in zip(values.T, before.measured, strict=True):
        if column.kind == "category":
            levels = columns[column.name][1].levels
            codes = [column.levels.index(level) if level in column.levels else np.nan for level in levels]
            cells[:] = np.append(codes, np.nan)[np.nan_to_num(cells, nan=len(codes)).astype(int)]
    return values
