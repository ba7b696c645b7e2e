import re

import pytest
from playwright.sync_api import expect

expect.set_options(timeout=15_000)


@pytest.fixture
def tab(browser):
    """Opens pages, none of which may have a fault in its script or reach another host."""
    context, faults, hosts = browser.new_context(viewport={"width": 1280, "height": 760}), [], set()
    context.on("weberror", lambda own: faults.append(own.error))
    context.on("request", lambda r: hosts.update(re.findall(r"^https?://([^:/]+)", r.url)))
    yield context.new_page
    context.close()
    assert (faults, hosts) == ([], {"127.0.0.1"})


@pytest.fixture
def page(tab):
    return tab()
