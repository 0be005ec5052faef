import numpy as np

from cardiopipe.core.feed import MonitorSettings
from cardiopipe.core.schema import Column
from cardiopipe.monitoring.dashboard import write_dashboard
from cardiopipe.monitoring.drift import Monitor
from tests.monitoring import wards
from tests.reporting.browser import opened

NAME, SHOWN = "</script><b>$x$ **b**", "‹/script›‹b›$x$ **b**"


def test_the_page_agrees_with_the_verdict_offline_and_keeps_names_as_text(tmp_path):
    random, features = np.random.default_rng(0), list(wards.SCHEMA.features)
    features[wards.AT["age"]] = Column(name="target", kind="number")
    features[wards.AT["sugar"]] = Column(name=NAME, kind="category", levels=("<i>low</i>", "high"))
    schema = wards.SCHEMA.model_copy(update={"features": tuple(features)})
    monitor = Monitor(wards.trained(random, 300, schema=schema), MonitorSettings())
    batch = wards.swapped(wards.emptied(wards.patients(random, 100)), "sugar", 0, 1)
    batch[:, wards.AT["pulse"]] = 150
    signals = monitor.signals(batch)
    verdict = monitor.verdict(signals)
    assert verdict.columns == ["pulse", NAME, "vessels"]
    assert verdict.describe().endswith("predicted risk")

    write_dashboard(tmp_path / "drift.html", "ward", monitor, signals)

    with opened(tmp_path / "drift.html") as (page, problems):
        page.get_by_text("ward: drift").wait_for()
        assert "(4 out of 15)" in page.locator("body").inner_text()
        drifted = page.locator("tr", has=page.get_by_text("Detected", exact=True))
        names = {row.locator("td").nth(1).inner_text() for row in drifted.all()}
        assert names == {"pulse: values", f"{SHOWN}: values", "vessels: missingness", "predicted risk"}
        drifted.filter(has_text=SHOWN).get_by_role("button").click()
        page.locator("svg text", has_text="‹i›low‹/i›").first.wait_for()
    assert problems == []
