"""The real converter, engine and worker. An interpreter of the saved packages stands in for Apple's runtime."""

import json
import os
import shutil
import sys
from collections import Counter
from importlib.util import find_spec
from types import SimpleNamespace
from unittest import mock

import numpy as np
import psutil
import pytest
from PIL import Image

from ocrserve.devices.qualification.placement import misplacement
from ocrserve.devices.qualification.quality import matched
from ocrserve.devices.selection import NoDeviceError
from ocrserve.devices.status import status_of
from ocrserve.document.scoring import characters, f1
from ocrserve.engines.coreml import packages, process, routes
from ocrserve.engines.coreml.compiling import compiled
from ocrserve.engines.coreml.mac import this_mac
from ocrserve.engines.coreml.worker import CoreMl
from ocrserve.errors import DeviceError, InferenceError, ModelError
from ocrserve.graphs.graph import parse_graph, reopen_graph
from ocrserve.graphs.recogniser_head import GROUP
from ocrserve.networks.editing import HALVES, edited_detector, stock_recogniser
from ocrserve.ocr.recognise import buckets
from ocrserve.repository.folders import read_folder
from ocrserve.repository.loading.loader import Loader
from tests.support import pretend_mac
from tests.support.commands import ocrserve
from tests.support.editing import truncate
from tests.support.pictures import SAMPLE, SAMPLE_LINES, line
from tests.support.pretend_mac import calls
from tests.support.tiny import TEXT

pytestmark = [
    pytest.mark.skipif(not find_spec("coremltools"), reason="coremltools is not installed"),
    pytest.mark.skipif(sys.platform == "darwin", reason="`ocrserve qualify` tests the real Core ML"),
]


@pytest.fixture(scope="module")
def converted(pristine, tmp_path_factory):
    root = shutil.copytree(pristine, tmp_path_factory.mktemp("converted") / "models")
    with mock.patch.dict(os.environ, pretend_mac.environment(root.parent)):
        ocrserve("pull", "--coreml", "--offline", "--repository", root)
    return root


@pytest.fixture(scope="module")
def first_start(tiny, tmp_path_factory):
    """A repository, and the command that was the first to read with it."""
    root = shutil.copytree(tiny, tmp_path_factory.mktemp("first-start") / "models")
    with pytest.MonkeyPatch.context() as patch:
        on_a_mac(patch, root.parent)
        return root, ocrserve("read", SAMPLE, "--device=coreml", "--format=json", "--repository", root)


@pytest.fixture
def root(first_start, tmp_path):
    return shutil.copytree(first_start[0], tmp_path / "models")


def on_a_mac(patch, folder):
    (state := folder / "mac").mkdir()
    for name, value in (pretend_mac.environment(state) | {"OCRSERVE_CACHE": str(folder / "cache")}).items():
        patch.setenv(name, value)
    pretend_mac.be_a_mac(patch.setattr)
    return state


@pytest.fixture
def mac(tmp_path, monkeypatch):
    """Return a function that changes its settings."""
    state = on_a_mac(monkeypatch, tmp_path)
    return lambda **settings: [(state / name).write_text(str(value)) for name, value in settings.items()]


def read(model, image):
    pixels = np.asarray(image.convert("RGB"))
    return model.pipeline.read(pixels).lines


def test_the_packages_are_small_and_hold_every_bucket(converted):
    from tests.support.mil import specification_of

    assert sum(file.stat().st_size for file in converted.glob("*/1/coreml-*/**/*") if file.is_file()) <= 32 << 20
    (lines,) = map(specification_of, converted.glob("rec/1/coreml-*/lines.mlpackage"))
    widths = {f.name: f.input[0].type.multiArrayType.shape[3] for f in lines.description.functions}
    assert widths == {name: int(name.removeprefix("width_")) for name in lines.mlProgram.functions}
    assert sorted(widths.values()) == list(routes.BUCKETS)


def test_a_conversion_repeats_to_the_byte_and_a_folder_that_cannot_be_written_uses_the_cache(
    root, mac, tmp_path, caplog
):
    manifest = read_folder(root / "det").manifest(1)
    model = edited_detector(parse_graph((root / "det/1/model.onnx").read_bytes()), manifest.mean, manifest.std)
    (blocked := tmp_path / "blocked").touch()
    again = packages.packages_for(model, "detector", blocked)
    assert (tmp_path / "cache" in again.folder.parents, "cannot be kept" in caplog.text) == (True, True)
    assert again.hashes == packages.packages_for(model, "detector", root / "det/1").hashes


def test_an_unknown_operator_is_refused(tiny_weights, mac):
    graph = parse_graph(tiny_weights.det.read_bytes())
    next(node for node in graph.nodes if node.op_type == "Sigmoid").op_type = "Softsign"
    with pytest.raises(DeviceError, match="the operator Softsign") as refused:
        packages.packages_for(edited_detector(graph, HALVES, HALVES), "detector", None)
    assert refused.value.reason == "model_compute_unsupported"


