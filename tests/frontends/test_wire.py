"""What tritonclient does not send: plain JSON, typed contents and malformed requests."""

import base64
import json

import grpc
import httpx
import numpy as np
import pytest
from tritonclient.grpc import service_pb2, service_pb2_grpc

from tests.support.pictures import SAMPLE, SAMPLE_LINES, line

PNG = SAMPLE.read_bytes()
LENGTH = "Inference-Header-Content-Length"
IMAGE = {"name": "image", "datatype": "BYTES", "shape": [1]}
CROPS = {"name": "crops", "datatype": "UINT8", "shape": [1, 48, 320, 3]}


@pytest.fixture
def http(server):
    with httpx.Client(base_url=server.url, timeout=60) as client:
        yield client


@pytest.fixture
def stub(server):
    with grpc.insecure_channel(server.grpc) as channel:
        yield service_pb2_grpc.GRPCInferenceServiceStub(channel)


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
def test_json_takes_base64_and_gives_flat_data(http, encode):
    reply = http.post(
        "/v2/models/sys/infer", json={"inputs": [IMAGE | {"data": [encode(PNG).decode()]}], "more": 1}
    ).json()
    outputs = {output["name"]: output for output in reply["outputs"]}
    assert outputs["texts"]["data"] == SAMPLE_LINES
    assert (outputs["boxes"]["shape"], len(outputs["boxes"]["data"])) == ([3, 4, 2], 24)
    assert "id" not in reply


@pytest.mark.parametrize("nested", [False, True])
def test_json_pixels_may_be_flat_or_nested(http, nested):
    crop = np.asarray(line("Balance 930.10").resize((320, 48)))[None]
    body = {"inputs": [CROPS | {"data": (crop if nested else crop.ravel()).tolist()}]}
    outputs = http.post("/v2/models/rec_320/versions/1/infer", json=body).json()["outputs"]
    assert [output["data"] for output in outputs if output["name"] == "texts"] == [["Balance 930.10"]]


def test_outputs_are_binary_one_by_one(http):
    outputs = [{"name": "texts"}, {"name": "pages", "parameters": {"binary_data": True}}]
    body = {"inputs": [IMAGE | {"data": [base64.b64encode(PNG).decode()]}], "outputs": outputs}
    reply = http.post("/v2/models/sys/infer", json=body)
    split = int(reply.headers[LENGTH])
    assert [o["data"] for o in json.loads(reply.content[:split])["outputs"] if "data" in o] == [SAMPLE_LINES]
    assert np.frombuffer(reply.content[split:], "<i4").tolist() == [1, 1, 1]


def test_the_body_may_be_just_the_file(http):
    assert b"Invoice 2041" in http.post("/v2/models/sys/infer", content=PNG, headers={LENGTH: "0"}).content


