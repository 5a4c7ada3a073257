"""Clients that idle, trickle or do not read, and the gRPC port's own transport.

The test of SIGTERM stops the server, so it is the last.
"""

import base64
import json
import os
import socket
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import grpc
import httpx
import numpy as np
import pytest
from h2 import events
from h2.connection import H2Connection
from PIL import Image
from tritonclient.grpc import service_pb2, service_pb2_grpc

from tests.support.clients import Client, texts
from tests.support.commands import Server, eventually
from tests.support.pictures import SAMPLE, SAMPLE_LINES, encoded
from tests.support.tiny import TEXT

PNG, MIB = SAMPLE.read_bytes(), 1 << 20
LINES = [TEXT] * len(SAMPLE_LINES)
INFER = "/inference.GRPCInferenceService/ModelInfer"
# The real server, with few descriptors, and seconds of patience in place of minutes.
IMPATIENT = """
import resource
from ocrserve.cli import main
from ocrserve.frontends.http import pace
resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
pace.FIRST_SECONDS, pace.MOST_SECONDS, pace.STOPPING_SECONDS = 3, 4, 1
main()
"""


@pytest.fixture(scope="module")
def server(tiny):
    limits = "--max-upload-mib=12", "--max-queue-mib=8", "--max-upload-seconds=5"
    with Server(tiny, *limits, program=[sys.executable, "-c", IMPATIENT]) as running:
        yield running


@pytest.fixture
def stub(server):
    with grpc.insecure_channel(server.grpc) as channel:
        yield service_pb2_grpc.GRPCInferenceServiceStub(channel)


def connect(address):
    host, port = address.removeprefix("http://").split(":")
    return socket.create_connection((host, int(port)), timeout=60)


def request(content, **more):
    image = {"name": "image", "datatype": "BYTES", "shape": [1], "contents": {"bytes_contents": [content]}}
    return service_pb2.ModelInferRequest(model_name="sys", inputs=[image], **more)


def head(path, length, *more):
    return "\r\n".join([f"POST {path} HTTP/1.1", "Host: x", f"Content-Length: {length}", *more, "\r\n"]).encode()


def trickle(connection, piece):
    """Send `piece()` ten times a second, and yield what comes back."""
    connection.settimeout(0.1)
    for _ in range(900):
        with suppress(TimeoutError):
            yield connection.recv(1 << 16)
        connection.sendall(piece())


def trickle_http(address, path, size, length=2 * MIB):
    with connect(address) as connection:
        connection.sendall(head(path, length))
        return next(data for data in trickle(connection, lambda: bytes(size)) if b"error" in data).decode()


def trickle_grpc(address, size):
    client = H2Connection()
    client.initiate_connection()
    client.send_headers(1, [(":method", "POST"), (":scheme", "http"), (":authority", "x"), (":path", INFER)])
    client.send_data(1, b"\0" + (2 * MIB).to_bytes(4) + bytes(2000))
    with connect(address) as connection:
        connection.sendall(client.data_to_send())
        for data in trickle(connection, lambda: client.send_data(1, bytes(size)) or client.data_to_send()):
            for event in client.receive_data(data):
                if isinstance(event, events.ResponseReceived):
                    return dict(event.headers)[b"grpc-message"].decode()
    return "no answer"


@contextmanager
def holding(server, size):
    """An upload that has only announced its size."""
    with connect(server.app) as connection:
        connection.sendall(head("/sys", size))
        eventually(lambda: server.metric("ocrserve_queue_bytes") == size)
        yield
    eventually(lambda: server.metric("ocrserve_queue_bytes") == 0)


@pytest.mark.parametrize(
    ("port", "sent"),
    [("app", b""), ("grpc", b""), ("http", b"GET /v2 HT"), ("http", head("/v2/repository/index", 9))],
    ids=["idle", "idle gRPC", "half a head", "no body"],
)
def test_more_connections_than_descriptors_stop_nothing(server, port, sent):
    with ExitStack() as stack:
        for _ in range(150):
            stack.enter_context(connect(getattr(server, port))).sendall(sent)
        assert httpx.get(f"{server.app}/v2/health/live").is_success
        for transport in ("http", "grpc"):
            with closing(Client(server, transport)) as client:
                assert texts(client.send("sys", PNG)) == LINES
    assert "idle ones are closed. Raise the limit on open files" in server.log


