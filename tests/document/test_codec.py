import json
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ocrserve_client
from ocrserve.document import tree
from ocrserve.document.codec import from_json, to_json
from ocrserve.document.options import OPTIONS
from ocrserve.errors import OcrServeError
from ocrserve_client.options import Options
from ocrserve_client.results import document_of

BOX = [[1, 2], [30, 2], [30, 12], [1, 12]]


def content(text="Total"):
    warning = {"kind": "unknown_option", "message": "No.", "box": None}
    line = {
        "text": text,
        "score": 0.9,
        "box": BOX,
        "words": [{"text": text, "box": BOX, "score": 0.8}],
        "origin": "pdf",
    }
    page = {"page": 2, "width": 40, "height": 20, "rotation": 90, "text": text, "lines": [line]}
    page |= {"warnings": [warning | {"box": BOX}], "pairs": [{"question": 0, "answer": 0}], "picture": "/9j/"}
    page |= {"entities": [{"id": 0, "label": "answer", "text": text, "score": 0.7, "box": BOX}]}
    head = {"source": text, "device": "cpu", "models": {"sys": "3"}, "time_profile": {"all": 0.25}, "page_count": 5}
    return head | {"model_digests": {"sys": "5f0c"}, "warnings": [warning], "pages": [page]}


def again(found):
    return json.loads(to_json(from_json(json.dumps(found).encode())))


@given(st.text(st.characters(exclude_categories=["Cs"])) | st.just("scan-\udcff.png"))
def test_any_text_comes_back(text):
    assert again(content(text)) == content(text)


def test_the_keys_of_a_later_release_come_back_at_every_level():
    later = content()
    page = later["pages"][0]
    for node in (later, page, *page["lines"], *page["lines"][0]["words"], *page["entities"], *page["warnings"]):
        node |= {"figures": [{"lines": [], "words": []}], "extra": 1, "number": None}
    assert again(later) == later


def test_a_model_may_have_the_name_of_a_key():
    named = content() | {"models": {"words": "1", "lines": "2"}}
    assert from_json(json.dumps(named).encode()).models == {"words": 1, "lines": 2}


def test_a_document_of_the_first_release_opens():
    line = {"text": "Total", "score": 0.9, "box": BOX, "words": [{"text": "Total", "box": BOX}]}
    page = {"page": 2, "width": 40, "height": 20, "rotation": 0, "text": "Total", "lines": [line]}
    first = {"source": "a", "device": "cpu", "models": {}, "time_profile": {}, "pages": [page]}
    for document in (from_json(json.dumps(first).encode()), document_of(first, "a")):
        (found,) = document.pages[0].lines
        assert (document.page_count, found.origin) == (2, "ocr")
        assert [word.score for word in found.words] == [pytest.approx(0.9)]


@pytest.mark.parametrize(
    "change",
    [
        {"pages": 3},
        {"pages": [{"page": 1}]},
        {"models": {"sys": "one"}},
        {"source": None},
        {"deep": json.loads("[" * 600 + "]" * 600)},
    ],
)
def test_what_is_no_document_is_refused(change):
    with pytest.raises(OcrServeError, match="not a document"):
        from_json(json.dumps(content() | change).encode())


def test_numbers_are_rounded_only_in_json():
    line = tree.Line("a", 0.123456, np.array(BOX, np.float32) + 0.4)
    document = tree.Document("a", "cpu", {}, {"all": 1.00004}, [tree.Page(1, 40, 20, [line])], page_count=1)
    written = json.loads(to_json(document))
    assert written["time_profile"] == {"all": 1.0}
    assert written["pages"][0]["lines"] == [{"text": "a", "score": 0.1235, "box": BOX, "words": [], "origin": "ocr"}]
    assert "entities" not in written["pages"][0]


@pytest.mark.parametrize("name", ["Document", "Page", "Line", "Word", "Entity", "Pair", "Notice", "Block", "Cell"])
def test_the_client_has_every_field(name):
    keys = {field.metadata.get("alias", field.name) for field in fields(getattr(tree, name))} - {
        "extra",
        "picture",
        "unfinished",
    }
    assert {field.name for field in fields(getattr(ocrserve_client, name))} == keys


def test_the_client_fills_every_field():
    document = document_of(content(), "a")
    page = document.pages[0]
    assert (document.page_count, page.lines[0].origin, page.lines[0].words[0].score) == (5, "pdf", 0.8)
    assert [warning.box for warning in (*document.warnings, *page.warnings)] == [None, tuple(map(tuple, BOX))]


def test_the_client_has_every_option():
    assert list(Options.__annotations__) == list(OPTIONS)
