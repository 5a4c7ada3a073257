"""Writing that the first reading passes over is read in another way, or reported."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from ocrserve.document.tree import Line, Word, Words
from ocrserve.ocr.geometry import bounds, parts
from ocrserve.ocr.ink.blobs import Ink, rectangle
from ocrserve.ocr.ink.marks import lone_digits, with_marks
from ocrserve.ocr.ink.strays import without_strays
from tests.support.typesetting import chinese_font, column, sheet

LETTER = [
    "Your payment of 3,918.45 reached us on 2 March",
    "and was credited to loan 55102874 on that day.",
    "The next sum of 612.30 is due in thirty days.",
]
ITEMS = ["Rent", "Wages", "Insurance", "Postage"]


@pytest.fixture
def read(models):
    return lambda image: models.model("sys").pipeline.read(np.array(image))


def unread(page):
    return [bounds(notice.box) for notice in page.warnings if notice.kind == "unread_text"]


def holds(box, x, y):
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]


def line_of(words, score=0.99, box=(0, 0, 300, 30)):
    box = rectangle(*box)
    places = parts(box, [(at / len(words), (at + 1) / len(words)) for at in range(len(words))])
    return Line(" ".join(words), score, box, Words(Word(*pair, score) for pair in zip(words, places, strict=True)))


def test_rules_specks_bars_and_pictures_are_not_writing(read):
    image, random = sheet((900, 600), column(40, 40, LETTER)), np.random.default_rng(0)
    draw = ImageDraw.Draw(image)
    draw.line([40, 160, 860, 160], "black", 2)
    for x in range(40, 860, 16):
        draw.line([x, 190, x + 8, 190], "black", 2)
    for x in range(40, 300, 9):
        draw.rectangle([x, 240, x + random.integers(1, 6), 290], "black")
    for x, y in random.integers((40, 320), (500, 580), (40, 2)):
        draw.ellipse([x, y, x + 2, y + 2], "black")
    draw.regular_polygon((760, 80, 36), 6, fill="navy")
    image.paste(Image.fromarray(random.integers(0, 255, (14, 18, 3), np.uint8)).resize((280, 220)), (580, 340))
    page = read(image)
    assert (page.text.splitlines(), unread(page)) == (LETTER, [])


@pytest.mark.parametrize(
    "foreign", ["Счёт на оплату номер 2041", "입금하여 주시기 바랍니다", "Số tiền chuyển khoản cuối kỳ 250.000"]
)
def test_a_script_that_is_not_read_gets_one_warning_with_its_box(read, foreign):
    page = read(sheet((800, 500), [(40, 40, LETTER[0]), *column(40, 300, [foreign] * 2)], font=chinese_font))
    (box,) = unread(page)
    assert holds(box, 100, 315)
    assert holds(box, 100, 350)
    assert not holds(box, 100, 55)
    assert all(line.text for line in page.lines)


def test_a_lone_dash_keeps_its_cell_and_a_detached_sign_its_amount(read):
    rows = [["-", "640.00"], ["73.15", "-"], ["-", "-"], ["2,905.38    -", "8.50"]]
    image = sheet((1240, 1000), column(40, 50, ITEMS, 44))
    for row, cells in enumerate(rows):
        for right, text in zip((700, 1000), cells, strict=True):
            ImageDraw.Draw(image).text((right, 50 + 44 * row), text, "black", ImageFont.load_default(24), "ra")
    expected = [cell.replace(" ", "") for item, cells in zip(ITEMS, rows, strict=True) for cell in (item, *cells)]
    assert read(image).text.replace(" ", "").splitlines() == expected


def test_a_missed_digit_is_found_under_one_whose_box_is_tight():
    image = np.asarray(
        sheet((600, 300), [*column(40, 50, ["5", "7"], 100), *column(200, 50, ITEMS[:2], 100)]).convert("RGB")
    )
    ink = Ink.of(image, [])
    above = next(ink.box(blob) for blob in range(1, len(ink.sizes)) if (ink.corners[blob] < 100).all())
    boxes = [above, *(rectangle(195, top - 7, 300, top + 23) for top in above[0, 1] + [0, 100])]
    lines = [Line(text, 1, box, Words([Word(text, box, 1)])) for text, box in zip(["5", *ITEMS], boxes, strict=False)]
    (found,) = lone_digits(Ink.of(image, lines), lines)
    assert bounds(found)[1] > 140


@pytest.mark.parametrize(("beside", "found"), [("18.90", 1), ("Paper", 0)])
def test_a_missed_digit_may_have_the_size_of_its_row_and_not_of_its_column(beside, found):
    page = sheet((600, 300), [(40, 150, "7"), (200, 150, beside)])
    ImageDraw.Draw(page).text((40, 60), "5", "black", font_size=16)
    boxes = rectangle(34, 58, 56, 84), rectangle(195, 150, 280, 180)
    lines = [Line(text, 1, box, Words([Word(text, box, 1)])) for text, box in zip(["5", beside], boxes, strict=True)]
    assert len(lone_digits(Ink.of(np.asarray(page.convert("L")), lines), lines)) == found


def ticked_form(gap):
    image = sheet((900, 700), column(64 + gap, 48, ITEMS, 50))
    draw = ImageDraw.Draw(image)
    for row in range(4):
        draw.rectangle([40, 50 + 50 * row, 64, 74 + 50 * row], outline="black", width=2)
    draw.line([45, 62, 51, 69, 68, 44], "black", 3)
    draw.line([46, 156, 58, 168, 52, 162, 46, 168, 58, 156], "black", 2)
    return image


@pytest.mark.parametrize("gap", [6, 20])
def test_a_ticked_box_is_told_from_an_empty_one(read, gap):
    assert read(ticked_form(gap)).text.split() == ["☑", "Rent", "☐", "Wages", "☑", "Insurance", "☐", "Postage"]


def test_a_drawn_box_is_found_beside_a_typed_label():
    typed = [line_of([item], box=(84, 47 + 50 * row, 200, 77 + 50 * row)) for row, item in enumerate(ITEMS)]
    rest = np.array(ticked_form(20))
    rest[:, 80:] = 255
    assert [line.text for line in with_marks(Ink.of(rest, typed), [], typed)] == ["☑", "☐", "☑", "☐"]


@pytest.mark.parametrize("colour", [(220, 40, 40), (40, 70, 200)])
def test_print_under_a_stamp_is_read(read, colour):
    stamp = Image.new("RGB", (700, 260), "white")
    draw = ImageDraw.Draw(stamp)
    draw.text((350, 130), "RECEIVED", colour, ImageFont.load_default(60), "mm", stroke_width=2)
    draw.rectangle([190, 90, 510, 170], outline=colour, width=4)
    stamp = np.array(stamp.rotate(12, Image.BICUBIC, fillcolor="white"))
    page = read((np.array(sheet((700, 260), column(60, 80, LETTER))) / 255 * stamp).astype(np.uint8))
    assert [line for line in page.text.splitlines() if line != "RECEIVED"] == LETTER


def test_dot_matrix_print_is_read(read):
    slip, dots = ["TOTAL DUE 5172.38", "SLIP 60419327"], Image.new("1", (120, 50))
    for row, text in enumerate(slip):
        ImageDraw.Draw(dots).text((6, 6 + 18 * row), text, 1, ImageFont.load_default_imagefont())
    image = Image.new("RGB", (840, 400), "white")
    for y, x in 7 * np.argwhere(np.array(dots)):
        ImageDraw.Draw(image).ellipse([x, y, x + 4, y + 4], "black")
    page = read(image)
    assert (page.text.splitlines(), unread(page)) == (slip, [])


def test_a_curled_page_is_read_along_its_lines(read):
    y, x = np.mgrid[:400, :700].astype(np.float32)
    page = read(
        cv2.remap(np.array(sheet((700, 400), column(60, 160, LETTER))), x, y + 70 * np.sin(x / 205), 1, None, 1)
    )
    assert (page.text.splitlines(), unread(page)) == (LETTER, [])
    first, *_, middle, _, _, _, _ = page.lines[0].words
    assert first.box[:, 1].mean() > middle.box[:, 1].mean() + 20


@pytest.mark.parametrize(
    ("words", "score", "left"),
    [
        ("一", 0.99, ""),
        ("元", 0.8, ""),
        ("103.77 米", 0.9, "103.77"),
        ("王", 0.99, "王"),
        ("Paid to 北 京", 0.85, "Paid to 北 京"),
        ("人 口", 0.99, "人 口"),
    ],
)
def test_a_latin_page_loses_specks_that_read_as_chinese_and_keeps_words(words, score, left):
    lines = [*(line_of(text.split()) for text in LETTER), line_of(words.split(), score)]
    assert [line.text for line in without_strays(lines)] == [*LETTER, left]


def test_a_chinese_page_keeps_every_sign():
    lines = [line_of(list("请于月底之前付款")), line_of(["一"]), line_of(["元"], 0.7), line_of(LETTER[0].split())]
    assert without_strays(lines) == lines


def test_chart_markers_do_not_come_as_chinese(read):
    image = sheet((900, 600), column(40, 40, LETTER))
    draw = ImageDraw.Draw(image)
    for x in range(100, 800, 120):
        draw.line([x, 260, x + 22, 260], "black", 3)
        draw.line([x, 360, x + 22, 360, x + 11, 360, x + 11, 349, x + 11, 371], "black", 2)
        draw.rectangle([x, 450, x + 18, 468], outline="black", width=2)
    assert all(character < "\N{CJK RADICAL REPEAT}" for character in read(image).text)
