import os
import shutil
import sys
from itertools import count
from unittest import mock

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browsing import KEY, Visitor
from tests.support.commands import Server, ocrserve
from tests.support.editing import copy_version, edit, reverse_digits, truncate
from tools.browser import FLAGS, chromium

# The limit only keeps a failure from hanging; it is no measure of speed.
PATIENCE_MS = 60_000
UNUSED_FEATURES = [
    # Every new window would render its address bar's pages, and start a spare process.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton",
    "PreloadTopChromeWebUI,SpareRendererForSitePerProcess",
    # Chromium takes one such list only, so these are repeated from Playwright's.
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable",
    "LensOverlay,MediaRouter,PaintHolding,SuppressFullscreenFromUnfocusedView,ThirdPartyStoragePartitioning",
    "AvoidCorsURLLoaderRestartOnRedirect,OptimizationHints,NetworkTimeServiceQuerying,AimEnabled,PreconnectToSearch",
]
# The real program. A job whose file is called held... stands still after 2 pages, until a file of its name exists.
HOLDING = """
import pathlib, time
from ocrserve.cli import main
from ocrserve.jobs.store import Store
add_page = Store.add_page
def holding(store, job, index, *rest):
    held = index == 2 and job.source.startswith("held")
    while held and not pathlib.Path({!r}, job.source).exists() and job.id in store.renew():
        time.sleep(0.1)
    add_page(store, job, index, *rest)
Store.add_page = holding
main()
"""
FRUGAL = ["--disable-gpu", "--disable-software-rasterizer", f"--disable-features={','.join(UNUSED_FEATURES)}"]


@pytest.fixture(scope="package")
def browser():
    """For this folder only, since Playwright keeps an event loop running on this thread."""
    if not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed (chromium)")
    expect.set_options(timeout=PATIENCE_MS)
    with mock.patch("tools.browser.FLAGS", [*FLAGS, *FRUGAL]), chromium() as running:
        yield running


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("page")


@pytest.fixture(scope="package")
def new_key(folder):
    """Each under a name of its own, so that no test sees another's jobs."""
    numbers = count()

    def added(role="read"):
        name = f"clerk{next(numbers)}"
        return ocrserve("keys", "add", name, "--role", role, "--keys", folder / "keys").stdout.strip()

    added()
    return added


@pytest.fixture(scope="package")
def served(browser, slim, tiny, folder, new_key):
    """Its model digits reads any line as 1, or in version 2 as 8, and det 2 is broken."""
    root = shutil.copytree(slim, folder / "models")
    truncate(copy_version(root, "det", 2) / "model.onnx")
    shutil.copytree(tiny / "rec", root / "digits")
    reverse_digits(copy_version(root, "digits", 2))
    edit(root / "digits" / "config.yaml", version_policy={"all": {}})
    options = "--max-upload-mib=1", "--keys", folder / "keys", f"--jobs=sqlite:///{folder}/jobs"
    with Server(root, *options, key=KEY, program=[sys.executable, "-c", HOLDING.format(str(folder))]) as server:
        yield server


@pytest.fixture(scope="package")
def app(served):
    with httpx.Client(base_url=served.app, headers={"Authorization": f"Bearer {KEY}"}, timeout=60) as client:
        yield client


@pytest.fixture
def user(visit, served, new_key):
    """A clerk at a laptop."""
    return visit(served).enter_key(new_key())


@pytest.fixture
def visit(browser):
    """Open a server's page. Whatever the test does there must break no policy and reach no other origin."""
    visitors = []

    def opened(server, **settings):
        visitors.append(visitor := Visitor(browser, server.app, PATIENCE_MS, **settings))
        return visitor

    yield opened
    for visitor in visitors:
        visitor.page.context.close()
        assert visitor.faults == []
        assert all(url.removeprefix("blob:").startswith(f"{visitor.origin}/") for url in visitor.requests)
        assert not any(KEY in url or "ocrserve_" in url for url in visitor.requests)
