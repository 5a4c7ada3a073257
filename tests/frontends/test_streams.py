"""/read as a stream of events and as overlays, and /searchable."""

import io
import json
import zipfile

import httpx
import pytest
from PIL import Image

from tests.support.pictures import SAMPLE, failing_pdf, page, pdf

PDF = pdf(page("One"), page(), page("Three"))


@pytest.fixture
def app(lite_server):
    with httpx.Client(base_url=lite_server.app, timeout=60) as client:
        yield client


def test_the_events_add_up_to_the_document(app):
    reply = app.post("/read?stream=true&pictures=true", files={"file": PDF})
    start, *pages, end = map(json.loads, reply.iter_lines())
    whole = app.post("/read?pictures=true", files={"file": PDF}).json()
    assert reply.headers["Content-Type"] == "application/x-ndjson"
    assert start == {"event": "start"} | {key: whole[key] for key in whole.keys() - {"pages", "time_profile"}}
    assert [event["page"] for event in pages] == whole["pages"]
    assert [event["txt"] for event in pages] == ["One\n", "", "Three\n"]
    assert (end["event"], end["time_profile"].keys()) == ("end", whole["time_profile"].keys())


def test_a_failure_has_its_status_before_the_stream_and_is_an_event_after(app, lite_server):
    assert app.post("/read?stream=true", files={"file": PDF[:500]}).status_code == 400
    assert "Only JSON" in app.post("/read?stream=true&format=txt", files={"file": PDF}).json()["error"]
    failed = lite_server.metric("nv_inference_request_failure", reason="OTHER")
    events = list(map(json.loads, app.post("/read?stream=true", files={"file": failing_pdf()}).iter_lines()))
    assert [event["event"] for event in events] == ["start", "page", "error"]
    assert "page 2 has an image" in events[-1]["error"]
    assert lite_server.metric("nv_inference_request_failure", reason="OTHER") == failed + 1


def test_overlays_come_as_one_picture_or_an_archive(app):
    several = app.post("/read?format=overlay", files={"file": PDF})
    one = app.post("/read?format=overlay", files={"file": PDF}, data={"pages": "3"})
    assert (several.headers["Content-Type"], one.headers["Content-Type"]) == ("application/zip", "image/png")
    archive = zipfile.ZipFile(io.BytesIO(several.content))
    assert archive.namelist() == ["page-0001.png", "page-0002.png", "page-0003.png"]
    assert archive.read("page-0003.png") == one.content
    assert Image.open(io.BytesIO(one.content)).size == (640, 320)


def test_searchable_takes_only_a_document_of_that_file(app):
    def searchable(document, file=PDF):
        return app.post("/searchable", files={"file": file, "document": json.dumps(document).encode()})

    document = app.post("/read", files={"file": PDF}).json()
    assert searchable(document).content == app.post("/read?format=pdf", files={"file": PDF}).content
    first = document["pages"][0]
    wrong_pages = [[], 7, [7], [first, first], [first | {"page": [1]}], [first | {"width": "wide"}]]
    wrong_pages += [[first | {"lines": lines}] for lines in ([7], [first["lines"][0] | {"box": [1]}])]
    replies = [searchable(document | {"pages": pages}) for pages in wrong_pages]
    replies += [
        searchable(None),
        searchable(document, SAMPLE.read_bytes()),
        app.post("/searchable", files={"file": PDF}),
    ]
    assert [reply.status_code for reply in replies] == [400] * len(replies)
