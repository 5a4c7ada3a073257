import socket

import pytest

from ocrserve.errors import ModelError
from ocrserve.repository.authoring.presets import preset_manifest
from ocrserve.repository.hub import client as hub_module
from ocrserve.repository.hub import download
from tests.support.commands import FREE_PORTS, ocrserve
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
