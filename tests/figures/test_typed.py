"""A PDF's own text is taken where it is what the page shows."""

import io
import zlib
from contextlib import closing

import numpy as np
import pikepdf
import pytest
from pikepdf import Dictionary, Name
from PIL import Image, ImageDraw

from ocrserve.dataplane.scheduler import Scheduler
from ocrserve.document.options import ReadOptions
from ocrserve.errors import InputError
from ocrserve.limits import Limits
from ocrserve.ocr.detect.detector import Detector
from ocrserve.ocr.geometry import bounds
from ocrserve.outputs.base import Original
from ocrserve.outputs.pdf import FORMAT as SEARCHABLE
from tests.support.decoding import decode
from tests.support.outputs import pdfium_text
from tests.support.typesetting import chinese_font, sheet

PAID = "Paid 12,640.00 on 14 March"
DIGITS = "0123456789"


def shown(text, x=10, y=40, size=11, before=""):
    return f"q BT {before} /F {size} Tf 1 0 0 1 {x} {y} Tm ({text}) Tj ET Q "


def unicode_map(pdf, texts):
    pairs = "".join(
        f"1 beginbfchar <{code:02x}> <{text.encode('utf-16-be').hex()}> endbfchar\n" for code, text in texts
    )
    return pdf.make_stream(f"begincmap 1 begincodespacerange <00> <ff> endcodespacerange\n{pairs}endcmap".encode())


def helvetica(claims=None):
    def font(pdf):
        made = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
        if claims:
            made.ToUnicode = unicode_map(pdf, [(code, claims.get(chr(code), chr(code))) for code in range(32, 127)])
        return made

    return font


def drawn_font(characters, looks):
    """A Type 3 font, in a unit of its own, whose codes from 65 on are the characters."""

    def font(pdf):
        glyphs, widths = {}, []
        for code, character in enumerate(characters, 65):
            face = chinese_font(48)
            widths.append(width := round(face.getlength(looks(character))))
            ImageDraw.Draw(image := Image.new("1", (width, 64), 1)).text((0, 48), looks(character), 0, face, "ls")
            left, top, right, bottom = image.point(lambda value: not value).getbbox() or (0, 0, 0, 0)
            picture = f"{width} 0 0 64 0 -16 cm BI /W {width} /H 64 /IM true /F /AHx ID {image.tobytes().hex()}> EI"
            glyphs[f"/g{code}"] = pdf.make_stream(
                f"{width} 0 {left} {48 - bottom} {right} {48 - top} d1 {picture}".encode()
            )
        return Dictionary(
            Type=Name.Font,
            Subtype=Name.Type3,
            FontBBox=[0, -16, 48, 48],
            FontMatrix=[1 / 4.8, 0, 0, 1 / 4.8, 0, 0],
            FirstChar=65,
            LastChar=64 + len(widths),
            Widths=widths,
            CharProcs=Dictionary(glyphs),
            Encoding=Dictionary(Differences=[65, *map(Name, glyphs)]),
            ToUnicode=unicode_map(pdf, enumerate(characters, 65)),
        )

    return font


def in_drawn_font(text, looks=str):
    characters = sorted(set(text))
    codes = "".join(f"\\{65 + characters.index(character):o}" for character in text)
    return typed_pdf(shown(codes, size=1.1), font=drawn_font(characters, looks))


def typed_pdf(*contents, font=None, scan=None, **entries):
    """Each page is 220 by 60 points. `/Scan Do` puts a picture of the text `scan` on its lower half."""
    pdf = pikepdf.new()
    resources = Dictionary(Font=Dictionary(F=pdf.make_indirect((font or helvetica())(pdf))))
    if scan:
        picture = zlib.compress(sheet((611, 83), [(28, 25, scan)], 30).convert("L").tobytes())
        about = {"Width": 611, "Height": 83, "ColorSpace": Name.DeviceGray, "BitsPerComponent": 8}
        resources.XObject = Dictionary(
            Scan=pdf.make_stream(picture, Subtype=Name.Image, Filter=Name.FlateDecode, **about)
        )
    for content in contents:
        page = pdf.add_blank_page(page_size=(220, 60)).obj
        page.Contents = pdf.make_stream(content.replace("/Scan Do", "q 220 0 0 30 0 0 cm /Scan Do Q").encode())
        page.Resources = resources
        for key, value in entries.items():
            page[f"/{key}"] = value
    pdf.save(file := io.BytesIO())
    return file.getvalue()


@pytest.fixture(scope="module")
def read(cpu, models):
    with closing(Scheduler(cpu, Limits())) as scheduler:
        yield lambda content, task="sys", **options: scheduler.read(
            models.model(task), io.BytesIO(content), "test", ReadOptions(**options)
        )


@pytest.fixture
def no_detector(monkeypatch):
    monkeypatch.setattr(Detector, "detect", lambda *_, **__: pytest.fail("the detector ran"))


def lines(document):
    return [(line.origin, line.text) for line in document.lines]


