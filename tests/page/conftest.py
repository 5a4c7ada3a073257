import os
import shutil

import pytest
from playwright.sync_api import expect

from tests.support.browsing import KEY, Visitor
from tests.support.commands import Server
from tests.support.editing import copy_version, edit, reverse_digits, truncate
from tools.browser import chromium

# The limit only keeps a failure from hanging; it is no measure of speed.
PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright keeps an event loop running on this thread."""
    if not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed (chromium)")
    expect.set_options(timeout=PATIENCE_MS)
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def guarded(browser, slim, tmp_path_factory):
    """A server with a key. Version 2 of its model digits reads 1 as 8, and det 2 is broken."""
    root = shutil.copytree(slim, tmp_path_factory.mktemp("page") / "models")
    truncate(copy_version(root, "det", 2) / "model.onnx")
    shutil.copytree(root / "rec", root / "digits")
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
