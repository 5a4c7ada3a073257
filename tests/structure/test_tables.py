"""Tables are found with the right cells, and what only looks like one is not."""

from itertools import product

import cv2
import numpy as np
import pytest

from ocrserve.document.tables import tables_of
from tests.support.layouts import Layout, analysed

STATEMENT = [
    ["Date", "Description", "Debit", "Credit", "Balance"],
    ["02/03/2025", "Marlow Bakery", "12.40", "", "1,987.60"],
    ["03/03/2025", "Transfer to Tern Air for\nthe flight of 9 May", "1,200.00", "", "787.60"],
    ["", "Salary", "", "3,150.00", "3,937.60"],
    ["07/03/2025", "Kestrel Telecom", "45.99", "", "3,891.61"],
    ["09/03/2025", "Refund", "", "8.95", "3,900.56"],
]
BORDERS = [60, 170, 430, 550, 670, 790]
PROSE = (
    "the river rose in the night and by morning it had come over every field along this side of the lane so that "
    "the herd had to be driven up to the high meadow where it stayed for the rest of that long wet week in spring "
)


def draw(rows, look="unruled", borders=BORDERS, top=200, flush_left=2, layout=None):
    """A text with line breaks is a wrapped cell."""
    layout, levels = layout or Layout(), [top]
    for number, row in enumerate(rows):
        y = levels[-1]
        levels.append(y + 28 + 17 * max(text.count("\n") for text in row))
        if look == "shaded" and number % 2 == 0:
            layout.picture[y : levels[-1], borders[0] : borders[-1]] = 225
        for column, text in enumerate(row):
            for at, part in enumerate(text.strip().splitlines()):
                x = borders[column] + 8 if column < flush_left else borders[column + 1] - 8 - width(part)
                layout.line(x, y + 5 + 17 * at, part)
    across = {"grid": levels, "rows": levels, "three rules": [*levels[:2], levels[-1]]}.get(look, [])
    layout.rules += [((borders[0], y), (borders[-1], y)) for y in across]
    layout.rules += [((x, top), (x, levels[-1])) for x in borders if look == "grid"]
    return layout


def width(text):
    (layout := Layout()).line(0, 0, text)
    return layout.lines[0][1][1, 0]


def found(layout, **how):
    return [table.texts() for table in tables_of(analysed(layout, **how))]


def unwrapped(rows):
    return [[text.replace("\n", " ") for text in row] for row in rows]


@pytest.mark.parametrize("degrees", [0, -2.5, 90, 181])
@pytest.mark.parametrize("look", ["grid", "rows", "three rules", "shaded", "unruled"])
def test_a_statement_keeps_its_columns_and_wrapped_rows(look, degrees):
    layout = draw(STATEMENT, look)
    layout.text(60, 80, PROSE)
    layout.text(60, 480, PROSE)
    assert found(layout, degrees=degrees, origin="ocr" if degrees else "pdf") == [unwrapped(STATEMENT)]


@pytest.mark.parametrize("ruled", [False, True])
def test_a_header_of_two_rows_spans_its_columns(ruled):
    rows = [["Branch", "Loans", "Deposits", "Loans", "Deposits"]]
    rows += [[name, *(f"{n * at}.50" for n in (11, 23, 37, 41))] for at, name in enumerate(["Hull", "Ely", "Rye"], 1)]
    layout = draw(rows, borders=[60, 200, 300, 400, 500, 600], flush_left=1)
    for centre, name in (318, "First half"), (518, "Second half"):
        layout.line(centre - width(name) / 2, 180, name)
        layout.rules += [((centre - 80, 200), (centre + 80, 200))] * ruled
    (table,) = tables_of(analysed(layout))
    assert [(c.text, c.row_span, c.column_span) for c in table.rows[0]] == [
        ("Branch", 2, 1),
        ("First half", 1, 2),
        ("Second half", 1, 2),
    ]
    assert table.header_rows == 2
    assert table.texts()[2:] == rows[1:]


