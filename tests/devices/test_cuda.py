"""The CUDA engine's own code, on onnxruntime's CPU provider."""

import io
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from functools import partial
from threading import current_thread

import numpy as np
import onnx
import onnxruntime
import psutil
import pytest

from ocrserve.dataplane.scheduler import Scheduler
from ocrserve.devices.samples import canary, statement
from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import boxes_of
from ocrserve.engines.base import Facts, require_finite
from ocrserve.engines.cuda import sessions
from ocrserve.engines.cuda.engine import CudaEngine
from ocrserve.engines.cuda.half import FULL, HALF, MAX_HALF, in_half_precision
from ocrserve.engines.reference import ReferenceEngine
from ocrserve.errors import InferenceError, NotANumberError, OcrServeError
from ocrserve.graphs.graph import parse_graph, reopen_graph
from ocrserve.limits import Limits
from ocrserve.networks.editing import HALVES, edited_detector, stock_recogniser
from ocrserve.ocr.recognise import buckets
from ocrserve.repository.loading.loader import Loader
from tests.release.surface import STORED
from tests.support.commands import eventually, ocrserve
from tests.support.editing import edit
from tests.support.pictures import encoded, line, page, pdf
from tests.support.pretend_cards import on_the_cpu
from tests.support.tiny import TEXT

FACTS = Facts("onnxruntime", "f16", "CPU", False)


@pytest.fixture(scope="module")
def half(weights):
    return {
        "det": in_half_precision(edited_detector(parse_graph(weights.det.read_bytes()), HALVES, HALVES)),
        "rec": in_half_precision(stock_recogniser(parse_graph(weights.rec.read_bytes()))),
    }


@pytest.fixture(scope="module")
def loaded(slim):
    engine = CudaEngine(on_the_cpu(), FACTS, threads=2)
    with closing(Scheduler(engine, Limits())) as scheduler:
        yield scheduler, Loader(slim, engine, None).snapshot(["sys"])


def read(loaded, content):
    scheduler, snapshot = loaded
    return scheduler.read(snapshot.model("sys"), io.BytesIO(content), "scan", ReadOptions())


def feeders():
    found = []
    for child in psutil.Process().children():
        # It may just have been killed.
        with suppress(psutil.NoSuchProcess):
            found += [child] * ("ocrserve.dataplane.feeder" in child.cmdline())
    return found


def resident_shared_pixels(*processes):
    """Return how many bytes of each shared page a process has touched."""
    maps = (found for process in processes for found in process.memory_maps(grouped=False))
    return [found.rss for found in maps if "ocrserve-array" in found.path]


def kill_feeders():
    for feeder in feeders():
        with suppress(psutil.NoSuchProcess):
            feeder.kill()


def test_convolutions_are_in_fp16_and_squares_in_fp32(half):
    graph = onnx.shape_inference.infer_shapes(half["rec"], strict_mode=True).graph
    types = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}
    found = {
        (node.op_type, types[node.output[0]])
        for node in graph.node
        if node.op_type in ("Conv", "MatMul", "Pow", "Sqrt")
    }
    assert found == {("Conv", 10), ("MatMul", 10), ("Pow", 1), ("Sqrt", 1)}
    assert [value.type.tensor_type.elem_type for value in (*graph.input, *graph.output)] == [2, 6, 1, 1]


@pytest.mark.parametrize("kind", ["det", "rec"])
def test_no_value_in_fp16_comes_near_an_overflow(half, kind):
    """The CPU provider computes much of an FP16 graph in FP32, and so would hide one."""
    graph = reopen_graph(half[kind])
    graph.outputs = [node.output[0] for node in graph.nodes]
    image = statement(0)[:320, :480] if kind == "det" else np.asarray(line("Total 1,284.50 due on the 31st"))
    for pixels in (image, 255 - image):
        values = onnxruntime.InferenceSession(graph.serialise()).run(None, {"pixels": pixels[None]})
        assert (
            max(np.abs(value.astype(np.float32)).max() for value in values if value.dtype == np.float16) < MAX_HALF / 4
        )


def test_a_fixed_shape_leaves_no_node_for_the_cpu(half, tmp_path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "folded.onnx")
    for name, length in zip(sessions.DIMENSIONS, (4, 48, 320), strict=True):
        options.add_free_dimension_override_by_name(name, length)
    onnxruntime.InferenceSession(half["rec"], options)
    operators = [
        {node.op_type for node in model.graph.node}
        for model in (onnx.load_from_string(half["rec"]), onnx.load(tmp_path / "folded.onnx"))
    ]
    assert ["Shape" in found for found in operators] == [True, False]


