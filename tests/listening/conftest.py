import pytest

from tests.apps.browser import chromium, window


@pytest.fixture(scope="module")
def browser():
    with chromium() as shared:
        yield shared


@pytest.fixture(params=[1280, 390])
def page(browser, request):
    with window(browser, request.param) as opened:
        yield opened
