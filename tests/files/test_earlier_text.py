"""A PDF that already holds text: what stays, what is replaced, and what is added."""

import io
from dataclasses import replace

import numpy as np
import pikepdf
import pytest
from pikepdf import Dictionary, Name

from ocrserve.document.tree import Notice, Words
from tests.support.commands import ocrserve
from tests.support.outputs import line_at, needs_poppler, page_of, pdfium_text, poppler_text, poppler_words, searchable
from tests.support.pdfs import DRAWING, blank, looks, stored, typed

pytestmark = needs_poppler

BODY = [line_at(f"Line {row} of the letter to our customer", 100, 100 + 40 * row) for row in range(8)]
HEADER = line_at("Received 12 May", 100, 30)
PAID, MISREAD = (line_at(f"It received {sum_} today", 100, 500) for sum_ in ("12,640.00", "l2,64O.OO"))
PAGE = page_of(*BODY, PAID)
SCAN = b"q 500 0 0 400 0 0 cm /Scan Do Q "


def text_of(*lines):
    return b"".join(map(typed, lines))


def invisible(*lines):
    return b"q 3 Tr " + text_of(*lines) + b"Q "


def own(line):
    return replace(line, origin="pdf")


def scan(content, count=1):
    pdf = blank(count, content)
    keys = {"Width": 1, "Height": 1, "BitsPerComponent": 8, "ColorSpace": Name.DeviceGray}
    for page in pdf.pages:
        page.Resources.XObject = Dictionary(Scan=pdf.make_stream(b"\xe0", Subtype=Name.Image, **keys))
        page.Resources.ExtGState = Dictionary(Clear=Dictionary(ca=0))
    return pdf


def words(content):
    found = poppler_text(content, "-raw").split()
    assert sorted(pdfium_text(content).split()) == sorted(found)
    return found


@pytest.mark.parametrize(
    "content",
    [
        SCAN + invisible(*BODY, MISREAD),
        text_of(*BODY, MISREAD) + SCAN,
        SCAN + b"/Clear gs " + text_of(*BODY, MISREAD),
        SCAN + invisible(*BODY, line_at("It received 12,640.08 today", 100, 500)),
        SCAN + invisible(*BODY, line_at("It received 112,640.00 today", 100, 500)),
        SCAN + invisible(*BODY),
        SCAN + invisible(*BODY, PAID, line_at("Pay 9,999.00", 100, 700)),
        SCAN + invisible(*BODY, PAID) * 2,
        SCAN + invisible(*BODY, PAID, PAID),
        SCAN + invisible(*BODY, PAID).replace(b"12,640.00", b"12, 640.00"),
        SCAN + invisible(*BODY) + b"BT 3 Tr /F1 13 Tf 52 140 Td (Itreceived12,640.00today) Tj ET",
        SCAN + b"7 Tr " + text_of(*BODY, MISREAD),
    ],
    ids=["misread", "under", "clear", "digit", "extra", "part", "no ink", "twice", "double", "cut", "glued", "clip"],
)
def test_a_layer_that_disagrees_is_replaced(content):
    original = stored(scan(content))
    result = searchable(original, PAGE)
    assert (words(result.content), result.warnings) == (PAGE.text.split(), ())
    assert looks(result.content) == looks(original)
    assert b"Helvetica" not in result.content


@pytest.mark.parametrize("content", [SCAN + invisible(*BODY, PAID), text_of(*BODY, PAID) + SCAN])
def test_a_layer_that_agrees_stays(content):
    assert searchable(original := stored(scan(content)), PAGE).content == original


def test_an_unsure_word_does_not_overrule_a_layer_unless_it_is_a_figure():
    def read_as(text):
        line = line_at(text, 100, 500)
        found = [word if word.text in PAID.text else replace(word, score=0.5) for word in line.words]
        return page_of(replace(line, words=Words(found)))

    original = stored(scan(SCAN + invisible(PAID)))
    assert searchable(original, read_as("It recelved 12,640.00 today")).content == original
    assert "12,648.00" in words(searchable(original, read_as("It received 12,648.00 today")).content)


