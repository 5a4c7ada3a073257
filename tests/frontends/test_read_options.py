import json

import httpx
import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http

from ocrserve.document.options import OPTIONS
from tests.support.commands import ocrserve
from tests.support.pictures import encoded, line, page, pdf

TWO_PAGES = pdf(page("One"), page("Two"))
LINE = encoded(line("Paid"))


def infer(server, transport, model, file, **parameters):
    module = getattr(tritonclient, transport)
    image = module.InferInput("image", [1], "BYTES")
    image.set_data_from_numpy(np.array([file], object))
    with module.InferenceServerClient(getattr(server, transport)) as client:
        result = client.infer(model, [image], parameters=parameters, priority=1, timeout=60_000_000)
    if transport == "http":
        return result, result.get_response().get("parameters", {}).get("warning")
    return result, result.get_response().parameters["warning"].string_param or None


@pytest.mark.parametrize("transport", ["http", "grpc"])
def test_a_mistyped_parameter_is_reported_and_the_protocols_own_are_not(server, transport):
    result, warning = infer(server, transport, "sys", TWO_PAGES, page=2)
    document = json.loads(result.as_numpy("document")[0])
    assert [(entry["kind"], entry["box"]) for entry in document["warnings"]] == [("unknown_option", None)]
    assert len(document["pages"]) == 2
    without_document = infer(server, transport, "rec", LINE, page=2)[1]
    assert all(
        "'page'" in text for text in ([server.log] if server.frontend == "triton" else [warning, without_document])
    )
    result, warning = infer(server, transport, "sys", TWO_PAGES, pages=2)
    document = json.loads(result.as_numpy("document")[0])
    assert (len(document["pages"]), document["page_count"], document["warnings"], warning) == (1, 2, [], None)


@pytest.mark.parametrize("way", ["data", "params"])
@pytest.mark.parametrize("route", ["/detect", "/rec", "/sys", "/ser", "/read"])
def test_every_route_reports_a_mistyped_field(lite_server, route, way):
    reply = httpx.post(f"{lite_server.app}{route}", files={"file": LINE}, **{way: {"page": "2", "dpi": "90"}})
    (warning,) = reply.json()["warnings"]
    assert (warning["kind"], "'page'" in warning["message"]) == ("unknown_option", True)
    assert reply.headers["OCRServe-Warning"] == f"unknown_option: {warning['message']}"


@pytest.mark.parametrize("query", ["format=txt", "format=overlay", "format=pdf"])
def test_a_reply_that_is_not_json_has_the_warning_in_a_header(lite_server, query):
    url = f"{lite_server.app}/read?{query}"
    names = {"S\u00e9ite%0d%0aX: \u9875": "1", **{f"{number}{'x' * 500}": "1" for number in range(50)}}
    header = httpx.post(url, files={"file": LINE}, data=names).headers["OCRServe-Warning"]
    assert (header.isascii(), header.isprintable(), len(header) < 1024, "46 more" in header) == (True,) * 4
    assert "OCRServe-Warning" not in httpx.post(f"{url}&task=sys&model=sys", files={"file": LINE}).headers


def test_a_stream_counts_the_chosen_pages_and_warns_at_its_start(lite_server):
    reply = httpx.post(f"{lite_server.app}/read?stream=true&pages=2&dip=1", files={"file": TWO_PAGES})
    start, _, end = map(json.loads, reply.text.splitlines())
    assert (start["page_count"], start["warnings"][0]["kind"], end["page_count"]) == (1, "unknown_option", 2)


def test_every_option_is_a_flag_and_a_documented_field(lite_server):
    schemas = httpx.get(f"{lite_server.app}/openapi.json").json()["components"]["schemas"]
    usage = ocrserve("read", "--help").stdout
    for name in OPTIONS:
        assert name in schemas["Upload"]["properties"]
        assert f"--{name.replace('_', '-')} " in usage


@pytest.mark.parametrize("route", ["/health", "/models", "/v2/health/ready", "/"])
def test_a_get_route_answers_head(lite_server, route):
    reply = httpx.head(f"{lite_server.app}{route}")
    assert (reply.status_code, reply.content) == (200, b"")


def test_no_viewer_of_the_schema_loads_scripts_from_elsewhere(lite_server):
    assert [httpx.get(f"{lite_server.app}{route}").status_code for route in ("/docs", "/redoc")] == [404, 404]


def test_an_option_that_comes_as_a_file_is_reported(lite_server):
    reply = httpx.post(f"{lite_server.app}/sys", files={"file": LINE, "dpi": b"300"})
    assert "'dpi as a file'" in reply.json()["warnings"][0]["message"]
