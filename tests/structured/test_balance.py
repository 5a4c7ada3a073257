import random
from decimal import Decimal

import pytest

from ocrserve.document.tables import tables_of
from ocrserve.structure.balance import mismatches, with_checked_balances
from tests.support.blocks import ROW_HEIGHT, pages_of, table


def english(value):
    return f"{value:,.2f}"


def german(value):
    return english(abs(value)).translate(str.maketrans(",.", ".,")) + "-" * (value < 0)


def sided(value):
    return f"{english(abs(value))} {'DR' if value < 0 else 'CR'}"


def two_columns(show):
    return lambda move, balance: [show(-move) * (move < 0), show(move) * (move > 0), show(balance)]


LAYOUTS = {
    "debit and credit": two_columns(english),
    "German": two_columns(german),
    "yen": two_columns(lambda value: f"¥{value * 100:,.0f}"),
    "negative debits": lambda move, left: [english(move) * (move > 0), english(move) * (move < 0), english(left)],
    "signed": lambda move, balance: [english(move), english(balance)],
    "balance first": lambda move, balance: [english(balance), english(move)],
    "sides": lambda move, balance: [sided(move), sided(balance)],
    "sides apart": lambda move, balance: [*sided(move).split(), *sided(balance).split()],
    "card": lambda move, balance: [english(abs(move)) + " CR" * (move > 0), english(-balance)],
    "no signs": lambda move, balance: [english(abs(move)), english(balance)],
}


def ledger(count=14):
    """Each amount, and the balance after it, which goes overdrawn."""
    chance, balance, rows = random.Random(1), Decimal("1500.00"), []
    for at in range(count):
        move = Decimal(chance.randint(100, 150_000)) / (100 if at % 4 == 1 else -100)
        rows.append([move, balance := balance + move])
    return rows


def printed(entries, layout="debit and credit"):
    return [[f"{at + 1}", f"{5000 + 7 * at}", *LAYOUTS[layout](*entry)] for at, entry in enumerate(entries)]


def flagged(rows):
    (joined,) = tables_of(pages_of(table([["?"] * len(rows[0]), *rows])))
    return [row - 1 for step in mismatches(joined) for row in step]


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_wrong_figure_flags_its_own_row(layout, newest_first):
    for wrong in ([], [(4, 0)], [(4, 1)], [(13, 1)], [(4, 0), (5, 1), (9, 1), (10, 1)]):
        entries = ledger()
        for row, figure in wrong:
            entries[row][figure] += Decimal(row) / 100
        rows = printed(entries, layout)
        found = sorted(13 - row for row in flagged(rows[::-1])) if newest_first else flagged(rows)
        assert found == [row for row, _ in wrong]


def test_an_amount_in_the_wrong_column_or_unreadable_is_flagged():
    rows = printed(ledger())
    rows[2][2:4] = rows[2][3], rows[2][2]
    rows[6][2], rows[10][4] = "1O4.50", "3.1O0.00"
    assert flagged(rows) == [2, 6, 10]


def test_a_wrong_balance_beside_the_only_credit_flags_one_row():
    entries = ledger(5)
    entries[1][1] += 1
    assert flagged(printed(entries)) == [1]


def test_rows_without_a_balance_count_towards_the_next():
    rows = printed(ledger())
    for row in (1, 2, 5, 8, 9):
        rows[row][4] = ""
    assert flagged(rows) == []
    rows[8][2] = "1.00"
    assert flagged(rows) == [8, 9, 10]


def test_opening_closing_and_total_rows_are_no_amounts():
    entries = ledger()
    rows, last = printed(entries), english(entries[-1][1])
    totals = [english(sum(max(sign * move, 0) for move, _ in entries)) for sign in (-1, 1)]
    opening, closing = ["", "", "", "", "1,500.00"], ["", "", "", "", last]
    assert flagged([opening, *rows, ["", "", *totals, ""], closing]) == []
    assert flagged([opening, *rows, ["", "", *totals, last]]) == []
    assert flagged([closing, *rows, opening]) == []
    assert flagged([opening, *rows, closing, opening, *rows]) == []
    assert flagged([opening, *rows, ["", "", "", "", "9.99"]]) == [15]
    assert flagged([["", "", "", "", "1,600.00"], *rows]) == [1]


def test_the_check_runs_over_pages_and_changes_nothing():
    rows, header = printed(ledger()), "Day|Ref|Out|In|Left"
    forward = ["", "", "", "", rows[6][4]]

    def check(first, second):
        pages = pages_of(table([header, *first]), table([header, *second], continues=True))
        checked = with_checked_balances(pages)
        assert [page.blocks for page in checked] == [page.blocks for page in pages]
        return [(p.number, w.kind, w.box[[0, 2], 1].tolist()) for p in checked for w in p.warnings]

    assert check([*rows[:7], forward], [forward, *rows[7:]]) == []
    assert check(rows[:7], rows[8:]) == [(2, "balance_mismatch", [ROW_HEIGHT, 2 * ROW_HEIGHT])]


@pytest.mark.parametrize(
    "rows",
    [
        [[english(move)] for move, _ in ledger()],
        [[english(move), english(move * 2), english(move * 3)] for move, _ in ledger()],
        [[f"{at + 1}", f"{count}", "19.99", english(19.99 * count)] for at, count in enumerate([1, 1, 1, 2, 1, 1, 1])],
        [["33.33", "33.33"], ["16.67", "50.00"], ["12.34", "62.35"], ["20.00", "82.35"], ["17.65", "100.00"]],
        [["85.00", amount] for amount in ("85.00", "170.00", "255.00")]
        + [["", t] for t in ("510.00", "40.80", "550.80")],
        [["Tea", "Green"], ["Ink", ""]],
    ],
)
def test_a_table_without_a_running_balance_gives_none(rows):
    assert flagged(rows) == []