@pytest.mark.parametrize("degrees", [0, 3, 20, 90, 180])
def test_a_second_run_changes_nothing(degrees):
    page = page_of(line_at("Invoice (März) 1,284.50", 500, 300, degrees), line_at("中文\U00020bb7", 700, 500, degrees))
    once = searchable(stored(blank(size=(400, 500), Rotate=90)), page).content
    assert searchable(once, page).content == once


def test_a_layer_in_a_form_goes_only_from_the_page_that_was_read():
    pdf = scan(SCAN + b"/Outer Do", count=2)
    box, resources = [0, 0, 500, 400], pdf.pages[0].Resources
    inner = pdf.make_stream(invisible(MISREAD) + text_of(HEADER), Subtype=Name.Form, BBox=box)
    within = Dictionary(Font=resources.Font, XObject=Dictionary(Inner=inner))
    resources.XObject.Outer = pdf.make_stream(b"/Inner Do", Subtype=Name.Form, BBox=box, Resources=within)
    pdf.pages[0].Resources = pdf.pages[1].Resources = pdf.make_indirect(resources)
    content = searchable(stored(pdf), page_of(own(HEADER), PAID), pages="1").content
    first, second, _ = (sorted(text.split()) for text in poppler_text(content).split("\f"))
    assert first == sorted(f"{HEADER.text} {PAID.text}".split())
    assert second == sorted(f"{HEADER.text} {MISREAD.text}".split())
    assert looks(content) == looks(stored(pdf))


@pytest.mark.parametrize(
    "hidden",
    [b"(stale) Tj", b"[-300 (st) 80 (ale) -900] TJ", b"(st) Tj [-500] TJ (ale) Tj", b"(stale) '", b'2 1 (a b) "'],
)
def test_visible_text_that_follows_hidden_text_stays_in_place(hidden):
    start = b"BT /F1 20 Tf 80 Tz 24 TL 0.8 0.6 -0.6 0.8 50 50 Tm 3 Tr "
    original = stored(blank(content=start + hidden + b" 0 Tr 90 Tz [-2000 (V)] TJ T* (W) Tj ET"))
    content = searchable(original, page_of()).content
    before = [(text, box) for text, box in poppler_words(original) if text in "VW"]
    assert [text for text, _ in poppler_words(content)] == ["V", "W"]
    assert np.allclose([box for _, box in poppler_words(content)], [box for _, box in before], atol=0.01)


def test_an_amount_that_was_painted_over_goes():
    cover = b"1 g 0 100 500 100 re f 0 g "
    original = stored(blank(content=typed(line_at("It received 91,250.00 today", 100, 500)) + cover + typed(PAID)))
    content = searchable(original, page_of(own(PAID))).content
    assert (words(content), looks(content)) == (PAID.text.split(), looks(original))


@pytest.mark.parametrize("kind", ["faint", "white", "clipping", "under a stamp", "switched off"])
def test_text_that_is_no_layer_is_never_touched(kind):
    content = {
        "faint": SCAN + b"0.86 g " + typed(MISREAD),
        "white": b"1 g " + typed(line_at("l2,64O.OO", 100, 700)),
        "clipping": b"q 7 Tr " + typed(line_at("l2,64O.OO", 100, 500)) + SCAN + b"Q",
        "under a stamp": typed(MISREAD),
        "switched off": SCAN + b"/OC /Other BDC " + typed(MISREAD) + b"EMC",
    }[kind]
    pdf = scan(content)
    if kind == "under a stamp":
        look = pdf.make_stream(b"1 g 0 0 500 400 re f", Subtype=Name.Form, BBox=[0, 0, 500, 400])
        pdf.pages[0].Annots = [pdf.make_indirect(Dictionary(Subtype=Name.Stamp, Rect=look.BBox, F=4, AP={"/N": look}))]
    if kind == "switched off":
        layer = pdf.make_indirect(Dictionary(Type=Name.OCG, Name="Other"))
        pdf.Root.OCProperties = Dictionary(OCGs=[layer], D=Dictionary(OFF=[layer]))
        pdf.pages[0].Resources.Properties = Dictionary(Other=layer)
    with pikepdf.open(io.BytesIO(searchable(stored(pdf), page_of(PAID)).content)) as after:
        assert after.pages[0].Contents[-1].read_bytes() == content


