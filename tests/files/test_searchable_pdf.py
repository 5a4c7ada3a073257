import io
import zlib
from dataclasses import replace

import numpy as np
import pikepdf
import pytest
from pikepdf import Array, Dictionary, Name

from ocrserve.document.codec import from_json, to_json
from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Line, Word, Words
from ocrserve.errors import InputError
from ocrserve.limits import Limits
from ocrserve.ocr.geometry import bounds
from ocrserve.outputs import format_named
from ocrserve.outputs.base import Original
from ocrserve.outputs.searchable import font
from ocrserve.outputs.searchable.writing import write
from tests.support.outputs import (
    document_of,
    line_at,
    needs_poppler,
    page_of,
    pdfium_text,
    poppler_text,
    poppler_words,
    searchable,
)
from tests.support.pdfs import DRAWING, HELVETICA, blank, looks, stored

pytestmark = needs_poppler

TEXTS = ["Invoice 2041 (März) \\ 1,284.50", "1 2 3", "中文识别\U00020bb7测试", "Total 合计 12"]
PAGE = page_of(*(line_at(text, 100, 100 + 40 * row) for row, text in enumerate(TEXTS)))
WORDS = " ".join(TEXTS).split()


def across(degrees):
    return np.array([-np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])


def assert_found(content, page, scale, within=3):
    """`scale` is in points a pixel, and `within` in points."""
    words = page.text.split()
    assert poppler_text(content).split() == poppler_text(content, "-raw").split() == words
    assert pdfium_text(content).split() == words
    assert_in_place(content, page, scale, within)


def assert_in_place(content, page, scale, within):
    wanted = []
    for line in page.lines:
        boxes = iter(line.words)
        for chunk in line.text.split():
            parts = [next(boxes)]
            while "".join(part.text for part in parts) != chunk:
                parts.append(next(boxes))
            wanted.append((chunk, np.multiply(bounds(np.vstack([part.box for part in parts])), scale)))
    found = poppler_words(content)
    assert len(found) == len(wanted)
    for text, box in wanted:
        assert min(abs(box - there).max() for same, there in found if same == text) < within, text


@pytest.mark.parametrize("rotate", [0, 90, 180, 270, -90])
@pytest.mark.parametrize("boxes", ["plain", "cropped", "moved", "overhanging"])
def test_the_words_are_in_order_and_in_place_on_any_page(rotate, boxes):
    width, height = (400, 500) if rotate % 180 else (500, 400)
    keys = {
        "plain": {},
        "cropped": {"MediaBox": [0, 0, 900, 700], "CropBox": [70, 30, 70 + width, 30 + height]},
        "moved": {"MediaBox": [width - 50, height + 20, -50, 20]},
        "overhanging": {"CropBox": [-40, -60, 900, 900]},
    }[boxes]
    original = stored(blank(size=(width, height), Rotate=rotate, **keys))
    content = searchable(original, PAGE).content
    assert_found(content, PAGE, 0.5, within=4)
    assert looks(content) == looks(original)


def test_a_huge_page_that_was_rendered_small():
    assert_found(searchable(stored(blank(size=(10_000, 8000), UserUnit=5)), PAGE).content, PAGE, 10, within=80)


@pytest.mark.parametrize("degrees", [90, 180, 270, 1, -1, 3, -3, 92, 177])
def test_text_in_any_direction(degrees):
    lines = [line_at(text, *(600 + 40 * row * across(degrees)), degrees) for row, text in enumerate(TEXTS)]
    page = page_of(*lines, size=(1250, 1250))
    assert_found(searchable(stored(blank(size=(625, 625))), page).content, page, 0.5, within=6)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_paragraphs_of_a_turned_scan_are_stored_in_order(degrees):
    page = page_of(
        *(line_at(text, *(600 + 150 * row * across(degrees)), degrees) for row, text in enumerate(TEXTS)),
        size=(1250, 1250),
    )
    content = searchable(stored(blank(size=(625, 625))), page).content
    # Without a flag, Poppler reverses the paragraphs of any text that runs upwards.
    for flags in [["-raw"], ["-layout"], []][: 2 if degrees == 270 else 3]:
        assert poppler_text(content, *flags).split() == WORDS


def test_widely_spaced_columns_are_read_one_after_the_other():
    lines = [
        line_at(f"{side} column {row}", x, 100 + 50 * row)
        for side, x in (("Left", 50), ("Right", 550))
        for row in range(5)
    ]
    assert_found(searchable(stored(blank()), page_of(*lines)).content, page_of(*lines), 0.5, within=4)


def test_vertical_chinese_is_read_from_the_right():
    page = page_of(*(line_at(text, 600 - 45 * row, 100, 90) for row, text in enumerate(["春眠不觉晓", "处处闻啼鸟"])))
    assert_found(searchable(stored(blank()), page).content, page, 0.5)


