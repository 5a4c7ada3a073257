"""Pages and lines that are not upright."""

import numpy as np
import pytest
from PIL import Image

from tests.support.typesetting import chinese_font, column, sheet

STEPS = ["First open the valve", "Then start the pump", "Last check the gauge"]
PROSE = [f"Parcel {number} leaves the harbour before dawn" for number in range(11, 21)]
VERSES = ["春眠不觉晓处处闻啼鸟", "夜来风雨声花落知多少", "白日依山尽黄河入海流"]


@pytest.mark.parametrize("rotation", [90, 180, 270])
@pytest.mark.parametrize("lines", [STEPS[:1], STEPS, PROSE], ids=len)
def test_a_turned_page_is_read_upright_with_boxes_on_the_page_as_it_came(read_page, lines, rotation):
    upright = sheet((700, 460), column(40, 30, lines, step=40))
    straight, turned = read_page(upright), read_page(upright.rotate(rotation, expand=True))
    assert (straight.rotation, turned.rotation) == (0, rotation)
    assert [line.text for line in turned.lines] == lines
    x, y = np.array([item.box for line in straight.lines for item in (line, *line.words)]).transpose(2, 0, 1)
    moved = {90: (y, 700 - x), 180: (700 - x, 460 - y), 270: (460 - y, x)}[rotation]
    boxes = [item.box for line in turned.lines for item in (line, *line.words)]
    np.testing.assert_allclose(boxes, np.stack(moved, axis=-1), atol=0.01)


@pytest.mark.parametrize(("degrees", "direction"), [(90, (0, -1)), (180, (-1, 0)), (270, (0, 1))])
@pytest.mark.parametrize("text", ["Received 14 March", "Copy for the customer, keep with your records"])
def test_one_turned_line_on_an_upright_page_is_read(read_page, text, degrees, direction):
    page = sheet((900, 960), column(40, 30, PROSE[:6]))
    page.paste(sheet((560, 40), [(5, 5, text)]).rotate(degrees, expand=True), (200, 340))
    read = read_page(page)
    lines, rotation = read.lines, read.rotation
    assert ([line.text for line in lines], rotation) == ([*PROSE[:6], text], 0)
    along = lines[-1].box[1] - lines[-1].box[0]
    assert along / np.linalg.norm(along) == pytest.approx(direction, abs=0.05)


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize("text", ["PAID", "URGENT", "Void"])
def test_so_is_one_turned_word(texts, text, degrees):
    page = sheet((700, 400), column(40, 30, STEPS))
    page.paste(sheet((120, 40), [(5, 5, text)]).rotate(degrees, expand=True), (200, 220))
    assert texts(page) == [*STEPS, text]


@pytest.mark.parametrize("em", [24, 90])
@pytest.mark.parametrize("text", ["6", "9", "908", "806", "1691", "SOS"])
def test_what_reads_both_ways_is_never_flipped(read_page, text, em):
    read = read_page(sheet((400, 240), [(60, 60, text)], em))
    lines, rotation = read.lines, read.rotation
    assert ([line.text for line in lines], rotation) == ([text], 0)


def test_such_numbers_follow_their_page(read_page):
    lines = [*STEPS, "908", "6"]
    turned = read_page(sheet((700, 460), column(40, 30, lines, step=70)).rotate(180))
    assert [line.text for line in turned.lines] == lines


@pytest.mark.parametrize("degrees", [-12, 3, 184])
def test_a_skewed_page_keeps_its_order(texts, degrees):
    page = sheet((700, 460), column(40, 30, PROSE))
    assert texts(page.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")) == PROSE


def test_vertical_chinese_is_upright_and_runs_from_the_right(read_page):
    signs = [item for place, verse in enumerate(VERSES) for item in column(260 - 80 * place, 40, verse, step=38)]
    read = read_page(sheet((400, 480), signs, 34, chinese_font))
    lines, rotation = read.lines, read.rotation
    assert ([line.text for line in lines], rotation) == (VERSES, 0)


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_level_chinese_on_a_turned_page_is_not_taken_for_vertical(read_page, rotation):
    page = sheet((480, 300), column(40, 40, VERSES, step=70), 34, chinese_font).rotate(rotation, expand=True)
    turned = read_page(page)
    assert ([line.text for line in turned.lines], turned.rotation) == (VERSES, rotation)