@pytest.mark.parametrize(
    ("model", "body", "hint"),
    [
        ("sys", b"", "KServe"),
        ("sys", PNG, "KServe"),
        ("sys", b"[" * 1000, "KServe"),
        ("sys", {}, "inputs"),
        ("sys", {"inputs": []}, "one input"),
        ("sys", {"inputs": [IMAGE]}, "data"),
        ("sys", {"inputs": [IMAGE | {"data": []}]}, "holds 0"),
        ("sys", {"inputs": [IMAGE | {"data": [7]}]}, "base64"),
        ("sys", {"inputs": [IMAGE | {"data": ["scans/a.png"]}]}, "not a PNG"),
        ("sys", {"inputs": [IMAGE | {"data": ["x"]}], "id": 7}, "id"),
        ("sys", {"inputs": [IMAGE | {"data": ["x"]}], "parameters": {"pages": [1]}}, "pages"),
        ("sys", {"inputs": [IMAGE | {"data": ["x"]}], "parameters": {"triton_x": 1}}, "reserved"),
        ("rec", {"inputs": [IMAGE | {"shape": [-1], "data": ["x"]}]}, "shape"),
        ("rec", {"inputs": [IMAGE | {"shape": [10**30], "data": ["x"]}]}, "holds 1"),
        ("rec_320", {"inputs": [CROPS | {"data": [300] * 46080}]}, "0 to 255"),
        ("rec_320", {"inputs": [CROPS | {"data": [1.5] * 46080}]}, "0 to 255"),
        ("rec_320", {"inputs": [CROPS | {"data": [[1], [2, 3]]}]}, "flat"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_json_is_400(http, frontend, model, body, hint):
    reply = http.post(f"/v2/models/{model}/infer", content=body if isinstance(body, bytes) else json.dumps(body))
    if frontend == "lite":
        assert (reply.status_code, hint in reply.json()["error"]) == (400, True)
    else:
        # Triton answers 500 to JSON that it cannot parse, and wraps 300 around to 44.
        assert reply.status_code in ((200,) if "[300, " in repr(body)[:200] else (400, 500))


@pytest.mark.parametrize(
    ("declared", "tail", "extra_length", "hint"),
    [
        (9, b"\1\0\0\0x", 0, "left"),
        (5, b"\1\0\0\0xy", 0, "follow"),
        (5, b"\2\0\0\0x", 0, "cut short"),
        (0, b"", 9, LENGTH),
    ],
)
def test_malformed_binary_is_400(http, frontend, declared, tail, extra_length, hint):
    head = json.dumps({"inputs": [IMAGE | {"parameters": {"binary_data_size": declared}}]}).encode()
    reply = http.post("/v2/models/sys/infer", content=head + tail, headers={LENGTH: str(len(head) + extra_length)})
    assert reply.status_code == 400
    assert hint in reply.json()["error"] or frontend == "triton"


@pytest.mark.parametrize(
    ("path", "status"),
    [("/v2/", 404), ("/v2/models/sys/versions/abc", 404), ("/v2/models/sys/infer", 405), ("/v2/models/x/ready", 400)],
)
def test_other_errors_are_json_too(http, path, status):
    reply = http.get(path)
    assert (reply.status_code, list(reply.json())) == (status, ["error"])


def test_a_wrong_port_or_method_names_the_right_one(lite_server):
    assert "The web page and uploads are on the app port" in httpx.get(lite_server.url).json()["error"]
    assert "KServe calls go to the HTTP port" in httpx.post(f"{lite_server.app}/v2/models/sys/infer").json()["error"]
    assert httpx.get(f"{lite_server.app}/read").json()["error"].endswith("Use POST.")


def test_grpc_takes_typed_contents(stub):
    request = service_pb2.ModelInferRequest(model_name="sys", inputs=[IMAGE | {"contents": {"bytes_contents": [PNG]}}])
    assert b"Invoice 2041" in b"".join(stub.ModelInfer(request).raw_output_contents)


@pytest.mark.parametrize(
    "fields",
    [
        {"inputs": [IMAGE]},
        {"inputs": [IMAGE | {"contents": {"int_contents": [1]}}]},
        {"inputs": [IMAGE | {"contents": {"bytes_contents": [PNG]}}], "raw_input_contents": [PNG]},
        {"inputs": [IMAGE | {"contents": {"bytes_contents": [PNG]}}], "model_version": "abc"},
    ],
)
def test_malformed_grpc_is_an_invalid_argument(stub, fields):
    with pytest.raises(grpc.RpcError) as raised:
        stub.ModelInfer(service_pb2.ModelInferRequest(model_name="sys", **fields))
    assert raised.value.code() == grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize(("encoding", "status"), [("gzip", 400), ("deflate", 400), ("br", 501)])
def test_a_body_that_cannot_be_decompressed_is_refused(http, encoding, status):
    assert http.post("/v2/models/sys/infer", content=PNG, headers={"Content-Encoding": encoding}).status_code == status


def streamed(model, content, id):
    return service_pb2.ModelInferRequest(
        model_name=model, id=id, inputs=[IMAGE | {"contents": {"bytes_contents": [content]}}]
    )


def test_a_stream_answers_in_order_and_goes_on_after_a_failure(stub):
    requests = [
        streamed("sys", PNG, "a"),
        streamed("sys", PNG[:99], "b"),
        streamed("x", PNG, "c"),
        streamed("det", PNG, "d"),
    ]
    replies = list(stub.ModelStreamInfer(iter(requests)))
    assert [(r.infer_response.id, bool(r.error_message)) for r in replies] == list(
        zip("abcd", [0, 1, 1, 0], strict=True)
    )
    assert b"Invoice 2041" in b"".join(replies[0].infer_response.raw_output_contents)
    assert replies[0].infer_response.parameters["triton_final_response"].bool_param


def test_a_stream_ends_with_a_status_if_asked_to(stub):
    with pytest.raises(grpc.RpcError) as raised:
        list(stub.ModelStreamInfer(iter([streamed("sys", PNG[:99], "a")]), metadata=[("triton_grpc_error", "true")]))
    assert raised.value.code() == grpc.StatusCode.INVALID_ARGUMENT