@pytest.mark.parametrize("degrees", [8, -8, 30, -45])
def test_steep_lines_keep_their_words_whole(degrees):
    page = page_of(line_at("Paid in full by transfer 中文识别", 200, 400, degrees))
    content = searchable(stored(blank()), page).content
    assert poppler_text(content, "-raw").split() == pdfium_text(content).split() == page.text.split()
    assert_in_place(content, page, 0.5, within=12 if abs(degrees) < 10 else 50)


def test_boxes_without_room_still_give_their_text():
    point = np.full((4, 2), 300, np.float32)
    narrow = line_at("a", 100, 100).box
    squeezed = Line(
        "much too long", 1, narrow, Words(Word(text, narrow[[0, 0, 3, 3]]) for text in ("much", "too", "long"))
    )
    page = page_of(
        squeezed, Line("wordless", 1, line_at("wordless", 100, 200).box), Line("dot", 1, point), Line("", 1, point)
    )
    assert poppler_text(searchable(stored(blank()), page).content, "-raw").split() == page.text.split()


@pytest.mark.parametrize(
    "drawing",
    [
        b"q q 2 0 0 2 30 30 cm " + DRAWING,
        b"0 0 9 9 re W n 0 1 -1 0 90 0 cm 9 Tc 50 Tz",
        DRAWING + b" BT",
        b"Q Q " + DRAWING,
    ],
)
def test_what_a_page_leaves_behind_does_not_move_the_text(drawing):
    original = stored(blank(content=drawing))
    content = searchable(original, PAGE).content
    assert poppler_words(content, "-q") == poppler_words(searchable(stored(blank()), PAGE).content)
    assert looks(content, "-q") == looks(original, "-q")


def test_each_page_of_a_long_file_gets_its_own_text():
    pages = [page_of(line_at(f"Sheet {number}", 100, 100), number=number) for number in range(1, 41)]
    content = searchable(stored(blank(40, content=(DRAWING + b" ") * 200)), *pages).content
    assert [text.strip() for text in poppler_text(content).split("\f")[:-1]] == [page.text for page in pages]


def test_a_page_without_contents_or_resources():
    pdf = blank()
    del pdf.pages[0].Contents, pdf.pages[0].Resources
    assert_found(searchable(stored(pdf), PAGE).content, PAGE, 0.5, within=4)


def test_all_else_stays_as_it_was():
    pdf = blank(3)
    contents = pdf.make_indirect(
        Array([pdf.make_stream(b"BT /OCR0 20 Tf 9 9 Td (Old) Tj ET"), pdf.make_stream(DRAWING)])
    )
    contents.append(pdf.make_stream(zlib.compress(DRAWING, 1), Filter=Name.FlateDecode))
    pdf.Root.Pages.Resources = Dictionary(Font=Dictionary(OCR0=Dictionary(HELVETICA)))
    for page in pdf.pages:
        page.Contents = contents
        del page.Resources
    note = Dictionary(Subtype=Name.Square, Rect=[300, 20, 400, 60], C=[1, 0, 0], Contents="Note")
    pdf.pages[1].Annots = [pdf.make_indirect(note)]
    pdf.docinfo.Title = "Títle"
    pdf.Root.Metadata = pdf.make_stream(b"<odd metadata", Type=Name.Metadata)
    with pdf.open_outline() as outline:
        outline.root.append(pikepdf.OutlineItem("Second", 1))
    original = stored(pdf, fix_metadata_version=False)
    content = searchable(original, page_of(*PAGE.lines, number=2), pages="2").content
    assert [text.split() for text in poppler_text(content).split("\f")] == [["Old"], [*WORDS, "Old"], ["Old"], []]
    assert looks(content) == looks(original)
    after = pikepdf.open(io.BytesIO(content))
    for page in after.pages:
        assert [part.read_raw_bytes() for part in page.Contents][-3:] == [part.read_raw_bytes() for part in contents]
    assert after.pages[0].Resources.Font.keys() == {"/OCR0"}
    assert (after.pages[1].Annots[0].Contents, after.docinfo.Title) == ("Note", "Títle")
    assert after.Root.Metadata.read_raw_bytes() == b"<odd metadata"
    assert after.Root.Outlines.First.Dest[0].objgen == after.pages[1].objgen


@pytest.mark.parametrize(("user", "given"), [("üser", "üser"), ("üser", "owner"), ("", None)])
@pytest.mark.parametrize("strength", [{"R": 3, "aes": False, "metadata": False}, {"R": 4}, {"R": 6}])
def test_encryption_is_kept(strength, user, given):
    allow = pikepdf.Permissions(print_highres=False, modify_other=False)
    original = stored(blank(), encryption=pikepdf.Encryption(user=user, owner="owner", allow=allow, **strength))
    content = searchable(original, PAGE, password=given).content
    assert pdfium_text(content, user).split() == WORDS
    before, after = (pikepdf.open(io.BytesIO(file), password="owner") for file in (original, content))
    assert after.owner_password_matched
    facts = [
        (pdf.allow, pdf.encryption.R, pdf.encryption.bits, pdf.encryption.stream_method) for pdf in (before, after)
    ]
    assert facts[0] == facts[1]
    if user:
        with pytest.raises(pikepdf.PasswordError):
            pikepdf.open(io.BytesIO(content))


