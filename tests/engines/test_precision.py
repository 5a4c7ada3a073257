"""bf16, which the CPU uses where it has it, and the switch to float32."""

import numpy as np
import openvino
import pytest
from PIL import Image

from ocrserve.devices.samples import statement
from ocrserve.engines.starting import start_engine
from ocrserve.repository.loading.loader import Loader
from tests.support.commands import ocrserve
from tests.support.pictures import SAMPLE


def test_a_processor_with_bf16_is_asked_for_it_unless_the_device_is_cpu_f32(tiny, tmp_path, monkeypatch):
    asked, get, compile_ = [], openvino.Core.get_property, openvino.Core.compile_model

    def with_bf16(core, device, name):
        return [*get(core, device, name), "BF16"] if name == "OPTIMIZATION_CAPABILITIES" else get(core, device, name)

    def noting(core, model, device, config):
        asked.append(config["INFERENCE_PRECISION_HINT"])
        return compile_(core, model, device, config)

    monkeypatch.setattr(openvino.Core, "get_property", with_bf16)
    monkeypatch.setattr(openvino.Core, "compile_model", noting)
    # Both share it, and neither may take what the other has compiled.
    monkeypatch.setenv("OCRSERVE_CACHE", str(tmp_path))
    for device, precision in {"cpu": "bf16", "cpu:f32": "f32"}.items():
        asked.clear()
        ocrserve("read", SAMPLE, "--device", device, "--repository", tiny)
        assert set(asked) == {precision}
        assert f", {precision}," in ocrserve("device", "status", "--device", device, "--repository", tiny).stdout


def test_bf16_reads_the_figures_of_float32(cpu, models, pristine):
    if cpu.facts.precision != "bf16":
        pytest.skip("this processor has no bf16")
    exact = Loader(pristine, start_engine("cpu:f32"), None).snapshot(["sys"])
    for pixels in (np.asarray(Image.open(SAMPLE).convert("RGB")), statement(0)):
        ours, wanted = (
            [word for line in loaded.model("sys").pipeline.read(pixels).lines for word in line.text.split()]
            for loaded in (models, exact)
        )
        assert [*filter(has_digit, ours)] == [*filter(has_digit, wanted)] != []


def has_digit(word):
    return any(map(str.isdigit, word))
