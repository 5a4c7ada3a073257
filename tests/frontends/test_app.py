import base64
import io
import json

import httpx
import numpy as np
import pikepdf
import pytest
from jsonschema import validate
from openapi_pydantic import OpenAPI
from PIL import Image

from ocrserve.outputs import FORMAT_NAMES
from tests.support.outputs import needs_poppler, poppler, poppler_text, poppler_words
from tests.support.pictures import SAMPLE, SAMPLE_LINES, bad_files, encoded, line, page, pdf

PNG = SAMPLE.read_bytes()


@pytest.fixture
def app(lite_server):
    with httpx.Client(base_url=lite_server.app, timeout=60) as client:
        yield client


def described(reply):
    """Return the JSON, which must have just the keys that /openapi.json states."""
    api = httpx.get(reply.url.copy_with(raw_path=b"/openapi.json")).json()
    for schema in api["components"]["schemas"].values():
        schema["additionalProperties"] = False
    answer = api["paths"][reply.url.path][reply.request.method.lower()]["responses"]["200"]
    schema = answer["content"]["application/json"]["schema"]
    assert "$ref" in schema
    validate(reply.json(), schema | {"components": api["components"]})
    return reply.json()


def test_the_task_routes_agree_beside_either_front_end(server):
    read = described(httpx.post(f"{server.app}/sys", files={"file": PNG}))
    found = described(httpx.post(f"{server.app}/detect", files={"file": PNG}))
    files = [("file", encoded(line(text))) for text in SAMPLE_LINES]
    lines = described(httpx.post(f"{server.app}/rec", files=files))
    assert [text for text, _ in read["texts"]] == [text for text, _ in lines["rec_res"]] == SAMPLE_LINES
    assert (found["polys"], read["models"]) == (read["boxes"], {"sys": "1", "det": "1", "rec": "1"})


def test_the_server_tells_its_ports(server):
    about = described(httpx.get(f"{server.app}/server"))
    addresses = {"http": server.url, "grpc": server.grpc, "app": server.app}
    assert about["ports"] == {name: int(address.rpartition(":")[2]) for name, address in addresses.items()}
    assert (about["frontend"], about["needs_key"]) == (server.frontend, False)


def test_read_takes_pages_formats_and_tasks(app):
    files = {"file": ("<b>März</b>.pdf", pdf(page("One"), page("Two"), page("Three")))}
    text = app.post("/read?format=txt", files=files, data={"pages": "2-3", "password": "", "dpi": ""})
    assert (text.text, text.headers["Content-Type"]) == ("Two\n\fThree\n", "text/plain; charset=utf-8")
    assert text.headers["X-Content-Type-Options"] == "nosniff"
    reply = app.post("/read?task=det&pictures=true", files=files, data={"pages": "1", "dpi": "100"})
    document = described(reply)
    assert (document["source"], document["models"]) == ("<b>März</b>.pdf", {"det": "1"})
    assert Image.open(io.BytesIO(base64.b64decode(document["pages"][0]["picture"]))).size == (320, 160)


@pytest.mark.parametrize("name", FORMAT_NAMES)
def test_read_serves_every_format_as_described(app, name):
    reply = app.post(f"/read?format={name}", files={"file": PNG})
    operation = app.get("/openapi.json").json()["paths"]["/read"]["post"]
    assert name in next(entry["schema"]["enum"] for entry in operation["parameters"] if entry["name"] == "format")
    assert reply.headers["Content-Type"].partition(";")[0] in operation["responses"]["200"]["content"]
    marks = {"pdf": b"/Length1", "pdfa": b"pdfaid", "overlay": b"\x89PNG", "csv": b"", "xlsx": b"xl/workbook.xml"}
    assert marks.get(name, b"Harbour") in reply.content
    assert reply.headers.get("OCRServe-Warning", "")[:8] == ("No table" if name in ("csv", "xlsx") else "")


@needs_poppler
@pytest.mark.parametrize(("scanned", "rotate"), [(0, 0), (90, 90), (0, 90), (180, 0), (0, 270)])
def test_a_turned_and_cropped_scan_becomes_searchable(app, scanned, rotate):
    buffer = io.BytesIO()
    with pikepdf.open(io.BytesIO(pdf(page("Harbour Books", "Invoice 2041").rotate(scanned, expand=True)))) as scan:
        _, _, width, height = map(float, scan.pages[0].MediaBox)
        scan.pages[0].CropBox, scan.pages[0].Rotate = [8, 5, width - 3, height - 6], rotate
        scan.Root.AcroForm = {"/SigFlags": 3, "/Fields": []}
        scan.save(buffer)
    reply = app.post("/read?format=pdf", files={"file": buffer.getvalue()})
    assert "signature does not hold" in reply.headers["OCRServe-Warning"]
    assert poppler_text(reply.content, "-layout").split() == ["Harbour", "Books", "Invoice", "2041"]
    before, after = (
        poppler("pdftoppm", file, "-gray", "-cropbox", "-r", "144") for file in (buffer.getvalue(), reply.content)
    )
    assert after == before
    ink = np.asarray(Image.open(io.BytesIO(after))) < 128
    total = ink.sum()
    for _, box in poppler_words(reply.content):
        left, top, right, bottom = (max(round(2 * edge), 0) for edge in box)
        assert ink[top:bottom, left:right].mean() > 0.08
        ink[top:bottom, left:right] = False
    assert ink.sum() < 0.08 * total