def test_typed_lines_are_exact_and_need_no_detector(read, no_detector):
    shade_and_rules = "0.9 g 0 30 220 25 re f 0 g 5 5 210 50 re S 5 30 m 215 30 l S "
    document = read(typed_pdf(shade_and_rules + shown("Ref lI10-O0", y=15) + shown(PAID)))
    assert lines(document) == [("pdf", PAID), ("pdf", "Ref lI10-O0")]
    assert [(word.text, word.score) for word in document.lines[0].words] == [(word, 1) for word in PAID.split()]
    assert document.lines[0].score == 1


def test_pixels_alone_are_read_on_request_and_by_the_detector(read):
    content = typed_pdf(shown(PAID))
    assert lines(read(content, text_layer="ignore")) == [("ocr", PAID)]
    assert lines(read(content, "det")) == [("ocr", "")]
    with pytest.raises(InputError, match="auto, ignore"):
        ReadOptions(text_layer="never")


@pytest.mark.parametrize(
    ("entries", "rotation"),
    [({}, 0), ({"Rotate": 90, "CropBox": [5, 20, 200, 58]}, 270), ({"Rotate": 180, "UserUnit": 2}, 180)],
)
def test_boxes_lie_on_the_ink_of_a_turned_or_cropped_page(read, no_detector, entries, rotation):
    (page,) = read(content := typed_pdf(shown(PAID), **entries)).pages
    ink = np.argwhere(decode(content)[1][..., 0] < 128)[:, ::-1]
    (line,), unit = page.lines, entries.get("UserUnit", 1)
    assert (line.text, page.rotation) == (PAID, rotation)
    assert np.abs(np.subtract(bounds(line.box), bounds(ink))).max() < 10 * unit
    first, *_, last = line.words
    assert np.allclose([first.box[0], last.box[2]], line.box[[0, 2]], atol=1)
    along = (line.box[1] - line.box[0]) / np.hypot(*line.box[1] - line.box[0])
    assert along.round().tolist() == {0: [1, 0], 270: [0, 1], 180: [-1, 0]}[rotation]


@pytest.mark.parametrize(
    "hidden",
    [
        pytest.param(shown("9,250.00", y=15) + "1 g 5 10 100 16 re f 0 g ", id="painted over"),
        pytest.param(shown("9,250.00", y=15, before="3 Tr"), id="invisible"),
        pytest.param(shown("9,250.00", y=15, before="1 g"), id="white"),
        pytest.param("q 0.5 g 0 0 220 30 re f " + shown("9,250.00", y=15) + "Q ", id="grey on grey"),
        pytest.param("q 0 0 5 5 re W n " + shown("9,250.00", y=15) + "Q ", id="clipped"),
        pytest.param(shown("9,250.00", y=-30), id="off the page"),
        pytest.param(shown("Paid 12,840.00 on 14 March") + "1 g 0 0 220 60 re f 0 g ", id="beneath new text"),
        pytest.param(shown(PAID) + "1 g 0 0 220 60 re f 0 g ", id="beneath the same text"),
        pytest.param(shown("Paid 99,999.99", before="1 g"), id="white beneath new text"),
    ],
)
def test_hidden_text_is_left_out(read, no_detector, hidden):
    assert lines(read(typed_pdf(hidden + shown(PAID)))) == [("pdf", PAID)]


def test_digits_that_a_new_amount_shares_with_the_hidden_one_are_kept(read):
    assert lines(read(typed_pdf(shown("250") + "1 g 0 0 220 60 re f 0 g " + shown("280")))) == [("pdf", "280")]


def test_a_colour_as_bright_as_its_background_is_seen(read):
    content = typed_pdf(shown("Due", y=15) + "0 0.5 0 rg 0 30 220 30 re f " + shown(PAID, before="1 0 0 rg"))
    assert lines(read(content)) == [("pdf", PAID), ("pdf", "Due")]


def test_a_scan_is_read_in_spite_of_an_earlier_layer(read):
    for content in ("/Scan Do " + shown("SLIP 5S3O9l7", y=10, before="3 Tr"), shown("SLIP 5S3O9l7", y=10) + "/Scan Do"):
        assert lines(read(typed_pdf(content, scan="SLIP 5530917"))) == [("ocr", "SLIP 5530917")]


def test_a_pasted_scan_is_read_and_only_its_text_is_added_to_the_pdf(read):
    document = read(content := typed_pdf(shown(PAID) + "/Scan Do", scan="SLIP 5530917"))
    assert lines(document) == [("pdf", PAID), ("ocr", "SLIP 5530917")]
    (made,) = SEARCHABLE.render(document, Original(lambda: io.BytesIO(content), ReadOptions(), Limits()))
    assert sorted(pdfium_text(made.content).split()) == sorted(f"{PAID} SLIP 5530917".split())


def test_text_over_a_picture_of_itself_comes_once(read):
    content = typed_pdf("/Scan Do " + shown("SLIP 5530917", y=10.5, size=10.5, before="1 0 0 rg"), scan="SLIP 5530917")
    assert lines(read(content)) == [("pdf", "SLIP 5530917")]


