"""The routes that open a file or take a document back, and the counts by version."""

import json

import httpx
import pytest

from ocrserve.document.codec import json_bytes, plain
from ocrserve.document.tree import Document, Page
from ocrserve.outputs import FORMAT_NAMES
from tests.frontends.test_app import described
from tests.support.blocks import pages_of, table
from tests.support.jobs import without_times
from tests.support.pictures import SAMPLE, long_pdf

STATEMENT = {"file": ("statement.png", SAMPLE.with_name("statement.png").read_bytes())}


@pytest.fixture
def app(lite_server):
    with httpx.Client(base_url=lite_server.app, timeout=60) as client:
        yield client


def test_pages_are_counted_without_reading(app):
    files = {"file": ("five.pdf", long_pdf(5))}
    assert described(app.post("/pages", files=files, data={"pages": "2,4-"})) == {"page_count": 5, "pages": [2, 4, 5]}
    assert app.post("/pages", files={"file": ("note.txt", b"Hello")}).json()["error"].startswith("note.txt: this is")


def test_a_part_is_finished_and_given_in_every_format_without_reading(app, lite_server):
    part = app.post("/read?task=structure", files=STATEMENT, data={"ocrserve_part": "true"})
    whole = app.post("/read?task=structure", files=STATEMENT)
    assert "unfinished" in part.json()["pages"][0]
    read, formats, given = lite_server.metric("ocrserve_pages_total"), app.get("/server").json()["formats"], {}
    for name, needs_file in [(format["name"], format["needs_file"]) for format in formats]:
        reply = app.post(f"/export?format={name}", files={"document": part.content})
        if needs_file:
            assert "send the file too" in reply.json()["error"]
            reply = app.post(f"/export?format={name}", files={"document": part.content} | STATEMENT)
        given[name] = reply.raise_for_status().content
    assert (tuple(given), lite_server.metric("ocrserve_pages_total")) == (FORMAT_NAMES, read)
    assert without_times(given["json"]) == without_times(whole.content)
    assert given["xlsx"] == app.post("/read?format=xlsx", files=STATEMENT).content


def test_tables_come_joined_over_their_pages(app):
    def asked(pages):
        document = Document("a.pdf", "cpu", {}, {}, pages, page_count=2)
        return app.post("/tables", files={"document": json_bytes(document)})

    pages = pages_of(table(["Item|Sum", "Rent|5"]), [table(["Item|Sum", "Gas|7"], continues=True), table(["a|b"])])
    texts = [[[cell["text"] for cell in row] for row in rows] for rows in described(asked(pages))["tables"]]
    assert texts == [[["Item", "Sum"], ["Rent", "5"], ["Gas", "7"]], [["a", "b"]]]
    assert asked([Page(1, 9, 9)]).json()["error"].endswith("Read it with the task structure.")


@pytest.mark.parametrize(
    ("cell", "page"),
    [
        *[({key: value}, {}) for key, value in [("row", 10**9), ("column", -1), ("row_span", 0), ("column_span", 2)]],
        ({}, {"entities": [], "pairs": [{"question": 0, "answer": 1}]}),
        ({}, {"unfinished": {"task": "structure", "settings": {}}}),
    ],
)
def test_a_document_that_no_reading_gives_is_refused(app, cell, page):
    def export():
        return app.post("/export?format=xlsx", files={"document": json.dumps(document).encode()})

    document = plain(Document("a.png", "cpu", {}, {}, pages_of(table(["a|b", "1|2"])), page_count=1))
    assert export().is_success
    document["pages"][0]["blocks"][0]["cells"][0] |= cell
    document["pages"][0] |= page
    assert (reply := export()).status_code == 400 and "the JSON that /read gave" in reply.json()["error"]


def test_requests_are_counted_with_their_latency(app):
    def counts():
        return next(entry for entry in described(app.get("/models/stats"))["versions"] if entry["name"] == "det")

    before = counts()
    for content in (SAMPLE.read_bytes(), b"No picture"):
        app.post("/detect", files={"file": content})
    after = counts()
    assert [after[key] - before[key] for key in ("requests", "failed", "cancelled")] == [2, 1, 0]
    assert after["mean_seconds"] > 0 and after["recent_seconds"] > 0
