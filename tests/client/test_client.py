import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import pytest

from ocrserve_client import Client, OcrError
from tests.support.commands import Server, eventually
from tests.support.pictures import SAMPLE, SAMPLE_LINES, line, long_pdf, page, pdf
from tests.support.tiny import TEXT


@pytest.fixture(params=["http", "grpc"])
def scheme(request):
    return request.param


@pytest.fixture
def url(server, scheme):
    return f"{scheme}://{getattr(server, scheme)}"


def test_paths_bytes_and_arrays_give_the_same_document(url, tmp_path):
    image = page(*SAMPLE_LINES)
    image.save(path := tmp_path / "scan.png")
    inputs = [path, str(path), path.read_bytes(), np.asarray(image), np.asarray(image.convert("L"))]
    with Client(url) as client, ThreadPoolExecutor() as pool:
        documents = list(pool.map(client.read, inputs))
        boxes = [found.box for found in client.detect(path)]
    assert all(document.pages == documents[0].pages for document in documents)
    assert (documents[0].source, documents[0].text.splitlines()) == (str(path), SAMPLE_LINES)
    assert [read.box for read in documents[0].pages[0].lines] == boxes
    assert [word.text for word in documents[0].pages[0].lines[0].words] == ["Invoice", "2041"]


def test_pages_lines_and_blanks(url):
    with Client(url) as client:
        assert client.read(pdf(page("One"), page("Two")), pages=2, dpi=150.5).text == "Two"
        read = client.recognise([np.asarray(line(text)) for text in SAMPLE_LINES], version=1)
        assert [(entry.text, entry.model_version) for entry in read] == [(text, "1") for text in SAMPLE_LINES]
        assert client.detect(np.asarray(page())) == client.recognise([]) == []


def test_errors_name_the_file_and_have_one_status_on_both_transports(url, tmp_path):
    (cut := tmp_path / "cut.png").write_bytes(SAMPLE.read_bytes()[:99])
    with Client(url) as client:
        for call, status, hint in (
            (lambda: client.read(cut), 400, f"{cut}: the image is truncated"),
            (lambda: client.recognise([SAMPLE, cut]), 400, f"{cut}: "),
            (lambda: client.read(SAMPLE, model="nothing"), 404, "nothing"),
        ):
            with pytest.raises(OcrError) as raised:
                call()
            assert (raised.value.status, hint in str(raised.value)) == (status, True)
    with Client(url, timeout=0.3) as client, pytest.raises(OcrError) as raised:
        client.read(long_pdf(300))
    assert raised.value.status == 408


@pytest.fixture(scope="module")
def narrow(tiny):
    with Server(tiny, "--max-queue=1") as running:
        yield running


def test_a_full_queue_is_tried_again(narrow, scheme):
    def refused():
        return narrow.metric("nv_inference_request_failure", reason="REJECTED")

    eventually(lambda: not narrow.metric("ocrserve_requests_in_flight"))
    url, before = f"{scheme}://{getattr(narrow, scheme)}", refused()
    with ThreadPoolExecutor() as pool:
        with Client(url, retries=50) as patient, Client(url, retries=1) as hasty:
            with closing(HTTPConnection(narrow.http)) as in_the_way:
                in_the_way.request("POST", "/v2/models/sys/infer", b"", {"Content-Length": "1"})
                eventually(lambda: narrow.metric("ocrserve_requests_in_flight"))
                with pytest.raises(OcrError, match="queue is full"):
                    hasty.read(SAMPLE)
                assert refused() == before + 2
                answer = pool.submit(patient.read, SAMPLE)
                eventually(lambda: refused() > before + 2)
            assert answer.result().text.splitlines() == [TEXT] * len(SAMPLE_LINES)


def test_a_server_that_is_not_there_is_unavailable(scheme):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with Client(f"{scheme}://127.0.0.1:{reserved.getsockname()[1]}", retries=1) as client:
            with pytest.raises(OcrError) as raised:
                client.read(SAMPLE)
    assert raised.value.status == 503


def test_wrong_arguments_are_told_what_is_right():
    with pytest.raises(ValueError, match="grpc://HOST"):
        Client("localhost:8000")
    with pytest.raises(ValueError, match="uint8 RGB"):
        Client().read(np.zeros((3, 40, 40), np.float32))
    with pytest.raises(TypeError, match="brackets"):
        Client().recognise(SAMPLE)


def test_it_imports_no_engine():
    code = "import sys, ocrserve_client; ocrserve_client.Client(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "tritonclient" in modules
    assert not {"ocrserve", "openvino", "onnxruntime", "onnx", "cv2", "PIL"} & set(modules)