def test_a_cell_spans_the_rules_that_leave_it_out():
    layout = draw(
        [["Region", "Town", "Staff"], ["North", "Hull", "12"], ["", "York", "9"], ["South", "Rye", "4"]],
        "grid",
        [60, 200, 340, 480],
    )
    layout.rules[2] = ((200, 256), (480, 256))
    (table,) = tables_of(analysed(layout))
    assert [(cell.text, cell.row_span) for cell in table.cells if not cell.column] == [
        ("Region", 1),
        ("North", 2),
        ("South", 1),
    ]


@pytest.mark.parametrize("look", ["grid", "three rules", "unruled"])
def test_two_tables_on_a_page_stay_two(look):
    fees = [["Service", "Count", "Fee"], ["Transfers", "14", "7.00"], ["Cheques", "3", "4.50"], ["Cards", "2", "9.00"]]
    layout = draw(fees, look, [60, 260, 360, 460], 470, 1, draw(STATEMENT, look))
    layout.line(60, 430, "Charges for the month", bold=True)
    assert found(layout) == [unwrapped(STATEMENT), fees]


def days(count, rows):
    return [[f"{at + 1:02}.03.2025", *rows(at)] for at in range(count)]


def test_the_first_credit_does_not_end_a_table():
    rows = [STATEMENT[0], *days(12, lambda at: ["Marlow Bakery", f"{at + 1}.40", "", "1,987.60"])]
    rows[8] = ["", "Refund", "", "8.95", ""]
    rows[2] = ["", "Salary", "", "3,150.00", "3,937.60"]
    rows[4][1] += "\nof Monday\nand Tuesday\nand Friday\nand Sunday"
    rows[1][2] = rows[3][2] = rows[4][2] = ""
    assert found(draw(rows)) == [unwrapped(rows)]


@pytest.mark.parametrize("second", ["28.03.2025", "14:05:33"])
def test_a_second_date_or_a_time_stays_in_its_row(second):
    rows = [["Date", "Details", "Amount"], *days(6, lambda at: ["Rent" + "\nMandate 12" * (at % 2), f"{at + 1},40-"])]
    layout, y = Layout(), 200
    for number, row in enumerate(rows):
        row[0] += f"\n{second}" * bool(number)
        for x, text in zip((60, 200, 500), row, strict=True):
            for at, part in enumerate(text.splitlines()):
                layout.line(x, y + 18 * at, part)
        y += 36
    assert found(layout) == [unwrapped(rows)]


def test_the_first_name_alone_may_be_wrapped():
    layout = draw(STATEMENT)
    layout.line(68, 188, "Transaction")
    assert found(layout)[0][0] == ["Transaction Date", *STATEMENT[0][1:]]


def test_the_first_row_may_start_above_its_figures():
    layout = draw([["Date", "Amount", "Balance", ""], *days(4, lambda _: ["12.40", "87.60", ""])], flush_left=1)
    for y, text in (203, "Payee"), (225, "Tern Air of"), (242, "Hull"), (261, "Ely"), (289, "Rye"), (317, "Ayr"):
        layout.line(600, y, text)
    assert [row[-1] for row in found(layout)[0]] == ["Payee", "Tern Air of Hull", "Ely", "Rye", "Ayr"]


@pytest.mark.parametrize(
    ("names", "values"),
    [
        (("Pos.", "Item"), ("12.", "Hammock")),
        (("Sum", "Memo"), ("40.00", "Hammock")),
        (("Due", "Unit"), ("7.50", "EUR")),
    ],
)
def test_columns_may_stand_little_further_apart_than_words(names, values):
    rows = [["Date", *names, "Shop"], *days(5, lambda _: [*values, "Marlow Bakery of Hull"])]
    layout = Layout()
    for at, (day, one, other, shop) in enumerate(rows):
        for x, text in (60, day), (292 - width(one), one), (300, other), (500, shop):
            layout.line(x, 200 + 26 * at, text)
    assert found(layout) == [rows]


