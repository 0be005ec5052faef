"""Changes of champion that a person makes."""

from datetime import UTC, datetime
from typing import Literal

from cardiopipe.core.errors import UserError
from cardiopipe.registry.manifest import Manifest, can_open
from cardiopipe.registry.store import Promotion, Registry


def promote(registry: Registry, version: int, reason: str = "") -> Promotion:
    """Makes any intact version the champion, whatever the gate said of it."""
    check_version(registry, version)
    with registry.locked():
        Manifest.verified(registry.path(version))
        registry.set_damaged_pointer_aside()
        champion = registry.champion()
        if champion and champion.version == version and not champion.provisional:
            return champion
        return _choose(registry, version, "promote", reason or "Promoted by hand.")


def roll_back(registry: Registry, reason: str = "") -> Promotion:
    """Returns to the champion before this one. A second rollback goes further back."""
    with registry.locked():
        line: list[int] = []
        for each in registry.promotions():
            if each.by == "rollback":
                while line and line.pop() != each.version:
                    pass
            line.append(each.version)
        for version in reversed(line):
            if version != line[-1] and can_open(registry.path(version)):
                return _choose(
                    registry, version, "rollback", reason or f"Rolled back from version {line[-1]}."
                )
    study = registry.folder.name
    raise UserError(
        f"Study '{study}' has no earlier champion to return to. "
        f"See `cardiopipe models {study}`, and choose one with `cardiopipe promote {study} VERSION`."
    )


def check_version(registry: Registry, version: int) -> None:
    if version not in (versions := registry.versions()):
        stored = ", ".join(map(str, versions))
        raise UserError(f"Study '{registry.folder.name}' has no version {version}. Choose from: {stored}.")


def _choose(registry: Registry, version: int, by: Literal["promote", "rollback"], reason: str) -> Promotion:
    versions, history = registry.versions(), registry.promotions()
    passed_over = {each for each in versions if each > version}
    if by == "rollback":
        passed_over.add(history[-1].version)
    elif not history or version >= history[-1].version:
        passed_over.clear()
    folders = filter(can_open, map(registry.path, passed_over))
    promotion = Promotion(
        version=version,
        time=datetime.now(UTC),
        reason=reason,
        provisional=False,
        by=by,
        newest=versions[-1],
        declined=tuple(sorted({Manifest.verified(folder).patients for folder in folders})),
    )
    registry.record(promotion)
    return promotion
