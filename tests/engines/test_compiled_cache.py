import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

from ocrserve.engines.compiled_cache import CompiledCache
from ocrserve.engines.openvino.heads import Heads
from ocrserve.engines.starting import start_engine
from ocrserve.errors import ModelError
from ocrserve.graphs.graph import parse_graph
from ocrserve.networks import assembly, editing, prepared, preparing
from ocrserve.schema.manifest import DetManifest, StoredFile
from tests.support import pictures
from tests.support.commands import ocrserve


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "ocrserve" / "compiled-1"


def test_a_compiled_model_is_reused_and_a_damaged_one_is_made_again(folder, weights, caplog):
    edited = editing.edited_detector(parse_graph(weights.det.read_bytes()), [0.5] * 3, [0.2] * 3)

    def detect():
        network = start_engine("cpu").load(edited, [])
        return network.run(np.asarray(pictures.page("Cache", size=(192, 96)))[None])[0]

    first = detect()
    (entry,) = folder.iterdir()
    written = entry.stat().st_ino
    np.testing.assert_array_equal(detect(), first)
    assert entry.stat().st_ino == written

    damaged = entry.with_suffix(".cut")
    damaged.write_bytes(entry.read_bytes()[:100_000])
    damaged.replace(entry)
    np.testing.assert_array_equal(detect(), first)
    assert "damaged" in caplog.text
    assert entry.stat().st_size > 100_000

    CompiledCache().put(entry.name, memoryview(b"whole, but made by something else" * 100))
    np.testing.assert_array_equal(detect(), first)
    assert "refuses a cached model" in caplog.text
    assert entry.stat().st_size > 100_000


def test_the_heads_of_ser_give_the_same_from_the_cache(folder, pristine):
    content = (pristine / "ser/1/model.onnx").read_bytes()
    Heads(content, CompiledCache())
    written = {entry.stat().st_ino for entry in folder.iterdir()}
    fresh, cached = Heads(content), Heads(content, CompiledCache())
    assert {entry.stat().st_ino for entry in folder.iterdir()} == written
    inputs = onnx.load_from_string(content).graph.input
    assert len(inputs) == len(written)
    for rows in inputs:
        name, width = rows.name.removesuffix("_rows"), rows.type.tensor_type.shape.dim[1].dim_value
        values = np.random.default_rng(0).uniform(0, 3, (200, width or 8))
        values = values.astype(onnx.helper.tensor_dtype_to_np_dtype(rows.type.tensor_type.elem_type))
        np.testing.assert_array_equal(cached(name, values), fresh(name, values))


def test_a_processor_limited_to_avx2_reads_the_same_beside_a_warm_cache(pristine):
    command = ["read", pictures.SAMPLE, "--repository", pristine]
    unlimited = ocrserve(*command)
    limited = ocrserve(*command, env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"})
    assert limited.stdout == unlimited.stdout != ""
    assert "warning" not in limited.stderr


def test_a_start_from_the_cache_does_without_onnx(folder, slim):
    code = "import sys, ocrserve; ocrserve.Reader(sys.argv[1], 'cpu')._runtime.model('sys'); print(*sys.modules)"
    cold, warm = (subprocess.check_output([sys.executable, "-c", code, slim], text=True).split() for _ in range(2))
    assert "onnx" in cold
    assert "onnx" not in warm


def test_an_edited_graph_is_reused_only_for_its_weights_manifest_and_code(folder, weights, monkeypatch):
    parsed = []
    monkeypatch.setattr(preparing, "parse_graph", lambda content: parsed.append(content) or parse_graph(content))
    engine, content = start_engine("cpu"), weights.det.read_bytes()

    def detector(content, **keys):
        manifest = DetManifest(weights=StoredFile(file="model.onnx"), **keys)
        return assembly.assemble(manifest, assembly.Ingredients(engine, {"weights": content}, {"weights": "det"}, []))

    first, again = detector(content), detector(content)
    assert len(parsed) == 1
    assert again.note == first.note
    pixels = np.asarray(pictures.page("Cache", size=(192, 96)))[None]
    np.testing.assert_array_equal(again.networks[0].run(pixels)[0], first.networks[0].run(pixels)[0])

    assert "long side 800" in detector(content, long_side=800).note
    with pytest.raises(ModelError, match="not a whole ONNX model"):
        detector(content[:-1000])
    monkeypatch.setattr(prepared, "_code", lambda: "a later release")
    detector(content)
    assert len(parsed) == 4


def test_a_cache_that_cannot_be_written_warns_once(folder, caplog):
    folder.parent.write_text("in the way")
    cache = CompiledCache()
    cache.put("a", memoryview(b"1"))
    cache.put("b", memoryview(b"2"))
    assert cache.get("a") is None
    assert caplog.text.count("OCRSERVE_CACHE") == 1


def test_entries_that_are_no_longer_used_are_removed(folder):
    cache = CompiledCache()
    cache.put("old", memoryview(b"1"))
    os.utime(folder / "old", (0, 0))
    cache.put("new", memoryview(b"2"))
    assert (cache.get("old"), cache.get("new")) == (None, b"2")