def test_a_dollar_far_from_its_figure_stays_with_it():
    rows = [["Date", "Details", "Balance"], *days(5, lambda at: ["Marlow Bakery", f"1,98{at}.60"])]
    layout = Layout()
    for at, row in enumerate(rows):
        for x, text in zip((60, 200, 470, 400), [*row, "$"][: 3 + bool(at)], strict=False):
            layout.line(x, 200 + 26 * at, text)
    assert [row[2] for row in found(layout)[0][1:]] == [f"$ {row[2]}" for row in rows[1:]]


def test_the_same_header_again_starts_another_account():
    first, second = [*STATEMENT[:2], *STATEMENT[3:]], STATEMENT[:2] + STATEMENT[-1:]
    layout = draw(second, top=366, layout=draw(first))
    layout.line(68, 348, "Savings account")
    assert found(layout) == [first, second]


def test_a_total_does_not_join_the_columns_of_the_only_row():
    rows = [["Date", "Description", "Amount"], ["03/01", "Marlow Bakery", "12.40"]]
    layout = draw([*rows, ["Total of all your withdrawals", "", "12.40"]], borders=[60, 130, 430, 550])
    assert found(layout)[0][:2] == rows


def test_a_bar_keeps_its_place_in_a_cell():
    rows = [STATEMENT[0], *days(4, lambda at: ["Marlow Bakery" if at else "Rent | March", "12.40", "", "87.60"])]
    assert found(draw(rows)) == [rows]


@pytest.mark.parametrize("third", [["Invoice: 2041", "Date: 3 March", "Due: 2 April", ""], ["From", "Ayr", "Ely", ""]])
def test_addresses_side_by_side_are_no_table(third):
    one, two = ["Bill to", "Quill Ltd", "12 Mill Lane", "Leeds LS1 4AB"], ["Ship to", "Tern", "Weg 4", "48143 Hamm"]
    assert found(draw(list(zip(one, two, third, strict=True)), borders=[60, 300, 540, 790], flush_left=3)) == []


def test_a_table_beside_running_text_takes_none_of_it():
    rates = [["Term", "Rate", "Least"], *([f"{n} years", f"{n}.25%", f"{n},000"] for n in range(2, 7))]
    layout = draw(rates, "three rules", [460, 580, 680, 790], flush_left=1)
    layout.text(60, 150, 3 * PROSE, 50)
    assert found(layout) == [rates]


def test_leaders_and_typed_rules_are_left_out_of_cells_but_hidden_digits_are_not():
    rows = [
        ["Item", "2024", "2025"],
        ["Rent", "10.00", "9.00"],
        ["Card ....4411", "3.50", "...."],
        ["Tax", "1.00", "2.00"],
    ]
    typed = [row.copy() for row in rows]
    typed[1][0], typed[3][0] = "Rent ..............", "Tax . . . . . . ."
    assert found(draw(typed, "grid", [60, 260, 360, 460], flush_left=1)) == [rows]


def test_names_at_the_left_of_their_figures_keep_debit_and_credit_apart():
    layout = draw([[""] * 5, *STATEMENT[1:]], borders=(borders := [60, 170, 380, 510, 640, 800]))
    for x, name in zip(borders, STATEMENT[0], strict=False):
        layout.line(x + 8, 205, name)
    assert found(layout) == [unwrapped(STATEMENT)]


def test_an_invoice_whose_numbers_touch_their_text_and_whose_total_has_no_label():
    rows = [["Item", "Description", "Count", "Amount"]]
    rows += [[str(at), name, "2", f"{at}0.00"] for at, name in enumerate(["Kite", "Long line", "Reel"], 1)]
    rows += [["", "", "", "60.00"]]
    layout = draw([["", "", *row[2:]] for row in rows], borders=[60, 100, 300, 400, 500])
    for at, (number, name, *_) in enumerate(rows[:-1]):
        layout.line(102 - width(number), 205 + 28 * at, number)
        layout.line(106, 205 + 28 * at, name)
    assert found(layout) == [rows]


