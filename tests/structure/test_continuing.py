"""A table that runs over pages is one table, and two tables stay two."""

import random
from collections import Counter

import pytest

from ocrserve.document.tables import tables_of
from ocrserve.structure.analysis import finished
from tests.support.layouts import Layout

HEADER = ["Date", "Description", "Debit", "Credit", "Balance"]
# The left edges of the first two columns, and the right edges of the others.
EDGES = [70, 170, 560, 660, 780]
SHOPS = ["Card payment Marlow Bakery", "Transfer to Tern Air", "Cheque Kestrel Telecom", "Refund"]
TOP, STEP = 220, 26


def entries(count, seed=0, credits=0.3):
    pick, rows = random.Random(seed), []
    for at in range(count):
        amount = [f"{pick.uniform(1, 2000):,.2f}", ""][:: -1 if pick.random() < credits else 1]
        rows.append([f"{at % 28 + 1:02}/03/2025", pick.choice(SHOPS), *amount, f"{pick.uniform(1000, 9000):,.2f}"])
    return rows


def page(rows, above=(), below=(), *, shift=0, edges=EDGES, top=TOP, flush_left=2):
    """A text with line breaks is a wrapped cell."""
    layout, y = Layout(), top
    for at, text in enumerate(above):
        layout.line(70 + shift, top - 36 * (len(above) - at), text)
    for row in rows:
        for column, (edge, text) in enumerate(zip(edges, row, strict=True)):
            for at, part in enumerate(text.splitlines()):
                layout.line(edge + shift - (column >= flush_left and _width(part)), y + 17 * at, part)
        y += STEP + 17 * max(text.count("\n") for text in row)
    for at, text in enumerate(below, 1):
        layout.line(70 + shift, y + 24 * at, text)
    return layout


def _width(text):
    (layout := Layout()).line(0, 0, text)
    return layout.lines[0][1][1, 0]


def read(*layouts, degrees=(0, 0, 0), numbers=(1, 2, 3)):
    origin = "ocr" if any(degrees) else "pdf"
    pages = finished([each.read(numbers[at], degrees[at], origin) for at, each in enumerate(layouts)])
    for done in pages:
        texts = [part.text for block in done.blocks for part in block.cells or [block]]
        assert Counter(" ".join(texts).split()) == Counter(done.text.split())
    return pages


def rows_of(pages):
    return [table.texts() for table in tables_of(pages)]


def table_on(done):
    (table,) = (block for block in done.blocks if block.cells)
    return table


FIRST = entries(28)


@pytest.mark.parametrize("count", [1, 2, 9])
@pytest.mark.parametrize("header", [[], [HEADER]])
def test_a_table_goes_on_with_or_without_its_header(header, count):
    rest = entries(count, 1)
    pages = read(page([HEADER, *FIRST]), page([*header, *rest], below=["Please check this statement."]))
    assert rows_of(pages) == [[HEADER, *FIRST, *rest]]
    assert [table_on(done).continues for done in pages] == [False, True]
    assert [cell.text for cell in table_on(pages[1]).cells if cell.header] == (HEADER if header else [])


@pytest.mark.parametrize(("first", "second"), [(0.3, 0), (0.3, 1), (0, 1), (1, 0)])
@pytest.mark.parametrize("header", [[HEADER], []])
def test_debits_and_credits_keep_their_columns(header, first, second):
    one, two, three = entries(28, 0, first), entries(28, 1, second), entries(2, 2, first)
    assert rows_of(read(page([*header, *one]), page(two), page(three))) == [[*header, *one, *two, *three]]


@pytest.mark.parametrize(("shift", "degrees"), [(-35, (1.5, -2, 0.5)), (28, (-1, 181, 92))])
def test_scans_that_lie_differently(shift, degrees):
    two, three = entries(28, 1, credits=0), entries(1, 2, credits=1)
    layouts = page([HEADER, *FIRST]), page(two, shift=shift), page(three, shift=-shift)
    assert rows_of(read(*layouts, degrees=degrees)) == [[HEADER, *FIRST, *two, *three]]


def test_a_repeated_header_joins_columns_of_other_widths():
    rest = entries(6, 1)
    pages = read(page([HEADER, *FIRST]), page([HEADER, *rest], edges=[70, 220, 510, 600, 700]))
    assert rows_of(pages) == [[HEADER, *FIRST, *rest]]


LETTERHEAD = ["Northern Example Bank", "Account 40213377"]


@pytest.mark.parametrize("above", [LETTERHEAD, LETTERHEAD[1:], ["Your transactions (continued)"], ["Page 2 of 2"]])
def test_what_may_stand_between(above):
    rest = entries(4, 1)
    pages = read(page([HEADER, *FIRST], LETTERHEAD, ["Continued overleaf"]), page([HEADER, *rest], above))
    assert rows_of(pages) == [[HEADER, *FIRST, *rest]]


@pytest.mark.parametrize(
    ("below", "above", "header"),
    [
        ([], [], ["Date", "Description", "Credit", "Debit", "Balance"]),
        ([], [], ["Due", "Payee", "Fee", "Tax", "Total"]),
        ([], ["Table 2. Savings"], HEADER),
        ([], ["Savings account"], HEADER),
        ([], ["Savings account"], None),
        ([], ["Northern Example Bank", "Account 40213378"], HEADER),
        (["That ends the entries of the current account."], [], HEADER),
    ],
)
@pytest.mark.parametrize("degrees", [(0, 0), (1, -1)])
def test_another_table_of_the_same_look(below, above, header, degrees):
    first = page([HEADER, *FIRST[:20]], LETTERHEAD, below)
    pages = read(first, page([header] * bool(header) + entries(6, 1), above), degrees=degrees)
    assert not table_on(pages[1]).continues


