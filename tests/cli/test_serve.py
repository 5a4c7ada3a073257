import socket
import time
from contextlib import closing
from http.client import HTTPConnection

import httpx
import pytest
from tritonclient.utils import InferenceServerException

from tests.support.clients import Client, texts
from tests.support.commands import FREE_PORTS, Server, ocrserve
from tests.support.pictures import SAMPLE, SAMPLE_LINES

PNG = SAMPLE.read_bytes()


@pytest.fixture
def small(pristine):
    with Server(pristine, "--device=reference", "--max-upload-mib=1", "--max-queue=1") as running:
        yield running


def half_sent(server):
    """Return a connection whose request holds the server's only place, and lacks all but its first byte."""
    connection = HTTPConnection(server.http, timeout=60)
    headers = {"Inference-Header-Content-Length": "0", "Content-Length": str(len(PNG)), "Expect": "100-continue"}
    connection.request("POST", "/v2/models/sys/infer", PNG[:1], headers)
    assert connection.sock.recv(100).startswith(b"HTTP/1.1 100")
    return connection


def test_it_prints_its_device_and_listens_on_loopback(server):
    assert server.banner[0].startswith("Ready on cpu (OpenVINO")
    assert server.http.startswith("127.0.0.1:")
    assert server.grpc.startswith("127.0.0.1:")


def test_limits_refuse_a_request_and_harm_no_other(small):
    with closing(Client(small, "http")) as http, closing(Client(small, "grpc")) as grpc:
        with closing(half_sent(small)) as waiting:
            for client in (http, grpc):
                with pytest.raises(InferenceServerException, match="--max-queue") as raised:
                    client.send("sys", PNG)
                assert raised.value.status() == client.status["unavailable"]
                assert client.triton.is_server_ready()
            waiting.send(PNG[1:])
            assert waiting.getresponse().status == 200
        for client in (http, grpc):
            with pytest.raises(InferenceServerException) as raised:
                client.send("sys", PNG + bytes(1 << 20))
            assert raised.value.status() == client.status["too large"]
            assert texts(client.send("sys", PNG)) == SAMPLE_LINES
    chunked = httpx.post(f"{small.url}/v2/models/sys/infer", content=(bytes(1 << 16) for _ in range(17)))
    assert "--max-upload-mib" in chunked.json()["error"]


def test_sigterm_finishes_the_request_in_flight(small):
    with closing(half_sent(small)) as waiting:
        small.process.terminate()
        time.sleep(0.5)
        waiting.send(PNG[1:])
        assert b"Invoice 2041" in waiting.getresponse().read()
    assert small.process.wait(60) == 0


@pytest.mark.parametrize("option", ["--http-port", "--grpc-port"])
def test_a_port_in_use_names_its_option(pristine, option):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = ocrserve("serve", "--repository", pristine, *FREE_PORTS, option, taken.getsockname()[1], status=2)
    assert f"Choose another {option}" in done.stderr
