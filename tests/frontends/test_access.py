import ssl
from contextlib import closing

import httpx
import pytest
import trustme
from tritonclient.utils import InferenceServerException

from ocrserve.errors import ConfigError, ForeignOriginError
from ocrserve.frontends.access import Access
from ocrserve_client import Client as OcrClient
from ocrserve_client import OcrError
from tests.support.clients import Client, texts
from tests.support.commands import Server
from tests.support.pictures import SAMPLE, SAMPLE_LINES
from tests.support.tiny import TEXT

PNG = SAMPLE.read_bytes()
LINES = [TEXT] * len(SAMPLE_LINES)
# With every sign that Triton's options treat specially.
KEY = "s3cret:a,b=c+/=="
TRITON_HEADER = {"http": "triton-access-token", "grpc": "triton-grpc-protocol-triton-access-token"}


@pytest.fixture(scope="module")
def guarded(tiny, frontend):
    with Server(tiny, frontend=frontend, key=f"{KEY}\n") as running:
        yield running
        assert "s3cret" not in running.log


@pytest.mark.parametrize("transport", ["http", "grpc"])
def test_kserve_needs_the_key_for_all_but_health(guarded, transport):
    with closing(Client(guarded, transport)) as client:
        assert (
            client.triton.is_server_live() and client.triton.is_server_ready() and client.triton.is_model_ready("sys")
        )
        calls = [
            lambda **headers: client.send("sys", PNG, **headers),
            lambda **headers: client.triton.get_model_metadata("sys", **headers),
            lambda **headers: client.triton.get_model_config("sys", **headers),
            client.triton.get_server_metadata,
            client.triton.get_model_repository_index,
            client.triton.get_inference_statistics,
        ]
        for call in calls:
            for wrong in ({}, {TRITON_HEADER[transport]: KEY[:-1]}):
                with pytest.raises(InferenceServerException, match=r"key|restricted"):
                    call(headers=wrong)
            assert call(headers={TRITON_HEADER[transport]: KEY})
        if guarded.frontend == "lite":
            assert texts(client.send("sys", PNG, headers={"authorization": f"Bearer {KEY}"})) == LINES


def test_the_app_port_needs_the_key_for_all_but_health(guarded):
    right = {"Authorization": f"Bearer {KEY}"}
    for path, operations in httpx.get(f"{guarded.app}/openapi.json", headers=right).json()["paths"].items():
        for headers in ({}, {"Authorization": "Bearer é".encode()}, {"Authorization": KEY}):
            reply = httpx.request(next(iter(operations)), f"{guarded.app}{path}", headers=headers)
            assert reply.status_code == (200 if path == "/health" else 401)
    assert httpx.post(f"{guarded.app}/v2/repository/models/ready/unload").status_code == 401
    assert "OCRSERVE_API_KEY" in httpx.get(f"{guarded.app}/models").json()["error"]
    read = httpx.post(f"{guarded.app}/sys", files={"file": PNG}, headers=right).json()
    assert [text for text, _ in read["texts"]] == LINES


@pytest.mark.parametrize("scheme", ["http", "grpc"])
def test_the_client_sends_its_key_to_either_front_end(guarded, scheme):
    url = f"{scheme}://{getattr(guarded, scheme)}"
    with OcrClient(url, api_key=KEY) as client:
        assert client.read(PNG).text.splitlines() == LINES
    with OcrClient(url, api_key="wrong") as client, pytest.raises(OcrError) as raised:
        client.read(PNG)
    assert raised.value.status in (401, 403)


def test_a_page_from_another_origin_changes_nothing(lite_server):
    foreign, before = {"Origin": "https://elsewhere.invalid"}, httpx.get(f"{lite_server.app}/get_status").json()
    for url in (
        f"{lite_server.app}/set_task_model/?task=rec&model=rec_64",
        f"{lite_server.url}/v2/repository/models/sys/unload",
    ):
        assert httpx.post(url, headers=foreign).status_code == 403
    assert (httpx.get(f"{lite_server.app}/get_status").json(), lite_server.live("sys")) == (before, ["1"])
    assert httpx.post(f"{lite_server.app}/set_task_model/", json=before, headers={"Origin": lite_server.app}).is_success


@pytest.mark.parametrize(
    ("key", "headers", "allowed"),
    [
        (None, {"host": "localhost:5000", "origin": "http://localhost:5000"}, True),
        (None, {"host": "[::1]:5000", "origin": "http://[::1]:5000", "sec-fetch-site": "same-origin"}, True),
        (None, {"host": "localhost:5000", "origin": "http://localhost:3000", "sec-fetch-site": "same-site"}, False),
        (None, {"host": "localhost:5000", "origin": "null"}, False),
        (None, {"host": "rebound.invalid:5000", "origin": "http://rebound.invalid:5000"}, False),
        (KEY, {"host": "127.0.0.1:5000", "origin": "https://proxy.invalid", "sec-fetch-site": "same-origin"}, True),
    ],
)
def test_origins(key, headers, allowed):
    try:
        Access("127.0.0.1", key).check_origin(headers)
    except ForeignOriginError:
        assert not allowed
    else:
        assert allowed


def test_a_key_that_no_header_can_carry_is_refused():
    with pytest.raises(ConfigError, match="openssl rand"):
        Access("127.0.0.1", "two words")


def test_tls_with_client_certificates_on_all_three_ports(tiny, tmp_path):
    authority = trustme.CA()
    ca, both = tmp_path / "ca.pem", tmp_path / "certificate-and-key.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(both)
    with Server(tiny, "--tls-cert", both, "--tls-key", both, "--tls-client-ca", ca) as server:
        for url in (server.url, f"grpcs://{server.grpc}"):
            with OcrClient(url, ca_file=ca, cert_file=both, key_file=both) as client:
                assert client.read(PNG).text.splitlines() == LINES
            for lacking in ({"ca_file": ca}, {"cert_file": both, "key_file": both}):
                with OcrClient(url, retries=0, **lacking) as client, pytest.raises(OcrError):
                    client.read(PNG)
        context = ssl.create_default_context(cafile=ca)
        with pytest.raises(httpx.TransportError):
            httpx.get(f"{server.app}/health", verify=context)
        context.load_cert_chain(both)
        assert httpx.get(f"{server.app}/health", verify=context).is_success
