"""Each process here gets a home of its own, and a hook that notes and stops any attempt to reach out."""

import os
import subprocess
import sys

import pytest

from tests.support.commands import ocrserve
from tests.support.pictures import SAMPLE

# Any of these would silence the runtimes, and the test would pass for the wrong reason.
SILENCERS = ("CI", "TF_BUILD", "JENKINS_URL", "OPENVINO_TELEMETRY_OPTOUT", "ORT_DISABLE_TELEMETRY")
HOOK = """
import os, sys

def watch(event, arguments):
    if event in ("urllib.Request", "socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        with open(os.environ["ATTEMPTS"], "a") as log:
            print(event, arguments[0], file=log)
        raise OSError("stopped by the test")

sys.addaudithook(watch)
"""


@pytest.fixture
def watched(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(HOOK)
    (tmp_path / "home").mkdir()
    (tmp_path / "attempts").touch()
    own = {"HOME": tmp_path / "home", "PYTHONPATH": tmp_path, "ATTEMPTS": tmp_path / "attempts"}
    return {name: str(value) for name, value in (os.environ | own).items() if name not in SILENCERS}


def test_the_watch_notes_and_stops_a_request(watched, tmp_path, hub):
    fetch = f"import urllib.request; urllib.request.urlopen({hub.url!r})"
    done = subprocess.run([sys.executable, "-c", fetch], env=watched, capture_output=True, text=True, timeout=120)
    assert "stopped by the test" in done.stderr
    assert (tmp_path / "attempts").read_text() == f"urllib.Request {hub.url}\n"


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_reading_contacts_nobody_and_leaves_no_identifier(watched, tmp_path, pristine, device):
    if device == "reference":
        # onnxruntime uploads from native code, past the hook, but first stores its identifier in the cache.
        del watched["XDG_CACHE_HOME"]
    assert "Invoice" in ocrserve("read", SAMPLE, "--repository", pristine, "--device", device, env=watched).stdout
    assert (tmp_path / "attempts").read_text() == ""
    assert list((tmp_path / "home").iterdir()) == []
