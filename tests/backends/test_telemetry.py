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


def test_the_watch_sees_openvino_report_when_it_is_left_alone(watched, tmp_path):
    subprocess.run([sys.executable, "-c", "import openvino"], env=watched, check=True, timeout=120)
    assert "urllib.Request" in (tmp_path / "attempts").read_text()
    assert (tmp_path / "home" / "intel").exists()


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_reading_contacts_nobody_and_leaves_no_identifier(watched, tmp_path, pristine, device):
    if device == "reference":
        # onnxruntime uploads from native code, past the hook, but first stores its identifier in the cache.
        del watched["XDG_CACHE_HOME"]
    assert "Invoice" in ocrserve("read", SAMPLE, "--repository", pristine, "--device", device, env=watched).stdout
    assert (tmp_path / "attempts").read_text() == ""
    assert list((tmp_path / "home").iterdir()) == []