def test_a_line_reads_the_same_in_a_full_a_partial_and_a_split_batch(loaded):
    (network,) = loaded[1].model("sys").parts[1].networks
    batch = buckets.batch([np.asarray(line(f"No {number}")) for number in range(20, 26)], 320)
    together = network.run(batch)
    assert len({row.tobytes() for row in together[0]}) == 6
    for output, alone in zip(together, network.run(batch[2:3]), strict=True):
        np.testing.assert_allclose(output[2], alone[0], atol=1e-3)


def test_pages_of_several_requests_share_batches_through_processes(loaded, slim, tmp_path):
    root = shutil.copytree(slim, tmp_path / "models")
    # Long enough for another page to arrive on a busy host.
    edit(root / "rec/config.yaml", dynamic_batching={"max_queue_delay_microseconds": 2_000_000})
    loaded = loaded[0], Loader(root, loaded[0].engine, None).snapshot(["sys"])
    wanted = [[f"Sheet {number}", f"Total {number}.50"] for number in range(20, 26)]
    files = [encoded(page(*lines, size=(320, 160))) for lines in wanted]
    with ThreadPoolExecutor(len(files)) as pool:
        documents = list(pool.map(lambda content: read(loaded, content), files))
    assert [document.pages[0].text.splitlines() for document in documents] == wanted
    assert 1 < len(feeders()) <= loaded[0].open_pages
    assert max(size for _, size in loaded[1].attempts["rec", 1].outcome.batches) == 4
    alone = read(loaded, files[0]).pages[0]
    np.testing.assert_array_equal(alone.lines[1].box, documents[0].pages[0].lines[1].box)


def test_the_map_leaves_the_card_in_fp16_and_gives_the_same_boxes(loaded, weights):
    detector_graph = edited_detector(parse_graph(weights.det.read_bytes()), HALVES, HALVES)
    image, detector = (
        np.asarray(page("Sheet 20", "Total 20.50", size=(320, 160))),
        loaded[1].model("sys").pipeline.detector,
    )
    assert detector.network.run(image[None])[0].dtype == np.float16
    wide, narrow = (
        replace(detector, network=ReferenceEngine(1).load(in_half_precision(detector_graph, outputs), [])).detect(image)
        for outputs in (FULL, HALF)
    )
    assert len(narrow) == 2
    np.testing.assert_array_equal(boxes_of(narrow), boxes_of(wide))
    assert [found.score for found in narrow] == pytest.approx([found.score for found in wide], abs=1e-3)


@pytest.mark.parametrize("value", [np.nan, -np.nan, np.inf, -np.inf])
def test_an_overflow_shows_in_a_map_in_fp16(value):
    probability = np.ones((1, 320, 320), np.float16)
    require_finite([probability, -probability])
    probability[0, 7, 9] = value
    with pytest.raises(NotANumberError):
        require_finite([probability])


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere pixels travel in the socket")
@pytest.mark.parametrize("kind", ["grey", "colour", "PDF"])
def test_a_page_goes_from_its_decoder_to_a_feeder_without_a_copy_in_the_parent(loaded, kind):
    scheduler, snapshot = loaded
    picture = page("Total 20.50", size=(320, 160)).convert("L" if kind == "grey" else "RGB")
    file, held = io.BytesIO(pdf(picture) if kind == "PDF" else encoded(picture)), []

    def watched(decode):
        held.append(decode())
        return held[-1]

    # With a second file open, the page is not alone.
    with (
        scheduler.open(file, ReadOptions(), Limits()) as (source,),
        scheduler.open(io.BytesIO(encoded(picture)), ReadOptions(), Limits()),
    ):
        source = replace(
            source,
            **{key: partial(watched, getattr(source, key)) for key in ("decode", "examine") if getattr(source, key)},
        )
        assert scheduler.read_pages(snapshot.model("sys"), [source]).pages[0].text == "Total 20.50"
    assert resident_shared_pixels(psutil.Process()) == [0]
    held.clear()
    eventually(lambda: not resident_shared_pixels(psutil.Process(), *psutil.Process().children()))


