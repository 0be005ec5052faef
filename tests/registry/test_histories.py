"""Any order of storing, promoting, rolling back and damage, against a list that keeps the same history."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardiopipe.core.errors import UserError
from cardiopipe.registry.choices import promote, roll_back
from cardiopipe.registry.manifest import MODEL
from cardiopipe.registry.store import Registry
from tests.stored.keep import STORED

BUNDLES = [STORED / name / "registry/versions/1" for name in ("auto", "gan", "hho")]
ACTIONS = st.sampled_from(["store", "promote", "promote", "promote", "rollback", "rollback", "damage"])


@given(steps=st.lists(st.tuples(ACTIONS, st.integers(0, 5)), min_size=8, max_size=20))
def test_versions_never_change_and_the_champion_follows_the_history(tmp_path_factory, steps):
    registry = Registry(tmp_path_factory.mktemp("registry"))
    # Each version's bundle, or None once it is damaged; and the champions that a rollback can return to.
    stored, line = {}, []
    for action, pick in [("store", 0), ("store", 1), *steps]:
        version = pick % max(len(stored), 1) + 1
        if action == "store":
            bundle = BUNDLES[pick % len(BUNDLES)]
            expected = next((each for each in stored if stored[each] == bundle), len(stored) + 1)
            with registry.locked():
                assert registry.install(bundle) == expected
            stored[expected] = bundle
        elif action == "damage":
            (registry.path(version) / MODEL).write_bytes(b"")
            stored[version] = None
        elif action == "promote" and stored[version]:
            promote(registry, version)
            line += [version] * (line[-1:] != [version])
        elif action == "promote":
            with pytest.raises(UserError, match="checksum"):
                promote(registry, version)
        elif earlier := [place for place, each in enumerate(line) if each != line[-1] and stored[each]]:
            roll_back(registry)
            del line[earlier[-1] + 1 :]
        else:
            with pytest.raises(UserError, match="no earlier champion"):
                roll_back(registry)
        champion = registry.champion()
        assert ([champion.version] if champion else []) == line[-1:]
        assert registry.versions() == list(stored)
    for version, bundle in stored.items():
        assert not bundle or (registry.path(version) / MODEL).read_bytes() == (bundle / MODEL).read_bytes()
