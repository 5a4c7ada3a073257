"""Full queues, long requests, leaving clients and stopping, on both front ends.

The test of SIGTERM stops the server `small`, so it is the last to use it.
"""

import gzip
import json
import os
import signal
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest
from tritonclient.grpc import InferInput
from tritonclient.utils import InferenceServerException

from tests.support.clients import Client, texts
from tests.support.commands import Server, eventually
from tests.support.pictures import SAMPLE, SAMPLE_LINES, endless_pdf, long_pdf
from tests.support.tiny import TEXT

PNG = SAMPLE.read_bytes()
RAW = {"Inference-Header-Content-Length": "0"}
MIB = 1 << 20
LINES = [TEXT] * len(SAMPLE_LINES)
PAGES = 2000


@pytest.fixture(scope="module")
def book():
    return long_pdf(PAGES)


@pytest.fixture(scope="module")
def small(tiny, frontend):
    limits = "--max-upload-mib=4", "--max-queue=3", "--max-queue-mib=3", "--max-decode-seconds=3"
    with Server(tiny, *limits, frontend=frontend) as running:
        yield running


@contextmanager
def uploading(server, content, sent=1):
    """Yield a connection whose request to the app port holds a place, and has sent only its first bytes."""
    request = httpx.Request("POST", f"{server.app}/sys", files={"file": content})
    waiting = server.metric("nv_inference_pending_request_count")
    with closing(HTTPConnection(request.url.netloc.decode(), timeout=60)) as connection:
        connection.request("POST", "/sys", request.read()[:sent], dict(request.headers))
        eventually(lambda: server.metric("nv_inference_pending_request_count") > waiting)

        def finish():
            connection.send(request.content[sent:])
            return [text for text, _ in json.load(connection.getresponse())["texts"]]

        yield finish


def test_a_full_queue_refuses_a_request_and_harms_no_other(small):
    with uploading(small, PNG) as first, uploading(small, PNG) as second, uploading(small, PNG) as third:
        for transport in ("http", "grpc"):
            with closing(Client(small, transport)) as client:
                with pytest.raises(InferenceServerException, match="--max-queue") as raised:
                    client.send("sys", PNG)
                assert raised.value.status() == client.status["unavailable"]
                assert client.triton.is_server_ready()
        refused = httpx.post(f"{small.app}/sys", files={"file": PNG})
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert [first(), second(), third()] == [LINES] * 3
    assert small.metric("nv_inference_request_failure", model="sys", reason="REJECTED") >= 3


def test_the_queue_is_bounded_in_bytes_too(small):
    padded = PNG + bytes(2 * MIB)
    with uploading(small, padded, sent=2 * MIB) as finish:
        eventually(lambda: "--max-queue-mib" in httpx.post(f"{small.app}/sys", files={"file": padded}).text)
        assert finish() == LINES


@pytest.mark.parametrize("transport", ["http", "grpc"])
def test_a_large_upload_is_refused(small, transport):
    with closing(Client(small, transport)) as client:
        with pytest.raises(InferenceServerException, match="--max-upload-mib") as raised:
            client.send("sys", PNG + bytes(4 * MIB))
        assert raised.value.status() == client.status["too large" if small.frontend == "lite" else "invalid"]
        assert texts(client.send("sys", PNG)) == LINES


def test_a_file_that_hangs_its_decoder_is_refused(small):
    with closing(Client(small, "grpc")) as client:
        with pytest.raises(InferenceServerException, match=r"image: .*--max-decode-seconds") as raised:
            client.send("sys", endless_pdf(3))
        assert raised.value.status() == client.status["invalid"]
        assert texts(client.send("sys", PNG)) == LINES


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("identity", [bytes(MIB)] * 5),
        ("gzip", [gzip.compress(bytes(50 * MIB))]),
        ("deflate", [zlib.compress(bytes(50 * MIB))]),
    ],
    ids=["chunked", "gzip", "deflate"],
)
def test_the_limit_holds_for_a_body_of_unknown_length(small, encoding, body):
    reply = httpx.post(f"{small.app}/sys", content=iter(body), headers={"Content-Encoding": encoding})
    assert (reply.status_code, "--max-upload-mib" in reply.json()["error"]) == (413, True)


@contextmanager
def stopped_early(server, reason):
    """Check that the block's one long request fails, with most of its pages unread."""
    failures, pages = (
        server.metric("nv_inference_request_failure", reason=reason),
        server.metric("ocrserve_pages_total"),
    )
    yield
    eventually(lambda: server.metric("nv_inference_request_failure", reason=reason) == failures + 1)
    assert server.metric("ocrserve_pages_total") - pages < 0.8 * PAGES


def test_a_small_request_overtakes_a_long_pdf_whose_client_then_leaves(small, book):
    request = httpx.Request("POST", f"{small.app}/read", files={"file": book})
    with stopped_early(small, "CANCELED"), closing(HTTPConnection(request.url.netloc.decode())) as connection:
        connection.request("POST", "/read", request.read(), dict(request.headers))
        with closing(Client(small, "grpc")) as client:
            assert [texts(client.send("sys", PNG)) for _ in range(2)] == [LINES] * 2