def test_an_upload_that_trickles_or_never_ends_loses_its_place(server):
    with ThreadPoolExecutor(5) as threads:
        slow = [
            threads.submit(trickle_http, server.app, "/sys", 1),
            threads.submit(trickle_http, server.http, "/v2/repository/index", 1, length=9999),
            threads.submit(trickle_grpc, server.grpc, 1),
        ]
        endless = [
            threads.submit(trickle_http, server.http, "/v2/models/sys/infer", 16_000),
            threads.submit(trickle_grpc, server.grpc, 16_000),
        ]
    assert all("fell below 16 KiB/s" in answer.result() for answer in slow)
    assert all("--max-upload-seconds" in answer.result() for answer in endless)
    assert server.metric("ocrserve_refusals_total", status="408") == 5
    assert server.metric("ocrserve_queue_bytes") == 0


def test_a_reply_takes_room_until_it_is_read_or_given_up(server):
    noise = np.random.default_rng(0).integers(0, 256, (2000, 2000, 3), np.uint8)
    file = base64.b64encode(encoded(Image.fromarray(noise), "JPEG")).decode()
    body = json.dumps({"fileType": 1, "file": file, "visualize": True}).encode()
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.connect(("127.0.0.1", httpx.URL(server.app).port))
        connection.sendall(head("/ocr", len(body)) + body)
        eventually(lambda: 'route="POST /ocr" status=408' in server.log)
        assert server.metric("ocrserve_queue_bytes") == 0


def test_what_has_no_room_is_refused_by_its_announced_size(server, stub):
    large = PNG.ljust(4 * MIB, b"\0")
    with holding(server, 6 * MIB):
        with connect(server.http) as connection:
            connection.sendall(head("/v2/models/sys/infer", len(large)))
            assert connection.recv(99).startswith(b"HTTP/1.1 503")
        # This client sends all before it reads, and asks for the connection to be closed.
        with pytest.raises(urllib.error.HTTPError, match="503"):
            urllib.request.urlopen(f"{server.app}/sys", large * 2)
        replies = list(stub.ModelStreamInfer(iter([request(large, id="x" * 200), request(PNG, id="b")])))
    found = [(reply.infer_response.id, "--max-queue-mib" in reply.error_message) for reply in replies]
    assert found == [("x" * 200, True), ("b", False)]


@pytest.mark.parametrize("compression", list(grpc.Compression))
def test_grpc_calls_share_a_connection_and_outgrow_its_windows(stub, compression):
    long_id = os.urandom(MIB // 2).hex()
    calls = [stub.ModelInfer.future(request(PNG, id=f"{n}{long_id}"), compression=compression) for n in range(4)]
    assert [call.result().id == f"{n}{long_id}" for n, call in enumerate(calls)] == [True] * 4


@pytest.mark.parametrize(
    ("path", "message", "code"),
    [
        (INFER, b"\xff", "INVALID_ARGUMENT"),
        (INFER, request(bytes(13 * MIB)).SerializeToString(), "RESOURCE_EXHAUSTED"),
        (INFER.replace("ModelInfer", "ServerLive"), bytes(MIB), "RESOURCE_EXHAUSTED"),
        (INFER.replace("ModelInfer", "TraceSetting"), b"", "UNIMPLEMENTED"),
        # The later of two names holds, as in any protobuf.
        (INFER, request(PNG).SerializeToString() + b"\x0a\x02\xc3\xa9", "NOT_FOUND"),
    ],
    ids=["no message", "too large", "large probe", "unknown call", "two names"],
)
def test_a_bad_grpc_call_harms_no_other_on_its_connection(server, path, message, code):
    with grpc.insecure_channel(server.grpc) as channel:
        good = service_pb2_grpc.GRPCInferenceServiceStub(channel).ModelInfer.future(request(PNG))
        assert channel.unary_unary(path).future(message).code().name == code
        assert good.result().model_name == "sys"


def test_no_slow_client_holds_up_sigterm(server):
    with ThreadPoolExecutor() as threads:
        answers = [
            threads.submit(trickle_http, server.app, "/sys", 16_000),
            threads.submit(trickle_grpc, server.grpc, 16_000),
        ]
        eventually(lambda: server.metric("ocrserve_queue_bytes") == 4 * MIB)
        server.process.terminate()
        assert all("is stopping" in answer.result() for answer in answers)
        assert server.process.wait(60) == 0
