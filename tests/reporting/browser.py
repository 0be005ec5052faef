"""Opens a local page in Chromium, cut off from the network, and records what goes wrong."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def opened(path):
    """Yields the page, and a list of its requests for anything but itself and of its errors."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("needs chromium on the PATH")
    address, problems = path.as_uri(), []

    def requested(request):
        if request.url != address and not request.url.startswith(("data:", "blob:")):
            problems.append(f"request: {request.url}")

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )
        page = browser.new_context(offline=True).new_page()
        page.on("request", requested)
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.goto(address)
        yield page, problems
        browser.close()
