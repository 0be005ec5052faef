import json

from cardiopipe.registry.store import Registry
from cardiopipe_flows.results import forget_stale_receipts
from tests.flows.toy.stage import store_empty, write


def test_a_receipt_is_dropped_once_the_champion_is_another(toy):
    registry, receipt = (
        Registry(toy.registry("statlog")),
        toy.artifacts("statlog", "register") / "receipt.json",
    )
    receipt.parent.mkdir(parents=True)
    receipt.write_text(json.dumps({"version": 2, "champion": 2}))
    for version, kept in ((2, True), (1, False)):
        store_empty(registry.path(version))
        registry.promote(version, "Chosen.")
        forget_stale_receipts(toy, ["statlog"])
        assert receipt.exists() == kept


def test_a_receipt_is_dropped_once_its_version_is_damaged(toy):
    registry = Registry(toy.registry("statlog"))
    receipt = toy.artifacts("statlog", "register") / "receipt.json"
    write(receipt, json.dumps({"version": 1, "champion": None}))
    store_empty(registry.path(1))
    for kept in (True, False):
        forget_stale_receipts(toy, ["statlog"])
        assert receipt.exists() == kept
        write(registry.path(1) / "manifest.json", "{")
