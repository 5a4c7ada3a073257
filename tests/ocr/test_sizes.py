"""Pages and letters of any size and shape."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageFilter, ImageOps

from ocrserve.ocr.detect.detector import MAX_SEEN_PIXELS, Detector, seen_shape
from ocrserve.ocr.detect.tiles import MAX_TILE_PIXELS, text_map_around, tiles_of
from tests.support.typesetting import column, sheet, tight


@given(st.integers(1, 100_000), st.integers(1, 100_000))
def test_the_tiles_of_any_page_are_bounded_and_keep_each_place_once(height, width):
    rows, columns = seen_shape(height, width, Detector(None, 960, None).scale(height, width))
    assert 0 < rows * columns <= 1.5 * MAX_SEEN_PIXELS
    kept = np.zeros((rows // 32, columns // 32), int)
    for down, across in tiles_of(rows, columns):
        seen = [span.seen.stop - span.seen.start for span in (down, across)]
        assert seen[0] % 32 == seen[1] % 32 == 0
        assert seen[0] * seen[1] <= MAX_TILE_PIXELS
        kept[down.kept.start // 32 : down.kept.stop // 32, across.kept.start // 32 : across.kept.stop // 32] += 1
    assert (kept == 1).all()


def test_only_the_surroundings_of_spots_are_mapped_and_none_is_cut():
    seen = []
    network = SimpleNamespace(run=lambda batch, alone: seen.append(batch[..., 0].size) or [batch[..., 0] / 255])
    page, spots = np.zeros((960, 736, 3), np.uint8), np.array([[0, 0, 70, 20], [600, 930, 736, 960]])
    for left, top, right, bottom in spots:
        page[top:bottom, left:right] = 255
    assert np.array_equal(text_map_around(network, page, spots, map), page[..., 0] / 255)
    assert sum(seen) < 960 * 736 / 20


def test_a_long_screenshot_loses_cuts_and_doubles_no_line(texts):
    lines = [f"Message {number}" for number in range(100, 290)]
    assert texts(sheet((500, 9000), column(30, 20, lines, step=47))) == lines


def test_a_line_across_the_tiles_of_a_banner_stays_one_line(texts):
    text = " ".join(f"entry {number}" for number in range(101, 141))
    assert texts(sheet((4700, 90), [(20, 30, text)])) == [text]


def test_a_poster_keeps_its_title_and_its_small_print(texts):
    small = ["Tickets are sold at the north gate only", "Children under 12 enter free of charge"]
    poster = sheet((4200, 5900), [(300, 400, "OPEN DAY", 620), (300, 2500, "Saturday 14 June", 160)])
    poster.paste(sheet((600, 90), column(10, 10, small, step=30), em=22), (3400, 5700))
    assert texts(poster) == ["OPEN DAY", "Saturday 14 June", *small]


def test_a_large_scan_of_small_print_is_read_whole(texts):
    lines = [f"Clause {number} applies to every order placed after May" for number in range(11, 31)]
    assert texts(sheet((2480, 3508), column(200, 900, lines, step=24), em=19)) == lines


def test_a_few_small_words_on_a_large_screenshot_are_found(texts):
    words = ["Keep changes", "Dismiss", "The server did not answer"]
    assert (
        texts(sheet((3840, 2160), [(1700 + 90 * n, 700 + 150 * n, word) for n, word in enumerate(words)], 14)) == words
    )


def test_soft_grey_small_print_is_found(texts):
    lines = [f"Clause {number} binds the tenant and the owner alike" for number in range(1, 7)]
    scan = sheet((4000, 5600), [])
    scan.paste(sheet((900, 320), column(20, 20, lines, step=46), 34).filter(ImageFilter.GaussianBlur(1.2)), (300, 300))
    assert texts(scan.point(lambda level: 130 + level * 108 // 255)) == lines


@pytest.mark.parametrize(("text", "size", "em"), [("EXIT", (1500, 900), 620), ("6", (700, 1000), 760)])
def test_very_large_letters_do_not_fall_apart(texts, text, size, em):
    assert texts(sheet(size, [(50, 20, text)], em)) == [text]


@pytest.mark.parametrize("em", [14, 40, 150])
@pytest.mark.parametrize("text", ["7", "58", "Gate 23", "Total 1,284.50"])
def test_ink_may_touch_every_border(read, text, em):
    (line,) = read(image := tight(text, em))
    assert line.text == text
    assert ((line.box >= 0) & (line.box <= image.size)).all()


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("text", ["HILL", "EXIT", "TOTAL"])
def test_bold_ink_on_most_of_the_border_is_not_taken_for_the_paper(texts, text, inverted):
    image = sheet((300, 100), [(20, 10, text)], 50).filter(ImageFilter.MinFilter(5))
    image = image.crop(ImageOps.invert(image).getbbox())
    assert texts(ImageOps.invert(image) if inverted else image) == [text]


@pytest.mark.parametrize("em", [20, 30, 44])
def test_a_short_line_keeps_its_narrow_letters(texts, em):
    lines = ["Part G", "Unit 11", "Fill A"]
    assert texts(sheet((900, 400), column(40, 40, lines, step=100), em)) == lines


def test_second_looks_of_few_sizes_find_the_same_words(models):
    pipeline, sizes = models.model("sys").pipeline, set()
    network = pipeline.detector.network
    noting = SimpleNamespace(run=lambda batch, **_: sizes.add(batch.shape[1:3]) or network.run(batch))
    rounding = replace(
        pipeline, networks={**pipeline.networks, "det": replace(pipeline.detector, network=noting, few_sizes=True)}
    )
    words = ["Save", "Total 12.50", "Sign out of this account"]
    screenshot = sheet((3840, 2160), [(300 + 1200 * n, 200 + 800 * n, text) for n, text in enumerate(words)], 14)
    assert [line.text for line in rounding.read(np.asarray(screenshot.convert("RGB"))).lines] == words
    assert set() < {side for size in sizes - {(544, 960)} for side in size} <= {256, 512, 1024, 2048}
