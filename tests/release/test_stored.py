"""What commit b1c88b5 left on a disk opens whole. record.py says how it was made."""

import json
import shutil
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from tests.release.batches import BATCHES, SCANS, calibration_setting
from tests.release.surface import STORED, keys
from tests.support.batches import counts, outputs
from tests.support.commands import ocrserve

SER = Path(__file__).parents[2] / "model_repository/ser/1/model.onnx"


@pytest.fixture
def home(weights, tmp_path, monkeypatch):
    """A copy of all that is stored, with the weights put back."""
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    for name, file in {"det": weights.det, "rec": weights.rec, "ser": SER}.items():
        shutil.copy(file, tmp_path / "models" / name / "1/model.onnx")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OCRSERVE_REPOSITORY", "models")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("OCRSERVE_DEVICE")
    return tmp_path


def test_every_model_of_the_repository_goes_live_and_no_file_is_changed(home):
    before = outputs(home / "models")
    rows = {tuple(row.split()[:3]) for row in ocrserve("models", "list", "--all").stdout.splitlines()}
    assert rows >= {(folder.name, "1", "live") for folder in (STORED / "models").iterdir()}
    assert outputs(home / "models").items() >= before.items()


@pytest.mark.skipif(sys.platform != "linux", reason="the calibration is that of a Linux host")
def test_the_device_mode_and_the_calibration_hold(home, lite_server, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    cores = httpx.get(f"{lite_server.app}/device").json()["engine"]["threads"]
    setting = calibration_setting(cores, json.loads((home / "calibrated-models.json").read_text()))
    record = home / "config/ocrserve/calibration.yaml"
    record.write_text(record.read_text().replace(str(yaml.safe_load(record.read_text())["setting"]), repr(setting)))
    done = ocrserve("device", "status", "--json")
    now, then = json.loads(done.stdout), json.loads((home / "device-status.json").read_text())
    assert (now["mode"], now["mode_source"], done.stderr) == ("cpu", "settings", "")
    assert now["calibration"].items() >= then["calibration"].items()
    assert set(keys(then, "$")) - set(keys(now, "$")) == set()


@pytest.mark.parametrize("name", BATCHES)
def test_a_killed_batch_resumes_without_redoing_a_file(name, home):
    out, options = home / "batches" / name, BATCHES[name][0]
    suffixes = ["txt", "json"] if options else ["txt"]
    finished = [scan for scan in SCANS if (out / f"{scan}.{suffixes[-1]}").exists()]

    def stamps():
        files = [out / f"{scan}.{suffix}" for scan in finished for suffix in suffixes]
        return [(file.stat().st_ino, file.stat().st_mtime_ns, file.read_bytes()) for file in files]

    before = stamps()
    assert list(out.rglob(".*.part"))
    done = ocrserve("read", "scans", "--out", out, *options)
    assert (counts(done.stderr), "warning:" in done.stderr, stamps()) == ((1, 2, 0), False, before)
    assert "2 of the files already done were read by an earlier release" in done.stderr
    written = outputs(out)
    assert written.keys() == {f"{scan}.{suffix}" for scan in SCANS for suffix in suffixes}
    for scan, texts in SCANS.items():
        pages = [page.strip() for page in written[f"{scan}.txt"].decode().split("\f")]
        assert pages == (texts[:1] if "--pages=1" in options else texts)
    if "json" in suffixes:
        (last,) = SCANS.keys() - finished
        then, now = (set(keys(json.loads(written[f"{scan}.json"]), "$")) for scan in (finished[0], last))
        assert then - now == set()