def headed(layout, *texts, y=60):
    for x, text in zip((70, 780 - _width(texts[1])), texts, strict=True):
        layout.line(x, y, text)
    return layout


@pytest.mark.parametrize("header", [[], [HEADER]])
@pytest.mark.parametrize(
    ("account", "sheet", "joins"), [(40213377, 100, True), (40213378, 100, False), (40213377, 99, True)]
)
def test_a_letterhead_may_count_its_sheets(account, sheet, joins, header):
    first = headed(page([HEADER, *FIRST]), "Account 40213377", "Leaf 99 for March", y=160)
    second = headed(page([*header, *entries(6, 1)]), f"Account {account}", f"Leaf {sheet} for March", y=160)
    assert table_on(read(first, second)[1]).continues == joins


@pytest.mark.parametrize(("account", "joins"), [(3377, True), (3378, False)])
def test_later_pages_may_have_a_letterhead_of_their_own(account, joins):
    first = page([HEADER, *FIRST], ["Northern Example Bank", "Card ending 3377"])
    second = headed(page([HEADER, *entries(6, 1)]), "Ms Ada Byron", f"Card xxxx {account}")
    assert table_on(read(first, second)[1]).continues == joins


def test_a_period_above_a_page_without_a_header_is_no_row():
    rows = [[row[0].replace("/", "."), *row[1:]] for row in entries(34)]
    layouts = page([HEADER, *rows[:28]]), page(rows[28:])
    pages = read(*(headed(each, "Example Bank", "01.03.2025 - 30.04.2025", y=190) for each in layouts))
    assert rows_of(pages) == [[HEADER, *rows]]


def test_a_balance_may_be_brought_forward_where_dates_stand():
    rest = [["Übertrag", "", "", "", FIRST[-1][-1]], *entries(5, 1)]
    assert rows_of(read(page([HEADER, *FIRST]), page(rest))) == [[HEADER, *FIRST, *rest]]


def test_a_number_over_the_last_column_is_not_the_rest_of_a_cell():
    (second := Layout()).line(780 - _width("No 4021"), 60, "No 4021")
    second.line(70, 400, "Terms of use")
    assert rows_of(read(page([HEADER, *FIRST]), second)) == [[HEADER, *FIRST]]


def test_other_years_are_another_header():
    def figures(years, seed):
        rows = [[row[1], row[2], row[4]] for row in entries(28, seed, 0)]
        return page([["Item", *years], *rows], edges=[70, 560, 700], flush_left=1)

    assert not table_on(read(figures(["2021", "2022"], 0), figures(["2023", "2024"], 1))[1]).continues
    assert table_on(read(figures(["2021", "2022"], 0), figures(["2021", "2022"], 1))[1]).continues


def test_pages_that_do_not_follow_each_other():
    assert not table_on(read(page([HEADER, *FIRST]), page([HEADER, *FIRST]), numbers=(1, 3))[1]).continues


def test_other_columns_without_a_header():
    assert not table_on(read(page([HEADER, *FIRST]), page(FIRST, edges=[70, 230, 520, 600, 700]))[1]).continues


@pytest.mark.parametrize(
    "row", [["Thank you for banking with us.", "", "", "", ""], ["Interest rate", "", "", "", "2.50"]]
)
def test_text_after_a_table_is_no_remainder(row):
    pages = read(page([HEADER, *FIRST]), page([row]))
    assert not any(block.cells for block in pages[1].blocks)


def test_a_second_table_on_the_page_stays_apart():
    rest, fees = entries(2, 1), [["Due", "Payee", "Fee", "Tax", "Total"], *entries(4, 2)]
    second = page([*rest, [""] * 5, [""] * 5, *fees])
    assert rows_of(read(page([HEADER, *FIRST]), second)) == [[HEADER, *FIRST, *rest], fees]


def test_wrapped_cells_of_a_remainder_stay_in_their_rows():
    wrapped = ["29/03/2025", "Transfer to Tern Air\nInvoice 2041", "", "12.00", "1,250.00"]
    rows = rows_of(read(page([HEADER, wrapped, *FIRST[2:], wrapped]), page([wrapped, wrapped])))
    assert rows[0][-3:] == [[text.replace("\n", " ") for text in wrapped]] * 3


@pytest.mark.parametrize("count", [0, 3])
@pytest.mark.parametrize("header", [[], [HEADER]])
def test_a_row_that_breaks_over_the_page(header, count):
    rest = entries(count, 1)
    pages = read(page([HEADER, *FIRST]), page([*header, ["", "for invoice 2041", "", "", ""], *rest]))
    assert table_on(pages[1]).continues
    assert (1, "for invoice 2041") in [(cell.column, cell.text) for cell in table_on(pages[1]).cells]
    ended = [FIRST[-1][0], f"{FIRST[-1][1]} for invoice 2041", *FIRST[-1][2:]]
    assert tables_of(pages)[0].texts() == [HEADER, *FIRST[:-1], ended, *rest]
