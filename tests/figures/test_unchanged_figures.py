"""What mends one kind of page must not change a right figure on another."""

import io
from contextlib import closing

import numpy as np
import pytest
from PIL import ImageDraw, ImageFont

from ocrserve.dataplane.scheduler import Scheduler
from ocrserve.document.options import ReadOptions
from ocrserve.limits import Limits
from tests.figures.test_typed import helvetica, shown, typed_pdf
from tests.support.typesetting import chinese_font, column, sheet

FONT = ImageFont.load_default(24)


@pytest.fixture
def read(models):
    return lambda image: models.model("sys").pipeline.read(np.asarray(image))


@pytest.fixture
def read_typed(cpu, models):
    with closing(Scheduler(cpu, Limits())) as scheduler:
        yield lambda content: scheduler.read(models.model("sys"), io.BytesIO(content), "", ReadOptions()).pages[0].text


def test_an_amount_that_is_struck_out_gains_no_minus(read):
    image = sheet((300, 120), [(100, 40, "120.00")])
    ImageDraw.Draw(image).line((94, 55, 106 + FONT.getlength("120.00"), 55), "black", 2)
    assert read(image).text.rstrip(" -") == "120.00"


def test_cents_after_a_leader_keep_their_point_or_are_flagged(read):
    page = read(sheet((560, 120), [(30, 40, "Bank fee . . . . . .50")]))
    assert page.text.endswith(".50") or [warning.kind for warning in page.warnings] == ["doubtful_number"]


def test_a_number_in_a_square_is_no_tick(read):
    image = sheet((360, 140), [(30, 55, "Score"), (166, 55, "100")])
    ImageDraw.Draw(image).rectangle((158, 41, 214, 97), outline="black", width=2)
    assert read(image).text.split() == ["Score", "100"]


def test_a_chinese_unit_on_a_latin_page_stays(read):
    lines = ["The agreement between the two parties", "is made for the supply of copper cable", "Length: 30 米"]
    assert read(sheet((620, 200), column(30, 30, lines, 50), 26, chinese_font)).text.endswith("米")


def test_a_sign_that_is_drawn_beside_a_typed_amount_is_read(read_typed):
    assert "-1,234.50" in read_typed(typed_pdf(shown("1,234.50", x=60) + "55 43 4 1 re f")).replace(" ", "")


@pytest.mark.parametrize("claim", ["\u200b", "Ж"])
def test_a_digit_that_claims_to_be_something_else_is_read_by_its_looks(read_typed, claim):
    assert read_typed(typed_pdf(shown("Paid 5678"), font=helvetica({"7": claim}))) == "Paid 5678"


def test_typed_cents_keep_their_point_after_a_leader_and_when_raised(read_typed):
    assert read_typed(typed_pdf(shown("Fee.........50"))).split()[-1] == ".50"
    assert read_typed(typed_pdf(shown("299.") + shown("99", x=31.5, y=43.5, size=7))) == "299.99"
