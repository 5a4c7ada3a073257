"""Numbers that run up or down the page, and the upright columns that look like them."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageFont

from ocrserve.document.tree import Line, Word, Words
from ocrserve.ocr.figures.doubts import doubtful_numbers
from ocrserve.ocr.geometry import bounds, turned
from ocrserve.ocr.ink.blobs import rectangle
from ocrserve.stages.base import Stage
from ocrserve.stages.ink import AccountForInk
from tests.support.typesetting import column, sheet


def word(text, score, box):
    return Line(text, score, box, Words([Word(text, box, score)]))


LABEL = word("Balance due", 1.0, rectangle(26, 42, 166, 68))


class Found(Stage):
    """In place of the detector and the first reading, which break such a number up only now and then."""

    name = "det"

    def __init__(self, lines):
        self.lines = lines

    def run(self, work, context):
        work.update(lines=self.lines)


def accounted(models, page, lines):
    pipeline = replace(models.model("sys").pipeline, stages=(Found([LABEL, *lines]), AccountForInk(0.8)))
    return pipeline.read(np.asarray(page))


def with_number(degrees, pitch=16, number="81629511"):
    page = sheet((500, 300), [(30, 40, LABEL.text)])
    font = ImageFont.load_default(24)
    spacing = pitch - font.getlength("0")
    digits = [(2 + font.getlength(number[:place]) + spacing * place, 2, sign) for place, sign in enumerate(number)]
    page.paste(sheet((len(number) * pitch + 4, 34), digits).rotate(degrees, expand=True), (300, 40))
    return page


@pytest.mark.parametrize("degrees", [90, -90])
def test_a_spaced_number_is_one_whole_line_though_only_some_digits_were_found(models, degrees):
    pieces = [word("9", 0.98, rectangle(304, 42 + 16 * place, 330, 58 + 16 * place)) for place in (2, 3, 5)]
    assert [line.text for line in accounted(models, with_number(degrees), pieces).lines] == [LABEL.text, "81629511"]


@pytest.mark.parametrize("degrees", [90, -90])
@pytest.mark.parametrize("pitch", [18, 19, 22, 26])
def test_the_letter_spacing_of_a_sideways_number_gives_no_spaces(models, degrees, pitch):
    _, number = accounted(models, with_number(degrees, pitch), []).lines
    assert number.text == "81629511"
    assert np.ptp(number.box[:, 1]) == pytest.approx(8 * pitch, abs=12)
    assert not doubtful_numbers(number)


@pytest.mark.parametrize("degrees", [90, -90])
@pytest.mark.parametrize(
    "number", ["1234.56", "4,817.25", "-48172", "2847-5193", "12/03/24", "$4817", "#4817", "(4817)"]
)
def test_a_spaced_sideways_number_keeps_its_points_and_signs(models, degrees, number):
    assert [line.text for line in accounted(models, with_number(degrees, 17, number), []).lines][1:] == [number]


def test_a_sideways_number_may_touch_the_border(models):
    page = with_number(-90, 20).crop((0, 42, 500, 300))
    assert "81629511" in [line.text for line in accounted(models, page, []).lines]


def test_both_groups_of_a_sideways_number_are_read(models):
    lines = accounted(models, with_number(-90, 21, "4817 2534"), []).lines
    assert " ".join(line.text for line in lines[1:]) == "4817 2534"


def test_a_piece_that_was_read_from_the_side_is_completed(models):
    piece = word("16295", 1.0, turned(rectangle(304, 57, 330, 138)))
    assert [line.text for line in accounted(models, with_number(-90), [piece]).lines] == [LABEL.text, "81629511"]


def test_a_sideways_number_that_reads_both_ways_round_is_doubtful(models):
    _, number = accounted(models, with_number(90, 22, "60098896"), []).lines
    assert doubtful_numbers(number)


@pytest.mark.parametrize("degrees", [90, -90])
def test_of_two_sure_readings_the_one_that_agrees_with_a_piece_wins(models, degrees):
    for text in ("60098896", "96886009"):
        piece = word(text[2:6], 1.0, turned(rectangle(304, 84, 330, 172)))
        _, number = accounted(models, with_number(degrees, 22, "60098896"), [piece]).lines
        assert number.text == text


def test_a_reading_that_lacks_a_sign_of_its_piece_is_doubtful(models):
    piece = word("- 81629", 1.0, turned(rectangle(304, 10, 330, 122)))
    _, number = accounted(models, with_number(-90), [piece]).lines
    assert doubtful_numbers(number)


def test_a_speck_in_a_sideways_number_is_not_believed_as_a_point(models):
    page = with_number(-90, 22, "481725")
    page.paste("black", (309, 124, 311, 126))
    _, number = accounted(models, page, []).lines
    assert (number.text, bool(doubtful_numbers(number))) in {("481725", False), ("4817.25", True)}


def test_a_point_that_has_its_room_is_believed(models):
    _, number = accounted(models, with_number(-90, 22, "4817.25"), []).lines
    assert (number.text, doubtful_numbers(number)) == ("4817.25", [])


def test_the_pieces_of_a_sideways_number_that_does_not_read_are_doubtful(models):
    page = with_number(-90, 22)
    page.paste("black", (308, 130, 328, 146))
    pieces = [word("9", 0.98, rectangle(304, 42 + 22 * place, 330, 58 + 22 * place)) for place in (1, 2)]
    nines = [line for line in accounted(models, page, pieces).lines if line.text == "9"]
    assert [bool(doubtful_numbers(line)) for line in nines] == [True, True]


@pytest.mark.parametrize("score", [0.99, 0.85])
def test_upright_cells_whose_digits_touch_stay_cells(models, score):
    cells = ["48", "90", "36", "85", "20", "64"]
    page = sheet((500, 260), [(30, 40, LABEL.text), *column(300, 40, cells, step=27)]).filter(ImageFilter.MinFilter(3))
    found = [word(cell, score, rectangle(296, 42 + 27 * row, 332, 68 + 27 * row)) for row, cell in enumerate(cells)]
    assert [line.text for line in accounted(models, page, found).lines] == [LABEL.text, *cells]


@pytest.mark.parametrize(("text", "warned"), [("84264120", True), ("1111", False)])
def test_a_rejected_reading_of_several_digits_is_warned_of_whatever_its_ink(models, text, warned):
    rejected = replace(word(text, 0.4, rectangle(300, 40, 330, 190)), text="")
    page = accounted(models, sheet((500, 260), [(30, 40, LABEL.text)]), [rejected])
    assert [notice.kind for notice in page.warnings] == ["unread_text"] * warned


def test_a_stamped_number_whose_digits_touch_is_not_cut_into_rows(models, corpus):
    page = Image.open(corpus / "forms" / "81186212.png").convert("RGB")
    lines = models.model("det").pipeline.read(np.asarray(page)).lines
    assert any(np.allclose(bounds(line.box), [692, 778, 707, 870], atol=6) for line in lines)
