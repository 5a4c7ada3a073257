import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest
import trustme

from ocrserve.batch.runners import server as server_batch
from tests.support.batches import counts, failures, numbered_pdf, outputs, picture, untimed
from tests.support.commands import Server, eventually
from tests.support.tiny import TEXT

BATCH = ("scans", "--out", "out")
FORMATS = "--format=txt,json,hocr,pdf,overlay"


def test_every_port_gives_the_outputs_of_a_local_run_and_resumes_it(read, scans, server, tmp_path):
    (scans / "发票.png").write_bytes(picture("Total 12.50"))
    (scans / "long.pdf").write_bytes(numbered_pdf(10))
    (scans / "cut.png").write_bytes(picture("Cut")[:200])
    options = [FORMATS, "--pages=1-2,4-", "--dpi=150", "--repository", server.repository]
    read("scans", "--out", "local", *options, status=1)
    for name, url in {"http": server.url, "grpc": f"grpc://{server.grpc}", "app": server.app}.items():
        before = server.metric("nv_inference_request_success", model="sys")
        assert counts(read("scans", "--out", name, "--server", url, *options, status=1)) == (2, 0, 1)
        # The blank that asks for the versions, the image, and nine pages in three parts.
        assert server.metric("nv_inference_request_success", model="sys") - before == 5
        assert untimed(tmp_path / name) == untimed(tmp_path / "local")
        assert failures(tmp_path / name) == failures(tmp_path / "local")
    assert counts(read("scans", "--out", "local", "--server", server.url, *options, status=1)) == (0, 2, 1)
    (scans / "cut.png").unlink()
    assert counts(read("scans", "--out", "grpc", *options)) == (0, 2, 0)


def test_a_busy_server_is_asked_again_and_one_that_is_gone_stops_the_run(read, scans, out, slim, monkeypatch):
    (scans / "long.pdf").write_bytes(numbered_pdf(12))
    with Server(slim, "--max-queue=1", "--max-upload-mib=1") as server, ThreadPoolExecutor() as pool:
        with closing(HTTPConnection(server.http)) as in_the_way:
            in_the_way.request("POST", "/v2/models/sys/infer", b"", {"Content-Length": "1"})
            eventually(lambda: server.metric("ocrserve_requests_in_flight"))
            run = pool.submit(read, *BATCH, "--server", server.url)
            eventually(lambda: server.metric("nv_inference_request_failure", reason="REJECTED"))
        assert "is busy" in run.result()
        assert outputs(out)["long.pdf.txt"] == b"\f".join(b"Sheet %d\n" % number for number in range(1, 13))

        (scans / "large.png").write_bytes(picture("Large") + bytes(3 << 20))
        for url in (server.url, f"grpc://{server.grpc}", server.app):
            assert counts(read(*BATCH, "--server", url, status=1)) == (0, 1, 1)
            assert "--max-upload-mib" in failures(out)["scans/large.png"]

        def stop_server(_):
            server.process.terminate()
            server.process.wait()

        monkeypatch.setattr(server_batch, "GONE_SECONDS", 0.5)
        monkeypatch.setattr(server_batch.ServerRunner, "start", stop_server)
        assert "cannot be reached" in read(*BATCH, "--server", server.url, status=1)
        assert failures(out) == {}


def test_the_key_and_the_certificates_are_used_on_every_port(read, scans, tiny, tmp_path, monkeypatch):
    (scans / "a.png").write_bytes(picture("Secret"))
    authority, ca, both = trustme.CA(), tmp_path / "ca.pem", tmp_path / "both.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(both)
    own = ["--client-cert", both, "--client-key", both]
    with Server(tiny, "--tls-cert", both, "--tls-key", both, "--tls-client-ca", ca, key="sesame") as server:
        for name, url in {"http": server.url, "grpc": f"grpcs://{server.grpc}", "app": server.app}.items():
            command = ["scans", "--out", name, "--server", url, *own]
            monkeypatch.setenv("OCRSERVE_API_KEY", "wrong")
            assert "refuses the API key" in read(*command, "--server-ca", ca, status=2)
            monkeypatch.setenv("OCRSERVE_API_KEY", "sesame")
            assert "--server-ca" in read(*command, status=2)
            read(*command, "--server-ca", ca)
            assert outputs(tmp_path / name) == {"a.png.txt": f"{TEXT}\n".encode()}


def test_other_tasks_need_the_app_port(read, scans, out, lite_server):
    (scans / "a.png").write_bytes(picture("Found"))
    assert "name the app port" in read(*BATCH, "--task=det", "--server", lite_server.url, status=2)
    read(*BATCH, "--task=det", "--format=json", "--server", lite_server.app)
    assert b'"models": {"det": "1"}' in outputs(out)["a.png.json"]
    assert "'sis'" in read(*BATCH, "--task=sis", "--server", lite_server.app, status=2)


@pytest.mark.parametrize(
    ("scheme", "message"), [("http://", "cannot be reached"), ("grpc://", "cannot be reached"), ("", "http://")]
)
def test_a_wrong_url_exits_with_2(read, scheme, message):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        assert message in read(*BATCH, "--server", f"{scheme}127.0.0.1:{reserved.getsockname()[1]}", status=2)