def test_a_summary_above_the_header_is_no_part_of_the_table():
    layout = draw(STATEMENT, "three rules")
    for at, (name, amount) in enumerate([("Paid out", "1,258.39"), ("Paid in", "3,158.95"), ("Closing", "3,900.56")]):
        layout.line(300, 110 + 20 * at, name)
        layout.line(782 - width(amount), 110 + 20 * at, amount)
    assert found(layout)[-1] == unwrapped(STATEMENT)


def test_the_letterhead_is_no_header():
    layout = draw(STATEMENT)
    layout.line(68, 170, "Ada Marlow")
    layout.line(660, 170, "Account: 4411")
    assert found(layout) == [unwrapped(STATEMENT)]


def test_wrapped_chinese_gains_no_space():
    rows = [["日期", "摘要", "金额"], ["3月2日", "转账给河\n北分行", "12.40"], ["3月5日", "工资", "3,150.00"]]
    assert found(draw(rows, "grid", [60, 170, 300, 420]))[0][1][1] == "转账给河北分行"


def columns_of_text():
    layout = Layout()
    for x in 60, 310, 560:
        layout.text(x, 200, 2 * PROSE, 32)
    return layout


def numbered_list():
    steps = ["Sign the form", "Send it to your branch", "Wait for our letter", "Choose a code", "Use the card"]
    return draw([[f"{at}.", step] for at, step in enumerate(steps, 1)], borders=[60, 110, 500])


def addresses():
    lines = [["Ada Marlow", "Tern Bank"], ["4 Mill Lane", "1 Quay Street"], ["Hull", "Rye"], ["England", "England"]]
    return draw(lines, borders=[60, 500, 790])


def contents():
    names = ["Summary", "Our year", "Risks", "Accounts", "Notes"]
    return draw([[name, str(3 + 4 * at)] for at, name in enumerate(names)], borders=[60, 500, 600], flush_left=1)


def contents_with_leaders():
    layout = Layout()
    for at, name in enumerate(["Summary of the year", "Our year", "Risks", "Accounts", "Notes", "Index"]):
        layout.line(60, 200 + 26 * at, name)
        layout.line(580 if at else 560, 200 + 26 * at, str(3 + 4 * at) if at else ".. 3")
        layout.rules.append(((100, 221 + 26 * at), (600, 221 + 26 * at)))
    return layout


def boxed_footer():
    layout = Layout()
    layout.table(500, 1006, [["May 2011", "37"]])
    layout.line(660, 984, "Bank")
    layout.rules += [((500, 980), (800, 980)), *(((x, 980), (x, 1006)) for x in (500, 650, 800))]
    return layout


def chart():
    layout = Layout()
    for at in range(6):
        y = 200 + 40 * at
        layout.line(70, y - 9, str(100 - 20 * at))
        layout.rules.append(((110, y), (610, y)))
    for at, height in enumerate([60, 130, 95, 170, 140]):
        layout.picture[400 - height : 400, 130 + 100 * at : 190 + 100 * at] = 120
        layout.line(148 + 100 * at, 380 - height, str(height // 2))
        layout.line(142 + 100 * at, 408, str(2020 + at))
    return layout


def panels():
    names = [["Hull", "York", "Rye"], ["Ely", "Bath", "Deal"], ["Leek", "Ware", "Diss"]]
    layout = draw([[f"{name}\n\n\n" for name in row] for row in names], "grid", [60, 200, 340, 480], flush_left=3)
    for x, y in product((70, 210, 350), (240, 319, 398)):
        cv2.polylines(layout.picture, [np.array([[x, y + 20], [x + 40, y], [x + 80, y + 25], [x + 120, y]])], False, 0)
    return layout


@pytest.mark.parametrize(
    "page", [columns_of_text, numbered_list, addresses, contents, contents_with_leaders, boxed_footer, chart, panels]
)
def test_what_is_no_table(page):
    assert found(page()) == []
