import sys

import pytest

from ocrserve.cli import main
from tests.support.in_process import reusing_networks


@pytest.fixture(autouse=True)
def scans(slim, tmp_path, monkeypatch):
    """An empty input folder, in the working folder."""
    monkeypatch.setenv("OCRSERVE_REPOSITORY", str(slim))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scans").mkdir()
    return tmp_path / "scans"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def read(monkeypatch, capfd):
    """Run `ocrserve read` in this process, and return its messages."""

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["ocrserve", "read", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended, reusing_networks():
            main()
        messages = capfd.readouterr().err
        assert ended.value.code == status, messages
        return messages

    return run
