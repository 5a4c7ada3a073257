import shutil

import pytest

from ocrserve.devices.selection import Start, select
from ocrserve.devices.settings import mode_for


@pytest.fixture(autouse=True)
def _own_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("OCRSERVE_DEVICE")
    # A host's real card is not the subject.
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture
def root(tiny, tmp_path):
    return shutil.copytree(tiny, tmp_path / "models")


@pytest.fixture
def start(root):
    started = []

    def run(mode=None, where=root):
        started.append(select(Start(mode_for(mode), where, names=["sys"])))
        return started[-1]

    yield run
    for selection in started:
        selection.engine.close()