def test_a_signed_pdf_gets_a_warning():
    pdf = blank()
    field = pdf.make_indirect(Dictionary(FT=Name.Sig, T="Signature"))
    group = pdf.make_indirect(Dictionary(T="Group"))
    group.Kids = [field, group]
    pdf.Root.AcroForm = Dictionary(Fields=[group], SigFlags=1)
    assert searchable(stored(pdf), PAGE).warnings == ()
    field.V = Dictionary(Type=Name.Sig, ByteRange=[0, 9, 19, 9], Contents=b"\0")
    assert "signature does not hold" in searchable(stored(pdf), PAGE).warnings[0]
    assert "signature holds" in searchable(stored(pdf), page_of()).warnings[0]


def test_a_document_and_its_json_give_the_same_file():
    original, page = stored(blank()), page_of(line_at(TEXTS[0], 100.4, 200.6, 1.3))
    copy = from_json(to_json(document_of(page)))
    assert searchable(original, page).content == searchable(original, *copy.pages).content


def test_a_full_font_is_followed_by_another(monkeypatch):
    monkeypatch.setattr(font, "MAX_CODE", 32)
    output = io.BytesIO()
    write(io.BytesIO(stored(blank())), [PAGE], ReadOptions(), Limits(), io.BytesIO(), output, archival=False)
    content = output.getvalue()
    with pikepdf.open(io.BytesIO(content)) as pdf:
        assert pdf.pages[0].Resources.Font.keys() >= {"/OCR0", "/OCR1"}
    assert_found(content, PAGE, 0.5, within=4)


def test_the_font_is_sound_and_draws_nothing():
    pdf = pikepdf.open(io.BytesIO(searchable(stored(blank()), PAGE).content))
    layer = pdf.pages[0].Contents[0]
    layer.write(layer.read_bytes().replace(b"3 Tr", b"0 Tr"))
    assert looks(stored(pdf)) == looks(stored(blank()))


def test_a_password_that_is_not_needed_does_no_harm():
    original = stored(blank(), encryption=pikepdf.Encryption(user="", owner="owner"))
    assert pdfium_text(searchable(original, PAGE, password="of another file").content).split() == WORDS


def test_lines_that_were_only_found_get_a_warning():
    found = page_of(Line("", 0.9, PAGE.lines[0].box))
    assert "got no text" in searchable(stored(blank()), found).warnings[0]
    assert searchable(stored(blank()), page_of()).warnings == ()


def test_a_damaged_file_is_an_input_error():
    with pytest.raises(InputError, match="damaged"):
        searchable(b"%PDF-1.7\n1 0 obj 7 endobj\n%%EOF", PAGE)


@pytest.mark.parametrize(("rotate", "rotation"), [(0, 90), (270, 180), (-90, 90)])
def test_upright_turns_a_page_and_its_text(rotate, rotation):
    size, lines = (
        (625, 625),
        [line_at(t, *(600 + 40 * row * across(-rotation)), -rotation) for row, t in enumerate(TEXTS)],
    )
    page, original = replace(page_of(*lines, size=(1250, 1250)), rotation=rotation), blank(size=size, Rotate=rotate)
    content = searchable(stored(original), page, upright=True).content
    assert looks(content) == looks(stored(blank(size=size, Rotate=(rotate + rotation) % 360)))
    assert poppler_text(content).split() == WORDS
    (_, first), (_, second), *_ = poppler_words(content)
    assert first[2] < second[0] and first[1] == pytest.approx(second[1])


def test_upright_turns_a_page_that_needs_no_text():
    content = searchable(stored(blank()), replace(page_of(), rotation=180), upright="true").content
    assert looks(content) == looks(stored(blank(Rotate=180)))
    with pytest.raises(InputError, match="upright is 'sideways'"):
        ReadOptions(upright="sideways")


def test_a_large_file_comes_in_pieces_that_make_the_whole(monkeypatch):
    whole = searchable(stored(blank()), PAGE).content
    monkeypatch.setattr("ocrserve.outputs.pdf.PIECE_BYTES", 500)
    original = Original(lambda: io.BytesIO(stored(blank())), ReadOptions(), Limits())
    pieces = [piece.content for piece in format_named("pdf").render(document_of(PAGE), original)]
    assert (max(map(len, pieces)), b"".join(pieces)) == (500, whole)
