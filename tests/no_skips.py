"""`pytest -p tests.no_skips`, as in CI: a test that would skip fails, unless what it lacks is a GPU."""

import pytest


def _failed_if_skipped(report):
    if report.skipped and not hasattr(report, "wasxfail") and "GPU" not in report.longrepr[2]:
        report.outcome, report.longrepr = "failed", f"CI skips nothing. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped((yield))
