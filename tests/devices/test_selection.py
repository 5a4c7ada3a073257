import platform
import sys

import pynvml
import pytest

from ocrserve.devices import calibration, records
from ocrserve.devices.samples import canary
from ocrserve.devices.selection import NoDeviceError, Start
from ocrserve.devices.settings import mode_for, store_mode
from ocrserve.devices.status import status_of
from ocrserve.engines.cuda import sessions
from ocrserve.engines.cuda.cards import choose_card
from ocrserve.engines.cuda.starting import FOR_CUDA_12, FOR_OLD_CARDS, start_cuda
from ocrserve.errors import DeviceError
from ocrserve.extras import install_command
from tests.support.editing import copy_version, reverse_digits, truncate
from tests.support.pretend_cards import card, install_runtime, plug_in

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="a Mac has no NVIDIA card")


def build(host, monkeypatch):
    present = {"no card": [], "small card": [card("Tiny", 0.5)]}.get(host, [gpu := card("Large", 24)])
    plug_in(
        monkeypatch,
        *present,
        max_cuda=12080 if host == "old driver" else 13000,
        capability=(6, 1) if host == "old card" else (9, 0),
    )
    if host == "no runtime":
        monkeypatch.setitem(sys.modules, "onnxruntime", None)
    elif host != "runtime for the CPU":
        install_runtime(monkeypatch, works=host not in ("full card", "missing library"))
    if host == "hidden card":
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    if host == "full card":
        gpu.free = 100 << 20
    if host == "mismatched driver":
        monkeypatch.setattr(
            pynvml, "nvmlInit", lambda: pynvml._nvmlCheckReturn(pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH)
        )
    if host in ("wrong results", "overflow"):
        run, gain = sessions.BoundSession.run, 0 if host == "wrong results" else float("nan")
        monkeypatch.setattr(sessions.BoundSession, "run", lambda *given: [output * gain for output in run(*given)])


# Each with the trace's reason, a word of the remedy, and whether `auto` counts it as a fall-back.
HOSTS = {
    "no card": ("adapter_unavailable", "nvidia-smi", False),
    "hidden card": ("adapter_unavailable", "CUDA_VISIBLE_DEVICES", False),
    "small card": ("device_memory_insufficient", "1 GB", False),
    "full card": ("device_memory_insufficient", "100 MiB free", True),
    "mismatched driver": ("unrecoverable_load_failed", "restart", True),
    "old driver": ("driver_version_unsupported", "Upgrade the driver", True),
    "old card": ("model_compute_unsupported", "nvidia-cudnn-cu12<9.11", True),
    "no runtime": ("runtime_missing", "[cuda]", True),
    "runtime for the CPU": ("runtime_missing", "pip uninstall", True),
    "missing library": ("runtime_missing", "cuDNN", True),
    "wrong results": ("model_compute_unsupported", "self-test", True),
    "overflow": ("model_compute_unsupported", "not a number", True),
}


def calibrated(root, speedup):
    figures = {"cpu_seconds": speedup, "accelerator": "cuda", "accelerator_seconds": 1}
    records.remember(records.Calibration(setting=records.setting_of(root), date="today", **figures))


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize("host", HOSTS)
def test_each_mode_says_why_cuda_does_not_start(host, start, root, monkeypatch, caplog):
    reason, remedy, falls_back = HOSTS[host]
    build(host, monkeypatch)
    # A good calibration must not outweigh a failed start.
    calibrated(root, 5)
    for mode, loud in {"auto": falls_back, "gpu": True}.items():
        caplog.clear()
        selection = start(mode)
        assert [step[:3] for step in selection.trace] == [("cuda", "skipped", reason), ("cpu", "selected", None)]
        assert (selection.engine.device, remedy in selection.trace[0].detail) == ("cpu", True)
        assert (remedy in (selection.fallback_reason or ""), remedy in caplog.text) == (loud, loud)
    with pytest.raises(NoDeviceError) as refused:
        start("cuda")
    assert (remedy in str(refused.value), refused.value.exit_status) == (True, 2)
    assert [step[:3] for step in refused.value.trace] == [("cuda", "fatal", reason)]
    assert start("cpu").trace == (("cpu", "selected", None, None),)


