"""On a host without an accelerator."""

import json
import os
import sys

import httpx
import pytest

from ocrserve import atomic
from ocrserve.devices.records import calibration_file, recall
from ocrserve.devices.settings import settings_file, store_mode, stored_mode
from ocrserve.errors import ConfigError
from tests.support.commands import Server, eventually, ocrserve
from tests.support.pictures import SAMPLE
from tests.support.tiny import TEXT

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="a Mac has an accelerator")


def test_status_needs_no_weights_and_follows_the_stored_mode():
    done = ocrserve("device", "status", "--json", "--offline")
    status = json.loads(done.stdout)
    assert (status["mode"], status["device"], status["fallback_reason"], done.stderr) == ("auto", "cpu", None, "")
    assert [(step["device"], step["reason"]) for step in status["trace"]] == [
        ("cuda", "adapter_unavailable"),
        ("cpu", None),
    ]
    ocrserve("device", "set", "gpu")
    done = ocrserve("device", "status")
    assert ("gpu (settings)" in done.stdout, "warning: Running on the CPU" in done.stderr) == (True, True)
    assert "cpu (option)" in ocrserve("device", "status", env=os.environ | {"OCRSERVE_DEVICE": "cpu"}).stdout


@pytest.mark.parametrize(("device", "cause"), [("cuda", "NVIDIA"), ("coreml", "Apple Silicon")])
def test_a_named_device_is_never_replaced(device, cause, tiny):
    for command in (["read", SAMPLE], ["serve", "--http-port=0"], ["device", "status"]):
        message = ocrserve(*command, "--device", device, "--repository", tiny, status=2).stderr
        assert (cause in message, "--device cpu" in message) == (True, True)


def test_gpu_reads_on_the_cpu_and_says_so(tiny):
    done = ocrserve("read", SAMPLE, "--device=gpu", "--format=json", "--repository", tiny)
    assert (json.loads(done.stdout)["device"], "Running on the CPU" in done.stderr) == ("cpu", True)


@pytest.mark.parametrize("content", [b"", b"mode: [", b"\0\0\0", b"mode: fast", b"format: 2\nmode: cpu", b"cpu"])
def test_a_damaged_settings_file_is_named_with_the_remedy(content):
    store_mode("cpu")
    settings_file().write_bytes(content)
    with pytest.raises(ConfigError, match=r"device\.yaml: .* `ocrserve device set auto`"):
        stored_mode()
    assert store_mode("auto") == stored_mode() == "auto"


def test_a_damaged_calibration_is_ignored_aloud(tiny, caplog):
    store_mode("cpu")
    calibration_file().write_text("setting: [")
    assert (recall(tiny), "ocrserve device calibrate" in caplog.text) == (None, True)


def test_a_write_that_is_cut_short_leaves_the_old_mode(monkeypatch):
    def cut_short(draft):
        draft.write_bytes(b"mo")
        raise OSError("the power is gone")

    store_mode("cpu")
    monkeypatch.setattr(atomic, "flush", cut_short)
    with pytest.raises(OSError, match="power"):
        store_mode("gpu")
    assert (stored_mode(), list(settings_file().parent.iterdir())) == ("cpu", [settings_file()])


def test_a_server_keeps_its_device_and_calibrates_while_it_reads(tiny):
    with Server(tiny) as server, httpx.Client(base_url=server.app, timeout=120) as app:
        assert app.get("/device").json().items() >= {"mode": "auto", "pending_mode": None, "calibration": None}.items()
        changed = app.post("/device/mode", json={"mode": "gpu"}).json()
        assert (changed["mode"], changed["pending_mode"], changed["device"], stored_mode()) == (
            "auto",
            "gpu",
            "cpu",
            "gpu",
        )
        assert app.post("/device/mode", data={"mode": "auto"}).json()["pending_mode"] is None
        assert [app.post("/device/mode", params=query).status_code for query in ({"mode": "cuda"}, {})] == [400, 400]

        assert app.post("/device/calibrate").json()["calibration"] == {"state": "running"}
        assert TEXT in app.post("/read?format=txt", files={"file": SAMPLE.read_bytes()}).text
        eventually(lambda: app.get("/device").json()["calibration"]["state"] != "running")
        assert app.get("/device").json()["calibration"].items() >= {"state": "done", "winner": "cpu"}.items()

        settings_file().write_text("mode: [")
        assert "device set auto" in app.get("/device").json()["settings_error"]