@pytest.mark.parametrize("name", bad_files())
@pytest.mark.parametrize("route", ["/detect", "/rec", "/sys", "/read"])
def test_a_bad_file_is_refused_by_its_name(app, route, name):
    content, cause = bad_files()[name]
    reply = app.post(route, files={"file": (name, content)})
    assert reply.status_code == 400
    assert reply.json()["error"].startswith(f"{name}: ")
    assert cause in reply.json()["error"]


@pytest.mark.parametrize(
    ("route", "settings", "status", "hint"),
    [
        ("/sys", {}, 400, "curl -F"),
        ("/sys", {"content": PNG}, 400, "curl -F"),
        ("/sys", {"files": {"image": PNG}}, 400, "field file"),
        ("/sys", {"files": [("file", PNG)] * 2}, 400, "one file"),
        ("/sys", {"data": {"file": "https://example.invalid/scan.png"}}, 400, "fetches no URL"),
        ("/sys", {"json": {"file": str(SAMPLE)}}, 400, "opens no path"),
        ("/sys", {"content": PNG, "headers": {"Content-Type": "multipart/form-data"}}, 400, "Content-Type"),
        ("/sys", {"content": PNG, "headers": {"Content-Type": "multipart/form-data; boundary=x"}}, 400, "Content-Type"),
        ("/sys?model=det", {"files": {"file": PNG}}, 400, "Choose from: sys"),
        ("/sys?model=../det", {"files": {"file": PNG}}, 404, "no model"),
        ("/read?format=doc", {"files": {"file": PNG}}, 400, "txt, json"),
        ("/read?format=pdf", {"files": {"file": ("a.b64", base64.b64encode(PNG))}}, 400, "a.b64: a PDF can"),
        ("/read?task=all", {"files": {"file": PNG}}, 400, "det, rec, sys"),
        ("/read", {"files": {"file": PNG}, "data": {"task": "det"}}, 400, "in the query"),
        ("/read", {"files": {"file": PNG}, "data": {"dpi": "nan"}}, 400, "dpi"),
        ("/set_task_model/", {"json": {"task": "rec"}}, 400, "both"),
        ("/set_task_model/", {"json": [1]}, 400, "Content-Type"),
        ("/set_task_model/", {"json": {"task": "rec", "model": "rec:9"}}, 404, "serves 1"),
        ("/set_task_model/", {"json": {"task": "rec", "model": "det"}}, 400, "Choose from: rec"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_request_is_told_what_is_right(app, route, settings, status, hint):
    reply = app.post(route, **settings)
    assert (reply.status_code, hint in reply.json()["error"]) == (status, True), reply.text


@pytest.mark.parametrize("way", ["data", "params", "json"])
def test_a_task_uses_the_model_that_was_set(app, way):
    for model, ran in (("rec_320:1", {"rec_320": "1", "rec": "1"}), ("rec", {"rec": "1"})):
        choice = {"task": "rec", "model": model}
        assert app.post("/set_task_model/", **{way: choice}).text == "null"
        assert app.get("/get_status").json() == choice
        assert app.post("/rec", files={"file": encoded(line("Paid"))}).json()["models"] == ran


def test_openapi_describes_every_route(app):
    document = app.get("/openapi.json").json()
    OpenAPI.model_validate(document)
    assert {"/detect", "/rec", "/sys", "/read", "/set_task_model/", "/models", "/ocr"} <= document["paths"].keys()
    references = {text.partition('"')[0] for text in json.dumps(document).split("#/components/schemas/")[1:]}
    assert references <= document["components"]["schemas"].keys()


def test_metrics_count_by_model_and_version(server):
    counts = {
        "nv_inference_request_success": 1,
        "nv_inference_request_failure": 1,
        "ocrserve_pages_total": 2,
        "ocrserve_lines_total": 3,
        "ocrserve_request_duration_seconds_count": 1,
        "ocrserve_queue_duration_seconds_count": 1,
    }
    before = {name: server.metric(name, model="sys", version="1") for name in counts}
    for content in (pdf(page("One"), page("Two", "Three")), PNG[:99]):
        httpx.post(
            f"{server.url}/v2/models/sys/infer", content=content, headers={"Inference-Header-Content-Length": "0"}
        )
    assert {name: server.metric(name, model="sys", version="1") - before[name] for name in counts} == counts
