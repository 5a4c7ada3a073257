import json
import tracemalloc
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrserve.document.codec import from_json
from ocrserve.document.tree import Line, Word, Words
from ocrserve.errors import OcrServeError
from tests.support.outputs import document_of, line_at, page_of, rendered

FIRST = page_of(line_at("Total 合计 12", 10.4, 20.6), line_at("Stamp", 990, 700, 90))
DOCUMENT = document_of(FIRST, page_of(number=2), replace(FIRST, number=5, rotation=270, picture=b"\xff\xd8"))
# Surrogates too, which stand for the bytes of a name that is not UTF-8.
ANY_TEXT = st.text(st.characters(exclude_categories=()) | st.sampled_from("<>&\"';{}]\0\x0b\udcff\uffff"), min_size=1)


def writer(name):
    return lambda document: rendered(name, document).content


to_txt, to_json, to_hocr = map(writer, ("txt", "json", "hocr"))


def elements(hocr, kind):
    return ElementTree.fromstring(hocr).findall(f".//*[@class='{kind}']")


def test_txt_keeps_the_place_of_a_blank_page():
    assert to_txt(DOCUMENT).decode().split("\f") == ["Total 合计 12\nStamp\n", "", "Total 合计 12\nStamp\n"]


def test_json_is_one_line_that_reads_back_to_the_same_outputs():
    content = to_json(DOCUMENT)
    assert content.index(b"\n") == len(content) - 1
    assert [(page["page"], page["rotation"]) for page in json.loads(content)["pages"]] == [(1, 0), (2, 0), (5, 270)]
    for write in (to_txt, to_json, to_hocr):
        assert write(from_json(content)) == write(DOCUMENT)


@pytest.mark.parametrize("content", [b"<html>", b"[]", b'{"models": {}}', b'{"lines": []}'])
def test_other_json_is_refused(content):
    with pytest.raises(OcrServeError, match="not a document"):
        from_json(content)


def test_hocr_has_the_pages_lines_and_words():
    hocr = to_hocr(DOCUMENT)
    assert elements(hocr, "ocr_page")[2].get("title") == 'image "scan"; bbox 0 0 1000 800; ppageno 4'
    assert [("".join(line.itertext()), line.get("title")) for line in elements(hocr, "ocr_line")[:2]] == [
        ("Total 合计 12", "bbox 10 21 193 51; baseline 0.0000 0"),
        ("Stamp", "bbox 960 700 990 784; textangle 270"),
    ]
    words = elements(hocr, "ocrx_word")
    assert [word.text for word in words[:4]] == ["Total", "合", "计", "12"]
    assert words[0].get("title") == "bbox 10 21 94 51; x_wconf 50"
    assert words[1].get("title").endswith("x_wconf 51")
    names = [element.get("id") for element in ElementTree.fromstring(hocr).findall(".//*[@id]")]
    assert len(set(names)) == len(names)


def test_hocr_follows_a_skewed_line_and_stays_on_the_page():
    (line,) = elements(to_hocr(document_of(page_of(line_at("Skewed line", 900, -5, 3)))), "ocr_line")
    assert line.get("title") == "bbox 898 0 1000 34; baseline 0.0536 -9"


@given(text=ANY_TEXT, source=ANY_TEXT)
def test_any_text_stays_text(text, source):
    box = FIRST.lines[0].box
    document = document_of(page_of(Line(text, 1, box, Words([Word(text, box)]))), source=source)
    hocr = to_hocr(document)
    ((page,), (word,)) = elements(hocr, "ocr_page"), elements(hocr, "ocrx_word")
    assert (len(word), page.get("title").count(";"), page.get("title").count('"')) == (0, 2, 2)
    if text.isprintable():
        assert word.text == from_json(to_json(document)).pages[0].text == text


@pytest.mark.parametrize("write", [to_json, to_hocr], ids=["json", "hocr"])
def test_writing_takes_little_more_memory_than_the_output(write):
    document = document_of(*[page_of(*FIRST.lines * 5)] * 100)
    tracemalloc.start()
    try:
        size = len(write(document))
        assert tracemalloc.get_traced_memory()[1] < 1.6 * size
    finally:
        tracemalloc.stop()
