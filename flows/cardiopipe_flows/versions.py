"""A study's stored models and its changes of champion, as the terminal shows them."""

from datetime import UTC, datetime

from cardiopipe.cohorts.keys import sampling_units
from cardiopipe.core.errors import UserError
from cardiopipe.registry.manifest import MANIFEST, REFERENCE, Manifest, Reference, verified_metrics
from cardiopipe.registry.store import Registry
from cardiopipe_flows.terminal import show_table, shown_path

TIME = "%Y-%m-%d %H:%M:%S"
SHOWN_DIGITS = 8


def show_versions(registry: Registry) -> None:
    headings = "Version", "Status", "Stored (UTC)", "Patients", "AUC (95% interval)", "Data", "Settings"
    show_table(headings, [_version(registry, version) for version in registry.versions()])
    if history := registry.promotions():
        print()
        changes = [(f"{each.time:{TIME}}", str(each.version), each.by, each.reason) for each in history]
        show_table(("Time (UTC)", "Champion", "By", "Reason"), changes)
    print(f"\nEach version's report and parameters are in {shown_path(registry.folder)}/versions/VERSION.")


def _version(registry: Registry, version: int) -> tuple[str, ...]:
    folder, champion = registry.path(version), registry.champion()
    status = "champion" if champion and champion.version == version else ""
    if status and champion and champion.provisional:
        status += " (provisional)"
    try:
        manifest = Manifest.verified(folder)
    except UserError:
        return str(version), f"{status} unreadable".strip()
    metrics = verified_metrics(folder)
    cohort = Reference.load(folder / REFERENCE).cohort
    patients = len(set(sampling_units(cohort).tolist()))
    return (
        str(version),
        status,
        f"{datetime.fromtimestamp((folder / MANIFEST).stat().st_mtime, UTC):{TIME}}",
        f"{patients:,}" + f" in {len(cohort):,} rows" * (patients != len(cohort)),
        f"{metrics['roc_auc']:.3f} ({metrics['roc_auc_low']:.3f}-{metrics['roc_auc_high']:.3f})",
        *(manifest.lineage.get(name, "")[:SHOWN_DIGITS] for name in ("data", "parameters")),
    )