def test_a_layer_stays_where_nothing_could_be_read():
    signed = line_at("Alder Smith", 100, 700)
    page = replace(page_of(PAID), warnings=[Notice("unread_text", "", signed.box)])
    original = stored(scan(SCAN + invisible(MISREAD, signed)))
    assert words(searchable(original, page).content) == f"{PAID.text} {signed.text}".split()
    only_found = page_of(*(replace(line, text="", words=Words()) for line in (PAID, signed)))
    assert searchable(original, only_found).content == original


def test_a_layer_stays_where_its_script_cannot_be_judged():
    russian = line_at("Договор 17 аренды", 100, 100)
    earlier = searchable(stored(blank()), page_of(russian, MISREAD)).content
    content = searchable(earlier, page_of(line_at("Aoroeop 11 apeHgbl", 100, 100), PAID)).content
    assert words(content) == f"{PAID.text} {russian.text}".split()


def test_a_layer_that_cannot_be_taken_out_gets_a_warning_and_no_second():
    # PDFium makes nothing of text without a font.
    original = stored(scan(b"BT (lost) Tj ET " + invisible(MISREAD)))
    result = searchable(original, page_of(PAID))
    assert (result.content, result.warnings[0][:30]) == (original, "page 1 keeps hidden text that ")


def test_a_slip_on_a_typed_page_is_added():
    slip = line_at("SLIP 5530917", 100, 600)
    content = searchable(stored(blank(content=text_of(*BODY))), page_of(*map(own, BODY), slip)).content
    assert poppler_text(content).split() == page_of(*BODY, slip).text.split()


def test_visible_text_gets_no_second_layer():
    original = stored(blank(content=text_of(*BODY)))
    misread = line_at("Line 7 of the 1etter to our custorner", 100, 380)
    assert searchable(original, page_of(*BODY[:7], misread)).content == original


@pytest.mark.parametrize("kind", ["text", "annotation"])
def test_a_stamped_scan_gets_only_the_words_that_it_lacks(kind):
    pdf = blank(content=typed(HEADER) if kind == "text" else DRAWING)
    if kind == "annotation":
        box, resources = [0, 0, 500, 400], pdf.pages[0].Resources
        look = pdf.make_stream(typed(HEADER), Subtype=Name.Form, BBox=box, Resources=resources)
        pdf.pages[0].Annots = [pdf.make_indirect(Dictionary(Subtype=Name.Stamp, Rect=box, F=4, AP=Dictionary(N=look)))]
    page = page_of(line_at("Received 12 May by courier", 100, 30), *BODY)
    assert poppler_text(searchable(stored(pdf), page).content).split() == page.text.split()


@pytest.mark.parametrize("extracted", ["Lw uhfhlyhg 45/973133 wrgdb", "It received 98,640.00 today"])
def test_visible_text_that_extracts_wrongly_does_not_count(extracted):
    original = stored(blank(content=typed(line_at(extracted, 100, 500))))
    found = poppler_text(searchable(original, page_of(PAID)).content, "-raw")
    assert (found.count("12,640.00"), found.count("received"), extracted in found) == (1, 1, True)


def test_the_hard_cases_become_searchable(corpus, pristine, loaded_once, tmp_path):
    files = [corpus / "hard" / name for name in ("old-layer.pdf", "pasted-slip.pdf")]
    ocrserve("read", *files, "--repository", pristine, "--format", "pdf", "--out", tmp_path)
    renewed, slip = (words((tmp_path / f"{file.name}.pdf").read_bytes()) for file in files)
    assert [renewed.count(word) for word in ("12,640.00", "40917265", "88-3052.", "l2,64O.OO")] == [1, 1, 1, 0]
    assert (slip.count("5530917"), slip.count("12,640.00")) == (1, 1)
