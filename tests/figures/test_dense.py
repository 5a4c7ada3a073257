"""Close columns of short cells, and rows that converge."""

import random

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from benchmarks.figures.pages import Style, table
from ocrserve.document.tree import Line, Word, Words
from ocrserve.ocr.detect.stacks import with_stacks_mended
from ocrserve.ocr.geometry import overlaps, sides
from ocrserve.ocr.order.reading_order import in_reading_order
from ocrserve.ocr.recognise.lone import in_its_column
from ocrserve.ocr.recognise.signs import with_lost_minus
from tests.support.typesetting import chinese_font, column, sheet


def box(left, top, right, bottom):
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)


def mended(page, boxes):
    lines = [Line("", 0.9, found) for found in boxes]
    return [line.box for line in with_stacks_mended(np.asarray(page), 0.5, lines, [], map)]


@pytest.mark.parametrize(
    "style",
    [Style(None, 8, 1.15), Style(None, 9, 1.1, lining="shaded", quality="scan", degrees=1.5)],
    ids=["clean", "scanned"],
)
def test_each_cell_of_a_tight_statement_is_read_in_its_row(models, style):
    page, rows = table(style, ["date", "amount", "code", "count", "price"], 12, random.Random(1))
    read = models.model("sys").pipeline.read(np.asarray(page.convert("RGB")))
    assert read.text.upper().split() == [cell for row in rows for cell in row]


@pytest.mark.parametrize("inverted", [False, True])
def test_a_box_over_a_column_becomes_a_box_for_each_row(inverted):
    page = sheet((300, 260), column(120, 40, ["35", "7", "208", "64", "90", "11"], step=27))
    boxes = mended(page.point(lambda level: 255 - level) if inverted else page, [box(112, 38, 168, 206)])
    assert sorted(round((found[:, 1].mean() - 55) / 27) for found in boxes) == list(range(6))
    assert all(sides(found)[1] < 30 for found in boxes)


@pytest.mark.parametrize("found", [[box(294, 38, 320, 152)], []], ids=["in part", "not at all"])
def test_each_digit_of_a_column_gets_a_box_however_little_was_found(found):
    page = sheet((500, 260), column(30, 40, ["Balance due"] * 6, step=27) + column(300, 40, "358649", step=27))
    labels = [box(26, 42 + 27 * row, 166, 68 + 27 * row) for row in range(6)]
    assert len(mended(page, [*labels, *found])) == 12


def test_a_number_on_its_side_stays_one_line():
    page = sheet((500, 260), column(30, 40, ["Balance due"] * 6, step=27))
    page.paste(sheet((150, 34), [(4, 2, "8035526490")]).rotate(-90, expand=True), (300, 40))
    boxes = [*(box(26, 42 + 27 * row, 166, 68 + 27 * row) for row in range(6)), box(302, 38, 330, 190)]
    np.testing.assert_array_equal([found for found in mended(page, boxes) if found[0, 0] > 200], boxes[-1:])


def test_chinese_that_runs_downwards_stays_one_line():
    page = sheet((200, 260), column(80, 30, "个人工作经历", step=32), font=chinese_font)
    np.testing.assert_array_equal(mended(page, [box(74, 26, 110, 222)]), [box(74, 26, 110, 222)])


def test_a_total_of_double_height_is_not_cut_into_two_rows():
    page = sheet((300, 260), column(100, 30, ["21.00", "14.26", "35.80", "60.45"], step=27))
    page.paste(sheet((70, 30), [(0, 0, "22.25")]).resize((70, 60)), (100, 136))
    boxes = [*(box(96, 32 + 27 * row, 168, 58 + 27 * row) for row in range(4)), box(96, 142, 168, 190)]
    assert [sides(found)[1] > 40 for found in mended(page, boxes) if found[:, 1].mean() > 142] == [True]


@pytest.mark.parametrize(("cells", "wanted"), [(["7", "4", "0", "3", "5"], "0"), (["A", "B", "O", "B", "A"], "O")])
def test_a_lone_ring_is_a_zero_only_among_numbers(models, cells, wanted):
    image = np.asarray(sheet((120, 240), column(50, 20, cells, step=40)))
    boxes = np.array([box(44, 22 + 40 * row, 72, 48 + 40 * row) for row in range(5)])
    recogniser = models.model("sys").pipeline.recogniser
    assert in_its_column(recogniser, image, Line("O", 0.7, boxes[2]), boxes).text == wanted


@pytest.mark.parametrize(
    ("start", "wanted"), [(None, "48.30"), (50, "-48.30"), (0, "48.30")], ids=["none", "dash", "rule"]
)
def test_a_minus_that_touches_a_four_is_put_back(start, wanted):
    page, place = sheet((200, 70), [(60, 14, "48.30")], 36), box(44, 16, 164, 56)
    if start is not None:
        ImageDraw.Draw(page).line((start, 42, 64, 42), "black", 3)
    line = with_lost_minus(np.asarray(page), Line("48.30", 1, place, Words([Word("48.30", place)])))
    assert [line.text] == [word.text for word in line.words] == [wanted]


def test_amounts_follow_their_items_on_a_photo_from_one_side(models):
    rows = [(f"Standing order {number}", f"{37.15 * number:.2f}") for number in range(21, 31)]
    page = sheet((900, 520), column(40, 40, [item for item, _ in rows], step=46))
    for place, (_, amount) in enumerate(rows):
        ImageDraw.Draw(page).text((760, 40 + 46 * place), amount, "black", font_size=24)
    warp = cv2.getPerspectiveTransform(box(0, 0, 900, 520), np.float32([[0, 0], [900, 70], [900, 470], [0, 520]]))
    photo = cv2.warpPerspective(np.asarray(page), warp, page.size, borderValue=(70, 90, 110))
    assert models.model("sys").pipeline.read(photo).text.splitlines() == [cell for row in rows for cell in row]


def test_level_rows_are_not_bent_to_meet_a_column_of_another_pitch():
    left = [Line(f"left {row}", 1, box(0, 40 * row, 400, 40 * row + 20)) for row in range(12)]
    right = [Line(f"right {row}", 1, box(900, 31 * row, 960, 31 * row + 20)) for row in range(12)]
    ordered = in_reading_order([*left, *right], np.asarray(Image.new("RGB", (1000, 500), "white")))
    assert [line.text for line in ordered[-3:]] == ["left 9", "left 10", "left 11"]


def test_the_grid_finds_every_pair_of_boxes_that_overlap():
    pick = np.random.default_rng(0)
    shapes = zip(pick.uniform(-50, 900, (120, 2)), 10 ** pick.uniform(0.5, 2.7, (120, 2)), range(120), strict=True)
    boxes = [cv2.boxPoints((centre.tolist(), size.tolist(), degrees)) for centre, size, degrees in shapes]
    pairs = {(i, j) for i in range(60) for j in range(60) if cv2.intersectConvexConvex(boxes[i], boxes[60 + j])[0] > 0}
    assert set(overlaps(boxes[:60], boxes[60:])) == pairs != set()
