import hashlib

import numpy as np
import onnxruntime
import pytest

from ocrserve.devices.samples import statement
from ocrserve.errors import ModelError
from ocrserve.graphs import int8, pruning, recogniser_head
from ocrserve.graphs.graph import parse_graph
from ocrserve.networks import editing
from ocrserve.networks.tuning import DetectorProfile, Tuning, choose_tuning
from tests.support import pictures

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@pytest.fixture(params=["weights", "other_export"])
def export(request):
    return request.getfixturevalue(request.param)


def tinted(image):
    """Unequal channels show a mix-up of RGB and BGR."""
    return (np.asarray(image) * [1, 0.8, 0.5]).astype(np.uint8)[None]


def unedited(path, pixels, mean, std):
    normalised = ((pixels[..., ::-1] / 255 - mean) / std).transpose(0, 3, 1, 2).astype(np.float32)
    return onnxruntime.InferenceSession(path).run(None, {"x": normalised})[0]


@pytest.mark.parametrize("tuned", [False, True])
def test_the_edited_detector_gives_the_original_map(export, reference, tuned, monkeypatch):
    monkeypatch.setattr(reference, "tuned", tuned)
    pixels = tinted(pictures.page("Total 12.50", size=(320, 96)))
    graph = parse_graph(export.det.read_bytes())
    (edited,) = reference.load(*editing.prepare_detector(reference, graph, MEAN, STD, {})).run(pixels)
    assert (b"DepthToSpace" in graph.serialise()) == tuned
    assert edited.max() > 0.9
    np.testing.assert_allclose(edited, unedited(export.det, pixels, MEAN, STD)[:, 0], atol=1e-3)


def test_pruning_narrows_the_detector(export):
    def weight_count():
        return sum(graph.constants[node.input[1]].size for node in graph.weighted("Conv"))

    graph = parse_graph(export.det.read_bytes())
    before = weight_count()
    pruning.drop_unused_channels(graph)
    assert weight_count() < 0.95 * before


def test_the_edited_recogniser_gives_the_original_best_classes(export, reference):
    pixels = tinted(pictures.line("Total due 12.50").resize((320, 48)))
    (edited,) = editing.prepare_recogniser(parse_graph(export.rec.read_bytes()), Tuning(), (), [320])
    classes, probabilities, spaces = reference.load(*edited).run(pixels)
    original = unedited(export.rec, pixels, 0.5, 0.5)
    np.testing.assert_array_equal(classes, original.argmax(axis=2))
    np.testing.assert_allclose(probabilities, original.max(axis=2), atol=1e-3)
    np.testing.assert_allclose(spaces, original[..., -1], atol=1e-3)


def test_tuning_follows_the_weights_into_either_export(export, cpu):
    graph = parse_graph(export.rec.read_bytes())
    tuning, note = choose_tuning(cpu, graph, {})
    assert note.startswith("PP-OCRv6 small")
    recogniser_head.give_best_class(graph)
    int8.quantise(graph, tuning.calibration)
    assert sum(node.op_type == "QuantizeLinear" for node in graph.nodes) == (31 if cpu.gains_from_int8 else 0)


@pytest.mark.parametrize(
    ("choice", "distilled"), [({}, True), ({"line_height": 32}, False), ({"draft_height": 32}, False)]
)
def test_the_distilled_copy_reads_only_at_the_sizes_that_it_was_taught(weights, cpu, choice, distilled):
    tuning, _ = choose_tuning(cpu, parse_graph(weights.rec.read_bytes()), choice)
    assert bool(tuning.pupil) == distilled


def test_every_calibrated_layer_of_the_detector_is_found_in_either_export(export, cpu, monkeypatch):
    monkeypatch.setattr(cpu, "gains_from_int8", True)
    graph = parse_graph(export.det.read_bytes())
    calibration = DetectorProfile.of(cpu, graph).calibration()
    editing.prepare_detector(cpu, graph, MEAN, STD, calibration)
    assert sum(node.op_type == "QuantizeLinear" for node in graph.needed_nodes()) == len(calibration) > 0


def test_the_int8_detector_marks_nearly_the_same_pixels(export, cpu, monkeypatch):
    monkeypatch.setattr(cpu, "gains_from_int8", True)
    pixels, graph = statement(0)[None, 64:384, 64:704], parse_graph(export.det.read_bytes())
    calibration = DetectorProfile.of(cpu, graph).calibration()
    (edited,) = cpu.load(*editing.prepare_detector(cpu, graph, editing.HALVES, editing.HALVES, calibration)).run(pixels)
    marked = unedited(export.det, pixels, 0.5, 0.5)[:, 0] > 0.3
    assert np.count_nonzero((edited > 0.3) != marked) < 0.08 * np.count_nonzero(marked)


def test_every_quantiser_of_the_detector_is_fused_with_a_layer(weights, cpu):
    if not cpu.gains_from_int8:
        pytest.skip("INT8 is for x86-64")
    graph = parse_graph(weights.det.read_bytes())
    calibration = DetectorProfile.of(cpu, graph).calibration()
    edited = editing.prepare_detector(cpu, graph, MEAN, STD, calibration)
    compiled, _ = cpu._compile(edited.model, hashlib.sha256(edited.model).hexdigest(), (64, 64), 1, 1)
    kinds = {node.get_rt_info()["layerType"].astype(str) for node in compiled.get_runtime_model().get_ops()}
    assert "Convolution" in kinds
    assert "FakeQuantize" not in kinds


def test_int8_layers_cannot_overflow_sixteen_bits(weights, cpu, monkeypatch):
    monkeypatch.setattr(cpu, "gains_from_int8", True)
    graph = parse_graph(weights.rec.read_bytes())
    int8.quantise(graph, choose_tuning(cpu, graph, {})[0].calibration)
    layers = [layer.astype(int) for layer in graph.constants.values() if layer.dtype == np.int8]
    assert 127 <= max(np.abs(layer[:, ::2] + layer[:, 1::2]).max() for layer in layers) <= 32767 // 255


def test_retrained_weights_get_no_borrowed_tuning(weights, cpu):
    graph = parse_graph(weights.rec.read_bytes())
    first = graph.weighted("Conv")[0].input[1]
    graph.constants[first] = graph.constants[first] * np.float32(1.01)
    assert choose_tuning(cpu, graph, {})[0] == Tuning()
    with pytest.raises(ModelError, match="no INT8 calibration"):
        choose_tuning(cpu, graph, {"int8": True})


def test_off_and_the_reference_use_the_stock_arithmetic(weights, cpu, reference):
    graph = parse_graph(weights.rec.read_bytes())
    assert choose_tuning(cpu, graph, None)[0] == choose_tuning(reference, graph, {})[0] == Tuning()
