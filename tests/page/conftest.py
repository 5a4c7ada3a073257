import os
import shutil
from unittest import mock

import pytest
from playwright.sync_api import expect

from tests.support.browsing import KEY, Visitor
from tests.support.commands import Server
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
FRUGAL = ["--disable-gpu", "--disable-software-rasterizer", f"--disable-features={','.join(UNUSED_FEATURES)}"]


@pytest.fixture(scope="package")
def browser():
    """For this folder only, since Playwright keeps an event loop running on this thread."""
    if not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed (chromium)")
    expect.set_options(timeout=PATIENCE_MS)
    with mock.patch("tools.browser.FLAGS", [*FLAGS, *FRUGAL]), chromium() as running:
        yield running


@pytest.fixture(scope="module")
def guarded(browser, slim, tiny, tmp_path_factory):
    """A server with a key. Its model digits reads any line as 1, or in version 2 as 8, and det 2 is broken."""
    root = shutil.copytree(slim, tmp_path_factory.mktemp("page") / "models", ignore=shutil.ignore_patterns("ser"))
    truncate(copy_version(root, "det", 2) / "model.onnx")
    shutil.copytree(tiny / "rec", root / "digits")
    reverse_digits(copy_version(root, "digits", 2))
    edit(root / "digits" / "config.yaml", version_policy={"all": {}})
    with Server(root, "--max-upload-mib=1", key=KEY) as server:
        yield server


@pytest.fixture
def without_card(tiny, tmp_path, monkeypatch):
    """A server that was asked for a GPU, with its own settings."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with Server(tiny, "--device=gpu", key=KEY) as server:
        yield server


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
        assert not any(KEY in url for url in visitor.requests)
