"""Each function runs in a process of its own, with the real CUDA provider over the stand-ins."""

import ctypes
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import onnx.parser
import pytest

from ocrserve.engines.cuda.sessions import Runner
from ocrserve.engines.starting import start_engine
from ocrserve.errors import InferenceError, ModelComputeUnsupportedError, NotANumberError, RuntimeMissingError
from ocrserve.graphs.graph import parse_graph
from ocrserve.networks.editing import HALVES, edited_detector, stock_recogniser
from tools import weights

HEAD = '<ir_version: 8, opset_import: ["": 13]> g (uint8[batch,height,width,3] pixels) => '
# Copies are all that the stand-ins compute.
ECHO = onnx.parser.parse_model(HEAD + "(uint8[batch,n] rows) {rows = Flatten(pixels)}")
NO_KERNEL_IMAGE, LAUNCH_FAILED = 209, 719


class Card:
    """The variables of stand_ins.c."""

    def __getattr__(self, name):
        return ctypes.c_long.in_dll(ctypes.CDLL("libcuda.so.1"), name).value

    def __setattr__(self, name, value):
        ctypes.c_long.in_dll(ctypes.CDLL("libcuda.so.1"), name).value = value


card = Card()


def networks(engine, files=None, widths=(320,)):
    files = files or weights.official()
    detector = edited_detector(parse_graph(files.det.read_bytes()), HALVES, HALVES)
    recogniser = stock_recogniser(parse_graph(files.rec.read_bytes()))
    return engine.load(detector, []), engine.load(recogniser, [(48, width) for width in widths])


def blank(*size):
    return np.zeros((*size, 3), np.uint8)


def every_node_is_on_the_card_and_a_batch_is_one_launch():
    engine = start_engine("cuda")
    for files in (weights.official(), weights.other_export()):
        for network, batch in zip(networks(engine, files), (blank(1, 960, 704), blank(5, 48, 320)), strict=True):
            network.run(batch)
            before = card.kernels, card.replays + 1, card.copies_with_gil, card.uploaded_bytes + batch.nbytes
            network.run(batch)
            assert (card.kernels, card.replays, card.copies_with_gil, card.uploaded_bytes) == before
    assert (card.captures, card.capture_faults, card.early_reads) == (4, 0, 0)


def a_node_for_the_cpu_is_refused():
    model = onnx.parser.parse_model(
        HEAD + "(float[n] values) {x = Cast<to=1>(pixels) values = Unique(x)}"
    ).SerializeToString()
    with pytest.raises(InferenceError, match=r"fallback to CPU EP|not been partitioned"):
        start_engine("cuda").load(model, []).run(blank(1, 32, 32))


def memory_is_the_same_for_any_number_of_callers_and_goes_with_its_network():
    engine, batch = start_engine("cuda"), blank(32, 48, 320)
    network = networks(engine)[1]
    network.run(batch)
    first = card.device_bytes, card.pinned_bytes, card.streams, card.handles
    callers = [ThreadPoolExecutor(1) for _ in range(32)]
    for caller in callers:
        caller.submit(network.run, batch).result()
    assert (card.device_bytes, card.pinned_bytes, card.streams, card.handles) == first
    (runner,) = (thread for thread in threading.enumerate() if isinstance(thread, Runner))
    del network
    runner.join(60)
    assert (card.device_bytes < first[0] / 20, card.pinned_bytes, card.streams, card.handles) == (True, 0, 0, 0)


def every_caller_gets_its_own_rows_while_sessions_open_and_close():
    card.capacity = 1 << 30
    engine = start_engine("cuda")
    echo, detector = engine.load(ECHO.SerializeToString(), [(48, 320), (48, 640)]), networks(engine)[0]

    def call(number):
        batch = np.random.default_rng(number).integers(0, 256, (1 + number % 7, 48, 320 << number % 2, 3), np.uint8)
        if number % 20 == 0:
            # No kernel writes its map, which may so hold the random pixels of a closed session.
            with suppress(NotANumberError):
                detector.run(blank(1, 640 + 32 * (number // 20), 704))
        return np.array_equal(echo.run(batch)[0].reshape(batch.shape), batch)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(call, range(400)))
    assert (card.capture_faults, card.early_reads, card.captures > engine.facts.more["sessions"]) == (0, 0, True)


def a_full_card_costs_the_idle_sessions_before_it_costs_a_request():
    engine = start_engine("cuda")
    detector, recogniser = networks(engine)
    recogniser.run(blank(32, 48, 320))
    card.capacity = card.device_bytes + (20 << 20)
    detector.run(blank(1, 960, 704))
    assert (card.refusals > 0, engine.facts.more["sessions"]) == (True, 1)
    card.capacity = 50 << 20
    with pytest.raises(InferenceError, match=r"memory"):
        recogniser.run(blank(32, 48, 320))
    card.capacity = 1 << 30
    assert recogniser.run(blank(32, 48, 320))[0].shape == (32, 40)


def without_graphs_each_kernel_is_launched_and_a_fault_fails_one_call():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OCRSERVE_CUDA_GRAPHS", "0")
        detector = networks(start_engine("cuda"))[0]
    detector.run(blank(1, 64, 64))
    card.kernel_error = LAUNCH_FAILED
    with pytest.raises(InferenceError, match="CUDA error"):
        detector.run(blank(1, 64, 64))
    card.kernel_error = 0
    assert (detector.run(blank(1, 64, 64))[0].shape, card.captures, card.early_reads) == ((1, 64, 64), 0, 0)


def a_card_without_code_gets_the_release_with_ptx():
    card.capability, card.kernel_error = 100, NO_KERNEL_IMAGE
    with pytest.raises(ModelComputeUnsupportedError, match=r"no code for Stand-in.*<1\.27"):
        start_engine("cuda")


def without_cudnn_it_does_not_start():
    with pytest.raises(RuntimeMissingError, match=r"cuDNN.*pip.* install"):
        start_engine("cuda")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
