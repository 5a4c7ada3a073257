import numpy as np
import pytest
from PIL import Image, ImageFont

from ocrserve.ocr.geometry import crop, whole
from tests.support import pictures


def test_word_boxes_sit_on_their_words(read):
    (line,) = read(pictures.page("Amount due today"))
    assert [word.text for word in line.words] == ["Amount", "due", "today"]
    length = ImageFont.load_default(32).getlength
    edges = [("", "Amount"), ("Amount ", "Amount due"), ("Amount due ", "Amount due today")]
    for word, (before, through) in zip(line.words, edges, strict=True):
        assert word.box[:2, 0] == pytest.approx([40 + length(before), 40 + length(through)], abs=10)


@pytest.mark.parametrize("degrees", [-25, 8, -90])
def test_a_rotated_line_is_straightened(read, degrees):
    page = pictures.page("Account 88120457").rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    assert [line.text for line in read(page)] == ["Account 88120457"]


def test_a_line_wider_than_every_bucket_is_read_whole(read):
    text = " ".join(f"Item {number} costs {number * 37}" for number in range(11, 26))
    (line,) = read(pictures.line(text), "rec")
    assert line.text == text


@pytest.mark.parametrize("size", [(1700, 2200), (1, 1), (5000, 2)])
@pytest.mark.parametrize("colour", ["white", "black"])
def test_a_blank_page_has_no_lines(read, size, colour):
    assert read(Image.new("RGB", size, colour)) == []


@pytest.mark.parametrize("digits", ["000000", "99999", "700000", "5555333", "200000000000"])
def test_narrowing_a_line_drops_no_repeated_digit(read, digits):
    for text in (digits, f"Account no {digits} today", f"Please pay the sum stated to account {digits}"):
        assert [line.text for line in read(pictures.line(text), "rec")] == [text]


@pytest.mark.parametrize("shape", [(40_000, 300), (200, 40_000)])
def test_a_line_is_cut_from_a_very_long_page_as_from_a_short_one(shape):
    short = np.asarray(pictures.page("Total 12.50", size=(300, 200)))
    long = np.full((*shape, 3), 255, np.uint8)
    long[-200:, -300:] = short
    box = np.array([[30, 30], [230, 34], [229, 84], [29, 80]], np.float32)
    moved = box + np.array([shape[1] - 300, shape[0] - 200], np.float32)
    assert crop(short, box, 192, 48).min() < 50
    np.testing.assert_allclose(crop(long, moved, 192, 48), crop(short, box, 192, 48), atol=8)


def test_a_line_may_be_as_long_as_such_a_page():
    line = np.full((48, 40_000, 3), 255, np.uint8)
    line[:, 39_000:39_010] = 0
    dark = np.flatnonzero(crop(line, whole(line), 40_000, 48)[24, :, 0] < 128)
    assert dark[[0, -1]] == pytest.approx([39_000, 39_009], abs=1)
