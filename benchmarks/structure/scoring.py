"""How close tables are to their truth."""

import csv
import html
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from rapidfuzz.distance import Levenshtein
from scipy.optimize import linear_sum_assignment

Item = TypeVar("Item")
PLAIN = str.maketrans("\u2010\u2011\u2012\u2013\u2014\u2212\u2018\u2019\u201c\u201d", "------''\"\"")


class Cell(NamedTuple):
    text: str
    spans: tuple[int, ...]


Table = list[list[Cell]]


def html_tables(markup: str) -> list[Table]:
    def cell(attributes: str, content: str) -> Cell:
        spans = {name: int(count) for name, count in re.findall(r'(row|col)span="(\d+)"', attributes)}
        text = unicodedata.normalize("NFKC", html.unescape(re.sub("<.*?>", "", content))).translate(PLAIN)
        return Cell("".join(text.split()), (spans.get("row", 1), spans.get("col", 1)))

    def within(tag: str, text: str) -> list[tuple[str, str]]:
        return re.findall(rf"<{tag}\b(.*?)>(.*?)</{tag}>", text, re.DOTALL)

    return [
        [[cell(*found) for found in within("t[dh]", row)] for _, row in within("tr", table)]
        for _, table in within("table", markup)
    ]


def paired(truth: Sequence[Table], found: Sequence[Table]) -> list[float]:
    """Return the TEDS of each pair, with the tables paired so that the sum is largest."""
    scores = [[teds(table, other) for other in found] for table in truth]
    pairs = zip(*linear_sum_assignment(scores, maximize=True), strict=True) if truth and found else ()
    return [scores[row][column] for row, column in pairs]


def teds(first: Table, second: Table) -> float:
    """Tree-edit similarity (Zhong et al., 2020). Cells never leave their row, so it can be a little low."""

    def of_cells(a: Cell, b: Cell) -> float:
        return Levenshtein.normalized_distance(a.text, b.text) if a.spans == b.spans else 1

    def size(row: list[Cell]) -> int:
        return len(row) + 1

    distance = _edits(first, second, lambda a, b: _edits(a, b, of_cells, lambda _: 1), size)
    return max(0, 1 - distance / max(sum(map(size, first)), sum(map(size, second)), 1))


def _edits(
    first: Sequence[Item], second: Sequence[Item], change: Callable[[Item, Item], float], size: Callable[[Item], int]
) -> float:
    costs = [0.0]
    for other in second:
        costs.append(costs[-1] + size(other))
    for item in first:
        above, costs = costs, [costs[0] + size(item)]
        for at, other in enumerate(second):
            costs.append(min(above[at] + change(item, other), above[at + 1] + size(item), costs[at] + size(other)))
    return costs[-1]


def longest_rows(text: str) -> Counter[tuple[str, ...]]:
    """Return the rows of a CSV's longest table, so that a table in pieces loses the other pieces."""
    tables: list[list[tuple[str, ...]]] = [[]]
    for row in csv.reader(io.StringIO(text.removeprefix("\ufeff"))):
        if any(row):
            tables[-1].append(tuple("".join(cell.split()) for cell in row))
        else:
            tables.append([])
    longest = max(tables, key=len)
    return Counter(longest)
