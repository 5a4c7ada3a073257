"""Reading order, and what must survive in a table."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from ocrserve.document.tree import Line
from ocrserve.ocr.order.reading_order import in_reading_order
from tests.support.typesetting import column, sheet


def prose(side, count):
    return [f"The {side} story goes on in line {number}" for number in range(1, count + 1)]


def table(rows, lefts, step=44):
    return [(x, 40 + step * place, cell) for place, row in enumerate(rows) for x, cell in zip(lefts, row, strict=True)]


def cells(rows):
    return [cell for row in rows for cell in row]


@pytest.mark.parametrize("degrees", [0, 2, 90])
def test_a_title_comes_first_then_each_column_then_the_footer(texts, degrees):
    title, footer = (
        "News from the harbour and the islands around it",
        "Printed on the quay by the harbour master's own press",
    )
    columns = [prose("left", 6), prose("middle", 6), prose("right", 4)]
    items = [item for place, lines in enumerate(columns) for item in column(30 + 440 * place, 120, lines)]
    page = sheet((1340, 480), [(200, 30, title, 40), *items, (300, 400, footer)])
    page = page.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    assert texts(page) == [title, *cells(columns), footer]


def test_a_heading_across_the_columns_starts_them_anew(texts):
    heading = "Another matter came before the meeting that evening"
    blocks = [prose(side, 4) for side in ("first", "second", "third", "fourth")]
    places = [(30, 30), (490, 30), (30, 270), (490, 270)]
    items = [item for (x, y), lines in zip(places, blocks, strict=True) for item in column(x, y, lines)]
    assert texts(sheet((940, 440), [*items, (90, 200, heading, 30)])) == [
        *cells(blocks[:2]),
        heading,
        *cells(blocks[2:]),
    ]


def test_a_short_heading_below_the_columns_stays_with_its_text(texts):
    left, right, after = (
        prose("left", 4),
        prose("right", 4),
        ["Notices", "The office stays closed on the first Monday of every winter month"],
    )
    page = sheet((940, 300), [*column(30, 30, left), *column(490, 30, right), *column(30, 184, after)])
    assert texts(page) == [*left, *right, *after]


def test_a_statement_is_read_row_by_row_with_its_separators(texts):
    amounts = ["1,284.50", "-7.05", "12,000,000.00", "1.234,56", "0.01", "$3,400.10"]
    rows = [(f"0{day}/03/2026", f"Payment to the shop at number {day}", sum_) for day, sum_ in enumerate(amounts, 1)]
    assert texts(sheet((960, 340), table(rows, (30, 240, 740)))) == cells(rows)


def test_a_form_is_read_row_by_row(texts):
    rows = [
        ("Name of the account holder:", "Margaret Anne Fairweather"),
        ("Address for correspondence:", "Fourteen Lighthouse Crescent"),
        ("Purpose of this application:", "Repairs to the fishing vessel"),
        ("Branch that keeps the file:", "North Harbour and Islands"),
    ]
    assert texts(sheet((900, 260), table(rows, (30, 470)))) == cells(rows)


def test_a_form_without_colons_or_rules_is_too(texts):
    rows = [
        ("Name of the borrower", "Henry James Whitcombe"),
        ("Place of business", "Market Square, Falmouth"),
        ("Kind of security", "Freehold shop premises"),
        ("Purpose of the loan", "Purchase of new ovens"),
    ]
    assert texts(sheet((900, 260), table(rows, (30, 470)))) == cells(rows)


def test_narrow_columns_whose_lines_run_on_are_columns(texts):
    left = ["The board met on a", "cold day to discuss", "the state of the pier", "and the cost of new"]
    right = ["lamps along the sea", "wall, and agreed to", "begin work before", "the summer season"]
    assert texts(sheet((560, 220), [*column(30, 30, left), *column(300, 30, right)])) == [*left, *right]


@pytest.mark.parametrize("degrees", [-3, 1.5, 2.5, 4])
def test_short_cells_keep_their_rows_on_a_skewed_receipt(texts, degrees):
    rows = [("Jam", "2.15"), ("Oats", "1.80"), ("Ham", "4.60"), ("Figs", "3.25"), ("Salt", "0.95"), ("Total", "12.75")]
    page = sheet((860, 400), [(x, y + 30, text) for x, y, text in table(rows, (50, 720))], 28)
    assert texts(page.rotate(degrees, Image.Resampling.BICUBIC, fillcolor="white")) == cells(rows)


def test_a_ruled_table_of_sentences_is_read_row_by_row(texts):
    rows = list(zip(prose("left", 5), prose("right", 5), strict=True))
    page = sheet((940, 300), table(rows, (30, 490)))
    for y in range(32, 260, 44):
        ImageDraw.Draw(page).line((20, y, 920, y), "black", 2)
    assert texts(page) == cells(rows)


@pytest.mark.parametrize("em", [18, 30])
def test_lone_digits_in_ruled_cells_survive(texts, em):
    rows = [(f"Shelf {letter}", str(digit), "1") for digit, letter in enumerate("ABCDEFGHJK")]
    page = sheet((700, 600), table(rows, (40, 340, 540), step=52), em)
    for place in range(len(rows) + 1):
        ImageDraw.Draw(page).line((20, 30 + 52 * place, 660, 30 + 52 * place), "black", 2)
    for x in (20, 260, 460, 660):
        ImageDraw.Draw(page).line((x, 30, x, 550), "black", 2)
    assert texts(page) == cells(rows)


def test_spaces_survive_between_words_capitals_and_numbers(texts):
    lines = ["The early train to the coast is at a quarter to six", "STOCK ROOM LIST 5190 2284 7036"]
    assert texts(sheet((800, 160), column(30, 30, lines, step=50))) == lines


def test_rows_of_a_skewed_table_stay_together():
    def cell(row, place):
        corners = np.array([[0, 0], [200, 0], [200, 20], [0, 20]], np.float32) + np.array([400 * place, 30 * row])
        corners[:, 1] -= 0.06 * corners[:, 0]
        return Line(f"{row}{place}", 1, corners)

    shuffled = [cell(row, place) for place in (2, 0, 1) for row in (1, 0)]
    ordered = in_reading_order(shuffled, np.full((100, 1000, 3), 255, np.uint8))
    assert [line.text for line in ordered] == ["00", "01", "02", "10", "11", "12"]