def test_a_repository_is_converted_at_its_first_start_and_reads_a_page(first_start):
    root, done = first_start
    document = json.loads(done.stdout)
    assert (document["device"], document["pages"][0]["text"].splitlines()) == ("coreml", [TEXT] * len(SAMPLE_LINES))
    assert done.stderr.count("Converting") == len(list(root.glob("*/1/coreml-*"))) == 2


def test_the_other_export_computes_the_same_when_it_is_converted(other_export, reference, tmp_path):
    """One shape of each network, as every shape takes seconds."""
    from ocrserve.engines.coreml import converter
    from tests.support.mil import Function

    pixels = np.asarray(line("Total due 12.50").resize((320, 48)))[None]

    def outputs(graph, image, names):
        shape, package = image.shape[1:3], tmp_path / f"{names[0]}.mlpackage"
        converter._convert(graph, shape, (1, 3, *shape), names).save(str(package))
        return Function(package)({routes.INPUT: image.transpose(0, 3, 1, 2)})

    model, band = edited_detector(parse_graph(other_export.det.read_bytes()), HALVES, HALVES), pixels[:, 8:40]
    (wanted,) = reference.load(model, []).run(band)
    assert wanted.max() > 0.9
    assert np.abs(outputs(reopen_graph(model), band, routes.PAGE_OUTPUTS)["map"] - wanted).mean() < 0.005

    graph = reopen_graph(model := stock_recogniser(parse_graph(other_export.rec.read_bytes())))
    converter._fuse_layer_norms(graph)
    converter._stop_at_groups(graph)
    found, (classes, scores, _) = outputs(graph, pixels, routes.LINE_OUTPUTS), reference.load(model, []).run(pixels)
    group = found["peaks"].argmax(axis=2, keepdims=True)
    best = (group * GROUP + np.take_along_axis(found["members"], group, 2))[..., 0]
    np.testing.assert_array_equal(best[scores > 0.7], classes[scores > 0.7])
    assert len(set(best[scores > 0.7])) > 8


def test_a_real_page_reads_as_on_the_reference(corpus, mac, start, converted, reference):
    with Image.open(min((corpus / "forms").glob("*.png"), key=lambda page: page.stat().st_size)) as form:
        ours = read(start("auto", converted).loaded.model("sys"), form)
        theirs = read(Loader(converted, reference, None).snapshot(["sys"]).model("sys"), form)
    overlaps = [iou for iou, _ in matched(ours, theirs)]
    assert len(overlaps) == len(theirs) > 5
    assert np.mean(overlaps) > 0.98
    assert f1([tuple("\n".join(line.text for line in lines) for lines in (theirs, ours))], characters) > 99


def test_lines_keep_to_their_routes_and_a_crash_fails_only_its_call(mac, start, converted, monkeypatch):
    selection = start("auto", converted)
    status = status_of(selection)
    assert (status["device"], status["engine"]["device_validated"], len(status["trace"])) == ("coreml", False, 1)
    recogniser = selection.loaded.model("sys").parts[1]
    texts = [" ".join(f"Item {number}" for number in range(11, last)) for last in (23, 26)]
    assert [read(recogniser, line(text))[0].text for text in texts] == texts
    assert calls("load")[-2:] == [["width_1600", "CPU_AND_NE"], ["width_1984", "CPU_AND_GPU"]]
    with pytest.raises(ModelError, match="no bucket"):
        recogniser.networks[0].run(buckets.batch([np.asarray(line("Wide"))], 3232))

    mac(crash=1)
    with pytest.raises(InferenceError, match="crashed with status -11"):
        read(recogniser, line("Lost"))
    mac(crash="")
    assert read(recogniser, line("Back"))[0].text == "Back"
    mac(predict_seconds=60)
    monkeypatch.setattr(process, "CALL_SECONDS", 0.5)
    for message in ("no answer", "no answer", "lost 3 times"):
        with pytest.raises(InferenceError, match=message):
            read(recogniser, line("Late"))


def test_strict_mode_asks_only_for_the_gpu_and_the_plan_shows_what_is_not_on_it(mac, start):
    mac(devices="CPU GPU", on_cpu="softmax")
    recogniser = start("coreml:strict").loaded.model("sys").networks[1]
    assert {units for _, units in calls("load")} == {"CPU_AND_GPU"}
    placed = recogniser.placement(route := recogniser.all_routes[7])
    assert misplacement(route.units, placed, {"softmax": 1}) == "{'softmax': 1} are not on the GPU"


@pytest.mark.parametrize(
    ("placed", "faulty"),
    [
        ({"NeuralEngine": "conv", "CPU": "pad"}, False),
        ({"NeuralEngine": "conv", "CPU": "pad pad"}, True),
        ({"GPU": "conv"}, True),
        ({}, True),
    ],
)
def test_a_neural_engine_route_may_leave_only_its_envelope(placed, faulty):
    counts = {device: Counter(names.split()) for device, names in placed.items()}
    assert bool(misplacement(routes.NEURAL_ENGINE, counts, {"pad": 1})) == faulty


