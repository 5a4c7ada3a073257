import os
import socket

import pytest

from ocrserve.errors import ModelError
from ocrserve.repository.authoring.presets import preset_manifest
from ocrserve.repository.hub import client as hub_module
from ocrserve.repository.hub import download
from tests.support.commands import FREE_PORTS, ocrserve
from tests.support.hub import SocksProxy
from tests.support.pictures import SAMPLE, SAMPLE_LINES


@pytest.fixture
def unpulled(tmp_path):
    ocrserve("init", tmp_path / "models")
    return tmp_path / "models"


def downloads(root):
    files = (path.relative_to(root) for path in root.rglob("*") if path.is_file() and path.suffix != ".yaml")
    return sorted(str(file) for file in files if file.parts[0] != "ser")


def test_a_pulled_repository_works_offline_from_another_place(hub, unpulled, tmp_path):
    assert "not pulled" in ocrserve("models", "list", "--repository", unpulled).stdout
    assert "ocrserve pull" in ocrserve("read", SAMPLE, "--repository", unpulled, "--offline", status=1).stderr
    assert hub.requested == []

    assert "21.2/21.2 MB" in ocrserve("pull", "--repository", unpulled).stderr
    ocrserve("pull", "--repository", unpulled)
    assert len(hub.requested) == 3
    assert downloads(unpulled) == ["det/1/model.onnx", "rec/1/inference.yml", "rec/1/model.onnx"]
    carried = unpulled.rename(tmp_path / "carried")
    assert ocrserve("read", SAMPLE, "--repository", carried, "--offline").stdout.splitlines() == SAMPLE_LINES


def test_first_use_writes_the_default_repository_and_fetches_its_weights(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert ocrserve("read", SAMPLE).stdout.splitlines() == SAMPLE_LINES
    assert "PP-OCRv6 small" in ocrserve("models", "list").stdout
    assert len(downloads(tmp_path / "ocrserve" / "model_repository")) == 3


@pytest.mark.parametrize(("fault", "cause"), [("cut", "cut off"), ("corrupt", "SHA-256"), ("forbidden", "403")])
def test_a_failed_download_leaves_nothing_and_can_be_repeated(hub, unpulled, fault, cause):
    hub.fault = fault
    assert cause in ocrserve("pull", "--repository", unpulled, status=1).stderr
    assert downloads(unpulled) == []
    hub.fault = None
    ocrserve("pull", "--repository", unpulled)
    assert len(downloads(unpulled)) == 3


@pytest.mark.parametrize("command", [["pull"], ["serve", *FREE_PORTS], ["read", SAMPLE]])
def test_an_unreachable_hub_gives_the_remedy_once(unpulled, monkeypatch, command):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        errors = ocrserve(*command, "--repository", unpulled, status=1).stderr
    assert errors.count("ocrserve init DIR --det DET.onnx --rec REC.onnx") == 1


def test_a_hub_that_never_answers_is_given_up(monkeypatch, tmp_path):
    monkeypatch.setattr(download, "ANSWER_SECONDS", 0.2)
    stored = preset_manifest("small", "det").weights
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(ModelError, match="no answer"):
            hub_module.Hub().download(stored.hub, stored.sha256, tmp_path / "model.onnx")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("command", [["pull"], ["read", SAMPLE]])
@pytest.mark.parametrize(("fault", "refusals"), [("forbidden", 1), ("empty", 2)])
def test_a_refusal_names_every_way_on_once(hub, unpulled, command, fault, refusals):
    hub.fault, hub.files = (fault, hub.files) if fault == "forbidden" else (None, {})
    errors = ocrserve(*command, "--repository", unpulled, status=1).stderr
    assert errors.count("answers 40") == refusals
    assert [errors.count(way) for way in ("HF_ENDPOINT", "--det DET.onnx", "-m tools.serve_test_repository")] == [1] * 3


@pytest.fixture
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def test_weights_come_through_a_socks_proxy(hub, unpulled, no_proxies, monkeypatch):
    with SocksProxy(hub) as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url)
        ocrserve("pull", "--repository", unpulled)
    assert (len(downloads(unpulled)), hub.proxied) == (3, 6)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("SSL_CERT_FILE", "{folder}/gone.pem"),
        ("SSL_CERT_FILE", "{folder}/det/config.yaml"),
        ("all_proxy", "socks://ann:secret@127.0.0.1:{port}"),
        ("HTTP_PROXY", "http://127.0.0.1:port"),
        ("ALL_PROXY", "socks5://ann:secret@127.0.0.1:{port}"),
    ],
)
def test_a_stale_network_setting_is_named(hub, unpulled, no_proxies, monkeypatch, variable, value):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv(variable, value.format(folder=unpulled, port=deaf.getsockname()[1]))
        errors = ocrserve("read", SAMPLE, "--repository", unpulled, status=1).stderr
    assert (errors.count("cannot be reached"), errors.count(variable), "secret" in errors) == (1, 1, False)
