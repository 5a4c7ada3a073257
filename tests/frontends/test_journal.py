"""The line of every request, its id, and the counts that go with it."""

import contextvars
import json
import logging
import shutil
import weakref
from datetime import datetime

import grpc
import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from tritonclient.grpc import service_pb2, service_pb2_grpc

from ocrserve import logs
from ocrserve.dataplane.admission import Ticket
from ocrserve.dataplane.statistics import Statistics
from ocrserve.frontends import journal
from tests.support.commands import Server, eventually, ocrserve
from tests.support.pictures import SAMPLE, long_pdf

PNG = SAMPLE.read_bytes()
MASTER = {"authorization": "Bearer s3cret"}


@pytest.fixture(scope="module")
def server(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("journal")
    key = ocrserve("keys", "add", "scanner", "--role", "read", "--keys", folder / "keys").stdout.strip()
    options = "--keys", folder / "keys", "--log-format", "json"
    with Server(shutil.copytree(tiny, folder / "models"), *options, key="s3cret") as running:
        running.scanner = {"authorization": f"Bearer {key}"}
        yield running
        assert all(datetime.fromisoformat(entry["time"]).tzinfo and entry["level"] for entry in entries(running))
        assert [secret for secret in (key, "s3cret", "sesame") if secret in running.log] == []


@pytest.fixture
def stub(server):
    with grpc.insecure_channel(server.grpc) as channel:
        yield service_pb2_grpc.GRPCInferenceServiceStub(channel)


def entries(server, **wanted):
    return [entry for entry in map(json.loads, server.log.splitlines()) if entry.items() >= wanted.items()]


def line_of(server, reply):
    (entry,) = entries(server, request_id=reply.headers["X-Request-ID"])
    return entry


def request(content, **more):
    image = {"name": "image", "datatype": "BYTES", "shape": [1], "contents": {"bytes_contents": [content]}}
    return service_pb2.ModelInferRequest(model_name="sys", inputs=[image], **more)


def metric(server, name, **labels):
    families = text_string_to_metric_families(httpx.get(f"{server.app}/metrics", headers=MASTER).text)
    return sum(s.value for f in families for s in f.samples if s.name == name and s.labels.items() >= labels.items())


def test_a_line_says_who_read_how_much_with_what(server):
    pages = metric(server, "ocrserve_stage_duration_seconds_count", stage="decode")
    headers, files = server.scanner | {"X-Request-ID": 'mine" key=x'}, {"file": long_pdf(3)}
    reply = httpx.post(f"{server.app}/read?password=sesame&colour=1", files=files, headers=headers)
    assert reply.headers["X-Request-ID"] == 'mine" key=x'
    wanted = {"key": "scanner", "route": "POST /read", "status": 200, "pages": 3, "models": reply.json()["models"]}
    assert line_of(server, reply).items() >= wanted.items()
    assert metric(server, "ocrserve_stage_duration_seconds_count", stage="decode") == pages + 3
    assert metric(server, "ocrserve_warnings_total", kind="unknown_option") == 1


@pytest.mark.parametrize(
    ("path", "key", "status", "reason"),
    [
        ("/v2/models/sys/infer", None, 401, "wrong_key"),
        ("/v2/repository/models/sys/unload", "scanner", 403, "wrong_role"),
        ("/v2/models/sys/infer", "scanner", 400, "input"),
        ("/no%0Awhere", "scanner", 404, "not_found"),
    ],
)
def test_a_refusal_is_logged_and_counted(server, path, key, status, reason):
    before = metric(server, "ocrserve_refusals_total", reason=reason)
    entry = line_of(server, httpx.post(server.url + path, headers=server.scanner if key else {}))
    assert [entry[name] for name in ("key", "status", "reason", "level")] == [key, status, reason, "warning"]
    assert metric(server, "ocrserve_refusals_total", reason=reason, status=str(status)) == before + 1


def test_administrative_acts_and_swaps_are_logged(server, stub):
    reply = httpx.post(f"{server.app}/set_task_model/", data={"task": "det", "model": "det:1"}, headers=MASTER)
    wanted = {"event": "admin", "key": "OCRSERVE_API_KEY", "task": "det", "model": "det:1"}
    assert line_of(server, reply).items() >= wanted.items()
    stub.RepositoryModelLoad(service_pb2.RepositoryModelLoadRequest(model_name="rec"), metadata=[*MASTER.items()])
    assert entries(server, event="admin", route="RepositoryModelLoad", model="rec", status=200)
    shutil.copytree(server.repository / "sys" / "1", server.repository / "sys" / "2")
    eventually(lambda: entries(server, event="swap", model="sys", version="2"))


def test_grpc_carries_the_id_whether_it_answers_or_refuses(server, stub):
    _, call = stub.ModelInfer.with_call(request(PNG), metadata=[*server.scanner.items(), ("x-request-id", "g1")])
    assert ("x-request-id", "g1") in call.initial_metadata() and ("x-request-id", "g1") in call.trailing_metadata()
    assert entries(server, request_id="g1", key="scanner", route="ModelInfer", status=200, pages=1)
    with pytest.raises(grpc.RpcError) as raised:
        stub.ModelInfer(request(PNG))
    assert entries(server, request_id=dict(raised.value.trailing_metadata())["x-request-id"], status=401)


def test_each_request_of_a_stream_has_its_line(server, stub):
    metadata = [*server.scanner.items(), ("x-request-id", "g2")]
    list(stub.ModelStreamInfer(iter([request(PNG, id="a"), request(PNG[:99], id="b")]), metadata=metadata))
    lines = [(entry.get("id"), entry["status"]) for entry in entries(server, request_id="g2")]
    assert lines == [("a", 200), ("b", 400), (None, 200)]


def test_tritons_ports_log_the_requests_own_id(triton_server):
    with grpc.insecure_channel(triton_server.grpc) as channel:
        service_pb2_grpc.GRPCInferenceServiceStub(channel).ModelInfer(request(PNG, id="t1"))
        service_pb2_grpc.GRPCInferenceServiceStub(channel).ModelInfer(request(PNG, id="é\r\nContent-Length: 0"))
    assert 'request_id="%C3%A9%0D%0AContent-Length:%200" event=request' in triton_server.log
    route = "POST /v2/models/sys/versions/1/infer"
    assert f'request_id=t1 event=request port=triton route="{route}" status=200' in triton_server.log


def test_in_text_a_value_passes_for_no_other_field_or_line():
    about = logs.fields(request_id='a" key=root\n', key=None, models={"sys": "1", "det": "2"})
    record = logging.makeLogRecord({"msg": "Answered.", "levelname": "INFO", "created": 0, **about})
    line = r'1970-01-01T00:00:00.000Z info: Answered. request_id="a\" key=root\n" models=sys:1,det:2'
    assert logs.Text().format(record) == line


def test_a_timer_that_outlives_its_request_keeps_no_ticket_and_so_no_retired_model():
    with journal.recording(journal.Entry("id", "app", "POST /read", ticket=Ticket()), Statistics()) as entry:
        ticket, of_a_timer = weakref.ref(entry.ticket), contextvars.copy_context()
    assert of_a_timer.run(journal.current) is entry
    assert ticket() is None