def test_the_least_recently_used_function_goes_first(monkeypatch):
    loads, core_ml = [], CoreMl()

    def load(path, _, function):
        loads.append((path, int(function.removeprefix("width_"))))
        return SimpleNamespace(predict=lambda _: {})

    def use(path, *widths):
        loads.clear()
        for width in widths:
            core_ml.predict(path, routes.line_route((48, width), strict=False), np.zeros((48, width, 3), np.uint8))
        return [width for _, width in loads]

    monkeypatch.setattr("coremltools.models.CompiledMLModel", load)
    assert use("old", *routes.BUCKETS, 320) == list(routes.BUCKETS)
    assert use("new", 320) == [320]
    assert use("old", 320, 480, 384) == [384]
    core_ml.keep_only({"new"})
    assert (use("new", 320), use("old", 320)) == ([], [320])


def damage(root, how):
    (folder,) = root.glob("det/1/coreml-*")
    weights, manifest = next(folder.rglob("weight.bin")), folder / "manifest.json"
    if how == "missing":
        weights.unlink()
    elif how == "cut":
        truncate(weights)
    elif how == "changed":
        weights.write_bytes(weights.read_bytes()[::-1])
    else:
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"max_neural_engine_width": 3200}))


@pytest.mark.parametrize(
    ("fault", "reason", "skippable"),
    [
        ({"version": "14.7"}, "adapter_unavailable", True),
        ({"devices": "CPU"}, "adapter_unavailable", True),
        ({"gain": 0}, "model_compute_unsupported", True),
        ({"load_error": "Error in reading the MIL network"}, "unrecoverable_load_failed", False),
        ("missing", "package_corrupt", False),
        ("cut", "package_corrupt", False),
        ("changed", "artifact_hash_mismatch", False),
        ("other limit", "provider_abi_mismatch", False),
    ],
    ids=str,
)
def test_on_a_validated_mac_auto_skips_only_what_is_the_hosts_nature(
    fault, reason, skippable, mac, start, root, monkeypatch
):
    monkeypatch.setattr("ocrserve.engines.coreml.mac.VALIDATED_FAMILIES", (this_mac().processor,))
    mac(**fault) if isinstance(fault, dict) else damage(root, fault)
    if skippable:
        selection = start("auto")
    else:
        with pytest.raises(NoDeviceError, match="--device cpu") as refused:
            start("auto")
        assert [step[:3] for step in refused.value.trace] == [("coreml", "fatal", reason)]
        if fault != "missing":
            return
        selection = start("gpu")
    assert [step[:3] for step in selection.trace] == [("coreml", "skipped", reason), ("cpu", "selected", None)]
    assert selection.fallback_reason
    assert not [child for child in psutil.Process().children() if "coreml.worker" in " ".join(child.cmdline())]


@pytest.mark.parametrize("fault", ["load_error", "crash", "missing", "converter", "engine"])
def test_on_any_other_mac_auto_takes_the_cpu_after_any_fault(fault, mac, start, root, monkeypatch, caplog):
    if fault == "missing":
        damage(root, fault)
    elif fault == "converter":
        monkeypatch.setattr("ocrserve.engines.coreml.engine.packages_for", lambda *_: {}["unforeseen"])
    elif fault == "engine":
        monkeypatch.setattr("ocrserve.engines.coreml.engine.WorkerProcess", lambda: {}["unforeseen"])
    else:
        mac(**{fault: 1})
    selection = start("auto")
    assert [step[:2] for step in selection.trace] == [("coreml", "skipped"), ("cpu", "selected")]
    assert f"Running on the CPU, because {selection.fallback_reason}" in caplog.text
    assert ("unforeseen" in selection.fallback_reason) == (fault in ("converter", "engine"))


def test_an_intel_mac_tries_nothing_but_the_cpu(mac, start):
    mac(machine="x86_64")
    assert (len(start("auto").trace), start("gpu").trace[0].reason) == (1, "unsupported_capability")


def test_four_processes_compile_each_package_once(mac, root, tmp_path):
    mac(compile_seconds=1)
    gates = {"cache_race_faults": {"max": 0}, "added_mib": {"max": 32}}
    effort = dict.fromkeys(["processes", "warm_ups", "runs", "growth_pages", "cold_starts", "dense_rows"], 2)
    (tmp_path / "gates.yaml").write_text(json.dumps({"id": "race", "effort": effort, "gates": gates}))
    options = ["--thresholds", tmp_path / "gates.yaml", "--out", tmp_path, "--repository", root]
    assert "every gate passed" in ocrserve("qualify", "--device=coreml", *options).stdout
    # Once for the command's own start, and once for the race.
    assert Counter(name for (name,) in calls("compile")) == dict.fromkeys(
        [routes.LINES, routes.PAGES, routes.ANY_SIZE], 2
    )


def test_another_system_compiles_again(mac, tmp_path):
    def failing(target):
        target.mkdir()
        raise InferenceError("no")

    with pytest.raises(InferenceError):
        compiled("abc", this_mac(), failing)
    hits = [compiled("abc", this_mac(), os.mkdir)[1] for _ in range(2)]
    mac(build="25A354")
    assert [*hits, compiled("abc", this_mac(), os.mkdir)[1]] == [False, True, False]
    assert not list(tmp_path.glob("cache/coreml-compiled/.*"))