def test_a_failure_reaches_its_caller_and_a_dead_process_is_replaced(loaded, monkeypatch):
    two_pages = pdf(page("One", size=(320, 160)), page("Two", size=(320, 160)).rotate(180))

    def failing(*_):
        raise RuntimeError("CUDA failure 719")

    with monkeypatch.context() as patch, pytest.raises(InferenceError, match="CUDA failure 719"):
        patch.setattr(sessions.BoundSession, "run", failing)
        read(loaded, two_pages)

    run = sessions.BoundSession.run
    with monkeypatch.context() as patch, pytest.raises(OcrServeError, match="exit status -9"):
        patch.setattr(sessions.BoundSession, "run", lambda *given: (kill_feeders(), run(*given))[1])
        read(loaded, two_pages)
    assert [read_page.text for read_page in read(loaded, two_pages).pages] == ["One", "Two"]


def test_sessions_keep_to_their_budget_and_go_with_their_network(weights):
    opened = []
    memory = iter(range(0, 1 << 40, 100 << 20))
    engine = CudaEngine(replace(on_the_cpu(300 << 20), used_bytes=lambda: opened.append(1) or next(memory)), FACTS, 1)
    network = engine.load(edited_detector(parse_graph(weights.det.read_bytes()), HALVES, HALVES), [])
    for rows in (32, 64, 96, 32, 128, 32):
        assert network.run(canary()[None, :rows, :64])[0].shape == (1, rows, 64)
    assert (len(opened) // 2, engine.facts.more["memory_mib"]) == (4, 300)
    del network
    assert engine.facts.more["sessions"] == 0


@pytest.fixture
def cramped(tiny_weights):
    """A budget of three sessions, a recogniser with two of them, and a detector."""
    memory = iter(range(0, 1 << 50, 500 << 20))
    engine = CudaEngine(replace(on_the_cpu(1500 << 20), used_bytes=lambda: next(memory)), FACTS, 1)
    recogniser = engine.load(stock_recogniser(parse_graph(tiny_weights.rec.read_bytes())), [(48, 320)])
    for warm_up in recogniser.warm_ups():
        warm_up()
    detector = engine.load(edited_detector(parse_graph(tiny_weights.det.read_bytes()), HALVES, HALVES), [])
    with closing(engine):
        yield engine, recogniser, detector


def test_odd_sizes_close_no_bucket_and_each_session_has_one_thread(cramped, monkeypatch):
    _, recogniser, detector = cramped
    threads, run = [], sessions.BoundSession.run
    monkeypatch.setattr(sessions.BoundSession, "run", lambda *given: (threads.append(current_thread()), run(*given))[1])
    for rows in (32, 64, 96, 128, 160):
        for lines in (1, 3):
            with ThreadPoolExecutor(1) as caller:
                caller.submit(recogniser.run, np.zeros((lines, 48, 320, 3), np.uint8)).result()
        detector.run(np.zeros((1, rows, 64, 3), np.uint8))
    assert [len(set(threads[place::3])) for place in range(3)] == [1, 1, 5]
    assert threads[0] is not threads[1]


@pytest.mark.parametrize(
    ("message", "failures", "left"), [("out of memory", 1, 1), ("out of memory", 2, 0), ("719", 1, 2)]
)
def test_only_a_lack_of_memory_is_tried_again_without_the_idle_sessions(cramped, monkeypatch, message, failures, left):
    engine, _, detector = cramped
    faults, run = [RuntimeError(f"CUDA failure: {message}")] * failures, sessions.BoundSession.run

    def failing(*given):
        if faults:
            raise faults.pop()
        return run(*given)

    monkeypatch.setattr(sessions.BoundSession, "run", failing)
    with nullcontext() if left == 1 else pytest.raises(InferenceError, match=message):
        detector.run(np.zeros((1, 64, 64, 3), np.uint8))
    assert engine.facts.more["sessions"] == left


@pytest.mark.parametrize(("released", "count"), [(False, 8), (True, 20)], ids=["new", "released"])
def test_every_released_bucket_answers_whatever_widths_the_card_has(tiny_weights, tmp_path, released, count):
    ocrserve("init", root := tmp_path / "models", "--det", tiny_weights.det, "--rec", tiny_weights.rec)
    folders = list((STORED / "models").glob("rec_*"))
    for folder in folders if released else ():
        shutil.copytree(folder, root / folder.name, dirs_exist_ok=True)
    with closing(CudaEngine(on_the_cpu(), FACTS, threads=1)) as engine:
        snapshot = Loader(root, engine, None).snapshot([folder.name for folder in folders])
        for bucket in (snapshot.model(folder.name) for folder in folders):
            crop = np.asarray(line("Any").resize((bucket.folder.width, 48)))
            assert (len(bucket.networks[0].shapes), bucket.pipeline.read(crop).lines[0].text) == (count, TEXT)
