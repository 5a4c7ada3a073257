import shutil
import weakref
from types import SimpleNamespace

import pytest

from ocrserve.repository.authoring.creating import TEMPLATE
from ocrserve.repository.loading import watching
from ocrserve.repository.loading.states import version_states
from ocrserve.repository.loading.watching import Watcher
from tests.support.commands import eventually
from tests.support.editing import copy_version, edit, truncate


@pytest.fixture
def watched(tiny, reference, tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "POLL_SECONDS", 0.1)
    root = shutil.copytree(tiny, tmp_path / "models")
    watcher = Watcher(root, reference, None)
    history = []

    def reason(name, version):
        return next(
            (s.reason for s in version_states(watcher.snapshot) if (s.name, s.version) == (name, version)), None
        )

    with watcher.watching(lambda snapshot: history.append(snapshot.model("sys").versions_used)):
        yield SimpleNamespace(
            root=root, history=history, reason=reason, model=lambda name: watcher.snapshot.model(name)
        )


@pytest.mark.parametrize("hashed", [True, False])
def test_a_slow_copy_goes_live_only_when_it_is_complete(watched, hashed):
    weights, target = (watched.root / "det/1/model.onnx").read_bytes(), watched.root / "det/2"
    target.mkdir()
    eventually(lambda: watched.reason("det", 2))
    shutil.copy(watched.root / "det/1/model.yaml", target)
    if not hashed:
        edit(target / "model.yaml", weights={"file": "model.onnx"})
    with (target / "model.onnx").open("wb", buffering=0) as file:
        for part in (weights[:300], weights[300:-1]):
            file.write(part)
            looks = len(watched.history)
            eventually(lambda looks=looks: len(watched.history) > looks)
        assert {versions["det"] for versions in watched.history} == {1}
        file.write(weights[-1:])
    eventually(lambda: watched.model("sys").versions_used["det"] == 2)


def test_only_what_changed_is_loaded_and_what_is_retired_is_freed(watched):
    det, rec = (weakref.ref(network) for network in watched.model("sys").networks)
    copy_version(watched.root, "det", 2)
    eventually(lambda: det() is None)
    assert watched.model("sys").networks[1] is rec()


@pytest.mark.parametrize(
    ("damage", "version"),
    [
        (lambda det: truncate(det / "1/model.onnx"), 1),
        (lambda det: (det / "1/model.yaml").write_text("weights: ["), 1),
        (lambda det: (det / "config.yaml").write_text("max_batch: 2"), None),
        (lambda det: (det / "config.yaml").write_text(""), None),
        (lambda det: (det / "1/hold.yaml").write_text("state"), 1),
        (lambda det: edit(det / "config.yaml", version_policy={"specific": {"versions": [7]}}), 7),
        (lambda det: shutil.rmtree(det / "1"), None),
    ],
    ids=["weights", "manifest", "config", "emptied config", "hold", "pin", "last version"],
)
def test_a_change_that_breaks_a_model_leaves_it_serving(watched, damage, version):
    before = watched.model("det").networks
    damage(watched.root / "det")
    eventually(lambda: watched.reason("det", version))
    assert watched.model("det").networks == watched.model("sys").networks[:1] == before


def test_a_repository_that_vanishes_for_a_while_is_followed_again(watched, caplog):
    away = watched.root.rename(watched.root.with_name("away"))
    assert "loaded models stay" in eventually(lambda: watched.reason("sys", 1))
    assert caplog.text.count("loaded models stay") == 1
    edit(away / "sys/1/model.yaml", min_score=0.9)
    away.rename(watched.root)
    eventually(lambda: 0.9 in (getattr(stage, "min_score", 0) for stage in watched.model("sys").pipeline.stages))
    assert not watched.reason("sys", 1)


def test_an_emptied_config_keeps_its_pin(watched):
    edit(watched.root / "det/config.yaml", version_policy={"specific": {"versions": [1]}})
    eventually(lambda: watched.history)
    copy_version(watched.root, "det", 2)
    (watched.root / "det/config.yaml").write_text("")
    assert "it is empty" in eventually(lambda: watched.reason("det", None))
    assert {versions["det"] for versions in watched.history} == {1}


def test_a_version_that_is_still_on_the_hub_is_not_downloaded_by_a_running_server(watched, hub):
    shutil.copytree(TEMPLATE / "det/1", watched.root / "det/2")
    assert "ocrserve pull" in eventually(lambda: watched.reason("det", 2))
    assert not (watched.root / "det/2/model.onnx").exists()