@pytest.mark.parametrize(
    ("machine", "capability", "max_cuda", "pins"),
    [
        ("x86_64", (9, 0), 13000, []),
        ("x86_64", (12, 0), 13000, []),
        ("x86_64", (8, 0), 12040, [FOR_CUDA_12]),
        ("x86_64", (10, 3), 13000, [FOR_CUDA_12]),
        ("x86_64", (7, 0), 13000, [FOR_CUDA_12, FOR_OLD_CARDS]),
        ("aarch64", (10, 0), 13000, []),
        ("x86_64", (5, 2), 12040, "needs compute capability 6.0"),
        ("x86_64", (7, 5), 11080, "needs 12. Upgrade the driver"),
        ("aarch64", (7, 5), 13000, "needs compute capability 8.7"),
        ("aarch64", (9, 0), 12080, "needs 13. Upgrade the driver"),
    ],
)
def test_the_first_remedy_is_the_one_for_that_card(machine, capability, max_cuda, pins, monkeypatch):
    plug_in(monkeypatch, card("Large", 24), max_cuda=max_cuda, capability=capability)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(DeviceError) as refused:
        start_cuda(choose_card(), 1)
    if isinstance(pins, str):
        assert (pins in str(refused.value), "pip" in str(refused.value)) == (True, False)
    else:
        assert str(refused.value).endswith(f"&& {install_command('cuda', *pins)}")


@pytest.mark.parametrize("speedup", [None, 1.09, 1.11])
@pytest.mark.parametrize("mode", ["auto", "gpu", "cuda", "cpu"])
def test_only_auto_passes_over_a_card_that_calibration_found_too_slow(mode, speedup, start, root, monkeypatch):
    plug_in(monkeypatch, card("Large", 24))
    install_runtime(monkeypatch)
    if speedup:
        calibrated(root, speedup)
    status, lost = status_of(start(mode)), (mode, speedup) == ("auto", 1.09)
    assert (status["device"], status["fallback_reason"]) == ("cpu" if lost or mode == "cpu" else "cuda", None)
    assert status["trace"][0]["reason"] == ("lost_calibration" if lost else None)
    assert (status["calibration"] or {}).get("speedup") == speedup
    if status["device"] == "cuda":
        assert (
            status["engine"].items() >= {"precision": "f16", "device_name": "Large", "device_validated": False}.items()
        )


def test_a_calibration_is_forgotten_with_its_card_driver_or_model(root, monkeypatch):
    plug_in(monkeypatch, card("Large", 24))
    calibrated(root, 1)
    for name, driver, kept in [("Other", "580.65", False), ("Large", "590.1", False), ("Large", "580.65", True)]:
        plug_in(monkeypatch, card(name, 24), driver=driver)
        assert bool(records.recall(root)) == kept
    copy_version(root, "rec", 2)
    assert records.recall(root) is None


def test_calibration_times_both_devices(root, monkeypatch):
    plug_in(monkeypatch, card("Large", 24))
    install_runtime(monkeypatch)
    result = calibration.calibrate(Start(mode_for(None), root), [canary()])
    assert (result.accelerator, result.speedup > 0, records.recall(root)) == ("cuda", True, result)


def test_a_card_that_does_not_start_leaves_the_last_calibration(root, monkeypatch):
    plug_in(monkeypatch, card("Large", 24))
    calibrated(root, 5)
    with pytest.raises(DeviceError, match=r"Nothing was calibrated.*onnxruntime-gpu"):
        calibration.calibrate(Start(mode_for(None), root))
    assert records.recall(root).speedup == 5


def test_the_largest_card_is_found_by_its_uuid_among_the_visible_ones(monkeypatch):
    plug_in(monkeypatch, card("Large", 24), card("Slice", 10, "MIG"), card("Small", 4))
    assert (choose_card().name, choose_card().ordinal, choose_card(0).name) == ("Large", 2, "Small")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1,0")
    assert (choose_card().name, choose_card().ordinal) == ("Slice", 0)
    with pytest.raises(DeviceError, match=r"no card 2. CUDA sees cuda:0 \(Slice\), cuda:1 \(Small\)"):
        choose_card(2)


def test_neither_a_broken_repository_nor_another_alphabet_is_blamed_on_the_card(start, root, monkeypatch):
    plug_in(monkeypatch, card("Large", 24))
    install_runtime(monkeypatch)
    reverse_digits(copy_version(root, "rec", 2))
    assert start().engine.device == "cuda"
    truncate(root / "det/1/model.onnx")
    selection = start()
    assert (selection.fallback_reason, selection.loaded.live["sys"]) == (None, {})


def test_an_option_beats_the_stored_mode():
    assert mode_for(None) == ("auto", "default")
    store_mode(" GPU")
    assert (mode_for(None), mode_for("CUDA:1")) == (("gpu", "settings"), ("cuda:1", "option"))
