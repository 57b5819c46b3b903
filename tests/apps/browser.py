"""A real headless browser."""

import shutil
from contextlib import contextmanager

import pytest


@contextmanager
def chromium():
    """The `chromium` on the PATH. It takes a second to start, so a module's tests share one."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=program) as browser:
        yield browser


@contextmanager
def window(browser, width=1280):
    """A page with storage of its own. A script's error or a blocked resource, in any tab, fails the test."""
    faults = []
    with browser.new_context(viewport={"width": width, "height": 720}) as context:
        context.set_default_timeout(120_000)
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        yield context.new_page()
    assert not faults


@contextmanager
def browsing(width=1280):
    """A page in a browser of its own."""
    with chromium() as browser, window(browser, width) as page:
        yield page
