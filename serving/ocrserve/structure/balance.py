"""Checking a table's running balance. The figures themselves tell which columns make it, in any language."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import groupby, pairwise, product
from typing import NamedTuple

import numpy as np

from ocrserve.document.amounts import CREDITS, DEBITS, Amount, amounts_of
from ocrserve.document.tables import Table, tables_of
from ocrserve.document.tree import Notice, Page

MESSAGE = (
    "A row's amount and balance do not follow from the balance before. A figure may be misread or wrong, or a row "
    "missing. Compare them with the page."
)
# Every way to add up the others is tried, so only the last few columns of figures take part.
MAX_COLUMNS = 6
# The rows that tell how a table adds up.
SAMPLE_ROWS = 400
# A running balance has so many different amounts of three or more digits that add up; chance gives fewer.
MIN_PROOFS = 2
# Past this many ways to add up the rows between two balances, they are not checked.
MAX_SUMS = 4096
# Floats only choose the rule, which is then checked with decimals.
EXACT = 1e-4
ZERO = Decimal(0)


class Column(NamedTuple):
    values: list[Decimal | None]
    texts: list[str]
    has_signs: bool


class Rule(NamedTuple):
    """How a table adds up."""

    balance: Column
    terms: list[tuple[int, Column]]
    """The columns of amounts, each with its sign."""
    newest_first: bool
    either_way: bool = False
    """The amounts have no sign, and only words say which way they go."""


def with_checked_balances(pages: list[Page]) -> list[Page]:
    notices = defaultdict(list)
    for table in tables_of(pages):
        for rows in mismatches(table):
            for number, on_page in groupby(sorted(rows), table.pages.__getitem__):
                first, *rest = (table.rows[row] for row in on_page)
                last = rest[-1] if rest else first
                box = np.array([first[0].box[0], first[-1].box[1], last[-1].box[2], last[0].box[3]])
                notices[number].append(Notice("balance_mismatch", MESSAGE, box))
    return [replace(p, warnings=[*p.warnings, *notices[p.number]]) if p.number in notices else p for p in pages]


def mismatches(table: Table) -> list[list[int]]:
    """Return the rows of each step from one balance to the next that does not add up."""
    head = table.header_rows
    texts = [list(column) for column in zip(*table.texts()[head:], strict=True)]
    if not (rule := _likeliest_rule(list(_figures(texts))[-MAX_COLUMNS:], all(map(any, texts)))):
        return []
    steps = list(_steps(rule, table.pages[head:]))
    wrong = [rows for rows, right, _ in steps if not right]
    proofs = {abs(change) for _, right, change in steps if right and len(change.as_tuple().digits) >= 3}
    if len(proofs) < MIN_PROOFS or 2 * len(wrong) > len(steps):
        return []
    return sorted([head + row for row in rows] for rows in wrong)


def _figures(columns: list[list[str]]) -> Iterator[Column]:
    """Yield the columns that may hold money. One that only says debit or credit is the sign of its neighbour."""
    read = [amounts_of(texts, guess=True) for texts in columns]
    money = [at for at, texts in enumerate(columns) if _is_money(read[at], texts)]
    for at, texts in enumerate(columns):
        marks = [text.strip(". ").lower() for text in texts]
        known = sum(mark in (*DEBITS, *CREDITS, "+", "-") for mark in marks)
        owner = next((other for other in (at - 1, at + 1) if other in money), None)
        if owner is not None and set(marks) - {"", "-"} and known >= 0.8 * sum(map(bool, marks)):
            sides = (DEBITS[0] if mark == "-" else mark for mark in marks)
            read[owner] = [a and a._replace(side=side) for a, side in zip(read[owner], sides, strict=True)]
    for at in money:
        found = [amount for amount in read[at] if amount]
        has_signs = any(amount.has_sign or amount.side for amount in found)
        # Where only credits are marked, the rest are debits.
        rest = -1 if has_signs and all(amount.signed >= 0 for amount in found) else 1
        values = [a and a.signed * (1 if a.has_sign or a.side else rest) for a in read[at]]
        yield Column(values, columns[at], has_signs)


def _is_money(amounts: Sequence[Amount | None], texts: Sequence[str]) -> bool:
    """Shares and figures with one decimal are rounded, so their sums need not be exact."""
    found = [amount for amount in amounts if amount and amount.after != "%" and amount.decimals != 1]
    return 2 * len(found) > sum(map(_has_digits, texts))


def _likeliest_rule(columns: list[Column], none_empty: bool) -> Rule | None:
    """Return that by which most steps add up. Beside an empty column, amounts without signs go one way."""
    figures = np.array([[float(value or 0) for value in column.values[:SAMPLE_ROWS]] for column in columns]).T
    best, most = None, 0
    for at, balance in reversed(list(enumerate(columns))):
        others = columns[:at] + columns[at + 1 :]
        rows = np.flatnonzero([value is not None for value in balance.values[:SAMPLE_ROWS]])
        # Shares that are summed up end at 100.
        if not others or len(rows) <= MIN_PROOFS or figures[rows, at].max() in (1, 100):
            continue
        signs = np.array(sorted(product((0, 1, -1), repeat=len(others)), key=np.count_nonzero)[1:])
        amounts = np.delete(figures, at, axis=1) @ signs.T
        sums, changes = amounts.cumsum(axis=0), np.diff(figures[rows, at])[:, None]
        unsigned = np.array([none_empty and not column.has_signs for column in others])
        lone = (np.count_nonzero(signs, axis=1) == 1) & (signs @ unsigned == 1)
        for either_way, newest_first in product((False, True), repeat=2):
            between = -np.diff((sums - amounts)[rows], axis=0) if newest_first else np.diff(sums[rows], axis=0)
            gaps = abs(between) - abs(changes) if either_way else between - changes
            right = ((abs(gaps) < EXACT) & (changes != 0) & (lone | (not either_way))).sum(axis=0)
            if not either_way:
                # Two steps over a wrong balance add up together, and may be all that speaks for a column.
                right += ((abs(gaps[1:] + gaps[:-1]) < EXACT) & (abs(gaps[1:]) > EXACT)).sum(axis=0) * (right > 0)
            if right.max() > most:
                terms = [
                    (int(sign), column) for sign, column in zip(signs[right.argmax()], others, strict=True) if sign
                ]
                best, most = Rule(balance, terms, newest_first, either_way), right.max()
    return best


def _steps(rule: Rule, pages: Sequence[int]) -> Iterator[tuple[list[int], bool, Decimal]]:
    """Yield the rows up to each balance but the first, whether they may add up, and the change that they prove."""
    balances, moves = rule.balance.values, _moves(rule, pages)
    order = range(len(moves))[:: -1 if rule.newest_first else 1]
    stated = [(row, balance) for row in order if (balance := balances[row]) is not None]
    # The closing balance may stand before all rows, and the opening one after them.
    moving = [(row, balance) for row, balance in stated if moves[row] != {ZERO}] or stated
    opening = {moving[0][1] - move for move in moves[moving[0][0]]}
    for end, other in ((0, {moving[-1][1]}), (-1, opening)):
        if stated[end] not in moving and stated[end][1] in other:
            del stated[end]
    # After a fault it is open whether the balance or an amount was wrong, so the next step may start from either.
    starts = {stated[0][1]}
    for (before, earlier), (row, balance) in pairwise(stated):
        between = range(before + order.step, row + order.step, order.step)
        rows = [at for at in between if any(_has_digits(c.texts[at]) for _, c in [(0, rule.balance), *rule.terms])]
        reached = starts
        for at in rows:
            reached = {start + move for start in reached for move in moves[at]} if len(reached) < MAX_SUMS else set()
        # One balance that follows another on its page begins another account.
        anew = rows == [row] and moves[row] == moves[before] == {ZERO} and pages[row] == pages[before]
        right = balance in reached or not reached or anew
        starts = {balance} if right or len(reached) > 16 else {balance, *reached}
        yield rows, right, balance - earlier if balance in reached else ZERO
        if right:
            yield from (([at], False, ZERO) for at in rows if at != row and _has_digits(rule.balance.texts[at]))


def _moves(rule: Rule, pages: Sequence[int]) -> list[set[Decimal]]:
    """Return what each row may do to the balance. One that may be a total, or brought forward, may do nothing."""
    found = []
    # Of each column: over the table, over the page, and since the last total.
    totals = np.full((3, len(rule.terms)), ZERO)
    for row, page in enumerate(pages):
        amounts = np.array([sign * (column.values[row] or ZERO) for sign, column in rule.terms])
        move, balance = amounts.sum(), rule.balance.values[row]
        totals[1] *= row == 0 or page == pages[row - 1]
        is_total = np.count_nonzero(amounts) > 1 or (bool(move) and bool((totals == amounts).all(axis=1).any()))
        found.append({move, -move if rule.either_way else move})
        if is_total or (balance is not None and abs(move) == abs(balance)):
            found[-1].add(ZERO)
        if is_total:
            totals[2] = ZERO
        else:
            totals += amounts
    return found


def _has_digits(text: str) -> bool:
    return any(map(str.isdigit, text))