def test_a_replacement_text_counts_for_a_ligature_and_not_for_a_figure(read):
    def replaced(text, glyphs):
        return f"/Span <</ActualText ({text})>> BDC ({glyphs}) Tj EMC"

    content = f"BT /F 11 Tf 10 40 Td (Of) Tj {replaced('fi', 'fi')} (ce) Tj 0 -25 Td {replaced('9,850', '1,250')} ET"
    assert lines(read(typed_pdf(content))) == [("pdf", "Office"), ("ocr", "1,250")]


def test_a_scan_on_its_side_does_not_turn_a_typed_page(read):
    content = shown(PAID, size=8) + shown(PAID, y=20, size=8) + "q 0 0.6 -0.6 0 210 0 cm /Scan Do Q"
    (page,) = read(typed_pdf(content, scan="Bank draft 53")).pages
    assert (page.rotation, sorted(line.text for line in page.lines)) == (0, ["Bank draft 53", PAID, PAID])
    assert min(line.box[:, 0].min() for line in page.lines if line.origin == "ocr") > 500


@pytest.mark.parametrize(
    "claims",
    [
        pytest.param({chr(code): chr(code + 1) for code in range(33, 126)}, id="all"),
        pytest.param({"4": "7"}, id="one digit"),
        pytest.param(dict(zip(DIGITS, "ABCDEFGHIJ", strict=True)), id="digits as letters"),
        pytest.param({"0": "O"}, id="zero as a letter"),
        pytest.param({".": " "}, id="point as a space"),
        pytest.param({chr(code): chr(code + 0xAC00) for code in range(33, 127)}, id="as another script"),
    ],
)
def test_a_font_with_a_wrong_map_is_read_by_its_looks(read, claims):
    assert lines(read(typed_pdf(shown(PAID), font=helvetica(claims)))) == [("ocr", PAID)]


def test_a_digit_that_first_comes_on_a_later_page_is_tried_there(read):
    content = typed_pdf(shown(PAID), shown("Paid 1,270.00"), font=helvetica({"7": "1"}))
    assert lines(read(content)) == [("pdf", PAID), ("ocr", "Paid 1,270.00")]


@pytest.mark.parametrize("text", ["Счёт на оплату номер 2041", "合计金额 1,250.00 元"])
def test_other_scripts_are_exact(read, no_detector, text):
    assert lines(read(in_drawn_font(text))) == [("pdf", text)]


def test_right_to_left_text_comes_in_logical_order(read, no_detector):
    total, with_tax = "\u05dc\u05ea\u05e9\u05dc\u05d5\u05dd", "\u05db\u05d5\u05dc\u05dc"
    standing = f"({with_tax[::-1]}) 1,250.00 Alder Ltd {total[::-1]}"
    # No font here has Hebrew, so signs that the recogniser does not know either stand in.
    document = read(in_drawn_font(standing, lambda c: c if c.isascii() else chr(0x3131 + ord(c) % 16)))
    assert lines(document) == [("pdf", f"{total} Alder Ltd 1,250.00 ({with_tax})")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        pytest.param(shown("The \\256rst \\257oor"), ["The first floor"], id="ligatures"),
        pytest.param(
            shown("Total bill 11.00") + shown("Total", 10.3, 40.2) + shown("bill 11.00", 37.8, 40.2),
            ["Total bill 11.00"],
            id="fake bold",
        ),
        pytest.param(shown("extra~") + shown("ordinary", y=25), ["extra-", "ordinary"], id="soft hyphen"),
        pytest.param(shown("Caf\\302", 10) + shown("e", 25.8), ["Café"], id="accent"),
        pytest.param(shown("4,250") + shown("1", 37.6, 44, 7), ["4,250¹"], id="footnote"),
        pytest.param(shown("Fee........17.94"), ["Fee ........ 17.94"], id="leader"),
        pytest.param(shown("NET PAY 250", before="2 Tc"), ["NET PAY 250"], id="spaced out"),
        pytest.param(shown("05 May     Rent     850.00"), ["05 May", "Rent", "850.00"], id="cells"),
        pytest.param(shown("12") + shown("340", 28) + "25 5 m 25 55 l S", ["12", "340"], id="ruled cells"),
        pytest.param(shown("0", 22.2) + shown("5", 16.1) + shown("7"), ["750"], id="stored backwards"),
        pytest.param("q 0.94 0.34 -0.34 0.94 20 -30 cm " + shown("Copy 75") + "Q", ["Copy 75"], id="slanting"),
    ],
)
def test_lines_come_out_clean(read, no_detector, content, expected):
    font = helvetica({"~": "\N{SOFT HYPHEN}"})

    def with_soft_hyphen(pdf):
        made = font(pdf)
        made.Encoding = Dictionary(Differences=[126, Name.hyphen, 174, Name.fi, Name.fl, 194, Name.acute])
        return made

    assert lines(read(typed_pdf(content, font=with_soft_hyphen))) == [("pdf", text) for text in expected]


def test_odd_text_harms_nothing(read, no_detector):
    odd = shown(" ") + shown("x", size=0) + shown("x", y=9e5, size=1e5) + "BT /F 9 Tf 0 0 0 0 5 5 Tm (x) Tj ET "
    assert lines(read(typed_pdf(odd + shown(PAID, y=15)))) == [("pdf", PAID)]