def test_a_grpc_deadline_stops_the_work(small, book):
    with stopped_early(small, "CANCELED"), closing(Client(small, "grpc")) as client:
        with pytest.raises(InferenceServerException, match="DEADLINE_EXCEEDED"):
            client.send("sys", book, client_timeout=1)


def test_triton_lets_in_many_requests_without_a_thread_for_each_and_cancels_them(triton_server):
    image = InferInput("image", [1], "BYTES").set_data_from_numpy(np.array([long_pdf(200)], object))
    with closing(Client(triton_server, "grpc")) as client:
        calls = [client.triton.async_infer("sys", [image], lambda result, error: None) for _ in range(40)]
        try:
            eventually(lambda: triton_server.metric("ocrserve_requests_in_flight") == 40)
            assert forwarder_of(triton_server, "sys").num_threads() < 10
        finally:
            for call in calls:
                call.cancel()
        eventually(lambda: triton_server.metric("ocrserve_requests_in_flight") == 0)


def forwarder_of(server, name):
    children = psutil.Process(server.process.pid).children(recursive=True)
    return next(child for child in children if any(part.endswith(f"/{name}/1/model.py") for part in child.cmdline()))


def test_the_timeout_parameter_stops_the_work(small, book):
    with stopped_early(small, "REJECTED"), closing(Client(small, "http")) as client:
        with pytest.raises(InferenceServerException, match="ran out of time"):
            client.send("sys", book, timeout=300_000)


def decoders_of(server):
    found = []
    for child in psutil.Process(server.process.pid).children():
        with suppress(psutil.NoSuchProcess):
            found += [child] if "ocrserve.inputs.worker" in child.cmdline() else []
    return found


@contextmanager
def decoders_paused(server):
    """Each of the server's idle decoders holds up the next request that comes, at no cost."""
    paused = eventually(lambda: decoders_of(server))
    for decoder in paused:
        decoder.suspend()
    try:
        yield
    finally:
        for decoder in paused:
            with suppress(psutil.NoSuchProcess):
                decoder.resume()


def test_sigterm_finishes_what_is_in_flight_and_takes_no_more(small):
    def read(transport):
        with closing(Client(small, transport)) as client:
            return texts(client.send("sys", long_pdf(3)))

    eventually(lambda: not small.metric("ocrserve_requests_in_flight"))
    with ThreadPoolExecutor() as pool:
        # A second decoder starts when the first is taken.
        with decoders_paused(small):
            answers = pool.map(read, ("http", "grpc"))
            eventually(lambda: len(decoders_of(small)) > 1)
        list(answers)
        eventually(lambda: not small.metric("ocrserve_requests_in_flight"))
        children = psutil.Process(small.process.pid).children(recursive=True)
        with uploading(small, PNG) as finish:
            with decoders_paused(small):
                waiting = small.metric("ocrserve_requests_in_flight")
                answers = pool.map(read, ("http", "grpc"))
                eventually(lambda: small.metric("ocrserve_requests_in_flight") == waiting + 2)
                # To the whole group, as a terminal sends Ctrl-C.
                os.killpg(small.process.pid, signal.SIGTERM)
                eventually(lambda: httpx.get(f"{small.app}/v2/health/ready").status_code == 503)
                assert "stopping" in httpx.post(f"{small.url}/v2/models/sys/infer", content=PNG, headers=RAW).text
            assert list(answers) == [[TEXT] * 3] * 2
            assert finish() == LINES
    assert small.process.wait(60) == 0
    eventually(lambda: all_ended(children))


@pytest.mark.parametrize("victim", ["serve", "bin/tritonserver", "/sys/1/model.py", "triton/guardian.py"])
def test_a_killed_process_of_the_triton_front_end_leaves_no_client_process_or_file(
    tiny, victim, book, tmp_path, monkeypatch
):
    def read(transport):
        with closing(Client(server, transport)) as client:
            # Minutes of work, which must not hold up the exit.
            client.send("sys", book, parameters={"dpi": 1200})

    # Longer than a socket's address can be.
    (scratch := tmp_path / ("long" * 30)).mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    with ThreadPoolExecutor() as pool, Server(tiny, frontend="triton") as server:
        (folder,) = scratch.glob("ocrserve-*")
        assert (folder.stat().st_mode & 0o777, bool(shared_memory_of(folder))) == (0o700, True)
        with decoders_paused(server):
            answers = [pool.submit(read, transport) for transport in ("http", "grpc")]
            eventually(lambda: server.metric("ocrserve_requests_in_flight") == 2)
            family = [parent := psutil.Process(server.process.pid), *parent.children(recursive=True)]
            next(member for member in family if any(part.endswith(victim) for part in member.cmdline())).kill()
            server.exit_status = -signal.SIGKILL if victim == "serve" else 1
            for answer in answers:
                assert isinstance(answer.exception(30), InferenceServerException | HTTPException | ConnectionError)
        assert server.process.wait(60) == server.exit_status
        assert victim == "serve" or "has died" in server.log
    eventually(lambda: all_ended(family))
    assert not folder.exists() and not shared_memory_of(folder)


def shared_memory_of(folder):
    return list(Path("/dev/shm").glob(f"{folder.name}*"))


def all_ended(processes):
    return all(not process.is_running() or process.status() == psutil.STATUS_ZOMBIE for process in processes)
