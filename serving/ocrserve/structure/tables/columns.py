"""A table's columns, from its rules and from the white space that its rows share."""

import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from ocrserve.structure.tables import kinds
from ocrserve.structure.tables.phrases import Line, Phrase
from ocrserve.structure.tables.rules import Rules

# A gutter may be crossed by this share of the phrases of the emptier column beside it.
CROSSING = 0.3
# The share of the lines past which a rule must run to part two columns.
RULED = 0.3
SUFFIX = re.compile(rf"[CD][Rr]|[-+%)*]+|{kinds.CURRENCY}")
HEADER = -1


@dataclass
class Column:
    left: float
    right: float
    """Where its text reaches."""
    phrases: list[Phrase] = field(default_factory=list)
    """Those of the body."""
    lines: set[int] = field(default_factory=set)
    """Those in which it has text. The header counts as one."""

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def holds_figures(self) -> bool:
        return sum(phrase.figure for phrase in self.phrases) > 0.6 * len(self.phrases)

    @property
    def holds_numbers(self) -> bool:
        """Not only what stands for them."""
        return self.holds_figures and not all(kinds.NIL.fullmatch(phrase.text) for phrase in self.phrases)

    @property
    def holds_dates(self) -> bool:
        """A time may stand beside or below each."""
        days = [day for phrase in self.phrases if (day := kinds.TIME.sub("", phrase.text).rstrip(", "))]
        return sum(bool(kinds.DATE.fullmatch(day)) for day in days) > 0.6 * len(days)

    def joined(self, other: "Column") -> "Column":
        return Column(self.left, other.right, self.phrases + other.phrases, self.lines | other.lines)


@dataclass
class Columns:
    each: list[Column]
    borders: list[float]
    ruled: list[bool]
    """For each border."""

    def at(self, x: float) -> int:
        return bisect(self.borders, x)

    def under(self, phrase: Phrase) -> range:
        """Return those that it lies over, or else the one that it is in."""
        rim = min(0.4 * (phrase.bottom - phrase.top), (phrase.right - phrase.left) / 3)
        first, last = self.at(phrase.left + rim), self.at(phrase.right - rim)
        over = [at for at in range(first, last + 1) if phrase.shared(self.each[at].left, self.each[at].right) > 0]
        return range(over[0], over[-1] + 1) if over else range(at := self.at(phrase.centre), at + 1)


def columns_of(head: Sequence[Line], body: Sequence[Line], rules: Rules, size: float) -> Columns:
    walls = _walls([*head, *body], rules, size)
    spans = _spans(_plain_rows(head, body), walls)
    columns = [Column(*span) for span in spans]
    for number, line in enumerate(body):
        for phrase in line.phrases:
            _add(columns, phrase, number, walls)
    # From the header's last line up, as a name that is higher may stand between the columns that it spans.
    for line in reversed(head):
        over = [any(phrase.shared(c.left, c.right) > 0 for c in columns) for phrase in line.phrases]
        for phrase, is_over in zip(line.phrases, over, strict=True):
            alone = not any(bisect(walls, c.centre) == bisect(walls, phrase.centre) for c in columns)
            outer = not columns[0].left < phrase.centre < columns[-1].right
            if is_over or alone or outer or line is head[-1] or 2 * sum(over) > len(over):
                _add(columns, phrase, HEADER, walls)
    columns = _with_their_names([column for column in columns if column.lines] or columns[:1], walls)
    columns = _without_false_gutters(columns, walls, size)
    between = [_wall_between(one, other, walls) for one, other in pairwise(columns)]
    middles = [(one.right + other.left) / 2 for one, other in pairwise(columns)]
    borders = [middle if wall is None else wall for wall, middle in zip(between, middles, strict=True)]
    return Columns(columns, borders, [wall is not None for wall in between])


def _plain_rows(head: Sequence[Line], body: Sequence[Line]) -> Sequence[Line]:
    """Leave out a total whose label lies under two names, if other rows have a cell under each."""
    rows = [line for line in body if line.phrases[1:]]
    names = head[-1].phrases if head else []
    under = [[sum(p.shared(name.left, name.right) > 0 for name in names) for p in row.phrases] for row in rows]
    if names and 2 * under.count([1] * len(names)) >= len(rows):
        rows = [row for row, counts in zip(rows, under, strict=True) if counts[0] < 2]
    return rows or body


def _walls(lines: Sequence[Line], rules: Rules, size: float) -> list[float]:
    """Return where rules run down between the text."""
    groups: list[list[tuple[float, float, float]]] = []
    for rule in rules.down:
        if not groups or rule.at - groups[-1][-1][0] > 0.4 * size:
            groups.append([])
        groups[-1].append(rule)
    passed = [sum(any(start < line.middle < end for _, start, end in group) for line in lines) for group in groups]
    longest = [max(group, key=lambda rule: rule[2] - rule[1])[0] for group in groups]
    return [at for at, count in zip(longest, passed, strict=True) if count >= RULED * len(lines)]


def _spans(lines: Sequence[Line], walls: Sequence[float]) -> list[tuple[float, float]]:
    """Return where the phrases stand one above another."""
    phrases = [phrase for line in lines for phrase in line.phrases]
    rims = np.array([min(0.1 * (p.bottom - p.top), (p.right - p.left) / 4) for p in phrases])
    starts, ends = np.array([p.left for p in phrases]) + rims, np.array([p.right for p in phrases]) - rims
    edges = np.unique([*starts, *ends, *walls, *(wall + 0.01 for wall in walls)])
    cover = np.searchsorted(np.sort(starts), edges, "right") - np.searchsorted(np.sort(ends), edges, "right")
    cover[np.searchsorted(edges, walls)] = 0
    spans, waiting = [], [(0, len(cover), 0)]
    while waiting:
        first, end, floor = waiting.pop()
        above = np.flatnonzero(cover[first:end] > floor)
        if not len(above):
            continue
        first, end = first + above[0], first + above[-1] + 1
        if (valley := _valley(cover[first:end])) is None:
            spans.append((float(edges[first]), float(edges[min(end, len(edges) - 1)])))
        else:
            depth = cover[first + valley]
            waiting += [(first, first + valley, depth if depth else 0), (first + valley + 1, end, depth)]
    return sorted(spans)


def _valley(cover: NDArray[np.intp]) -> int | None:
    lower_peak = np.minimum(np.maximum.accumulate(cover), np.maximum.accumulate(cover[::-1])[::-1])
    depths = cover / np.maximum(lower_peak, 1)
    return int(depths.argmin()) if depths.min() <= CROSSING else None


def _add(columns: list[Column], phrase: Phrase, line: int, walls: Sequence[float]) -> None:
    """A phrase over several columns belongs to none, and one over none starts another."""
    over = [column for column in columns if phrase.shared(column.left, column.right) > 0]
    if len(over) == 2 and bisect(walls, over[0].centre) != bisect(walls, over[1].centre):
        over = [column for column in over if phrase.shared(column.left, column.right) > 0.3 * phrase.tokens[0].height]
    if not over:
        columns.append(column := Column(phrase.left, phrase.right))
        columns.sort(key=lambda column: column.left)
        over = [column]
    if len(over) == 1:
        if line != HEADER and not any(phrase.left < wall < phrase.right for wall in walls):
            over[0].left, over[0].right = min(over[0].left, phrase.left), max(over[0].right, phrase.right)
        over[0].phrases += [] if line == HEADER else [phrase]
        over[0].lines.add(line)


def _with_their_names(columns: list[Column], walls: Sequence[float]) -> list[Column]:
    """Names at the left and figures at the right take turns, and the nearest name is then the next column's."""
    joined: list[Column] = []
    for apart, group in groupby(columns, lambda column: HEADER not in column.lines or not column.phrases):
        run = list(group)
        pairs = list(zip(run[::2], run[1::2], strict=False))
        paired = all(bool(a.phrases) != bool(b.phrases) and _wall_between(a, b, walls) is None for a, b in pairs)
        joined += [a.joined(b) for a, b in pairs] if apart and paired and not len(run) % 2 else run
    return joined


def _without_false_gutters(columns: list[Column], walls: Sequence[float], size: float) -> list[Column]:
    """One column may look like two: its header or a dash stands elsewhere than its figures, or its words line up."""
    walled = sum(_wall_between(*pair, walls) is not None for pair in pairwise(columns))
    while True:
        doubts = [
            (rank, other.left - one.right, at)
            for at, (one, other) in enumerate(pairwise(columns))
            if _wall_between(one, other, walls) is None and (rank := _doubt(one, other, walled, size))
        ]
        if not doubts:
            return columns
        at = min(doubts)[2]
        columns[at : at + 2] = [columns[at].joined(columns[at + 1])]


def _doubt(one: Column, other: Column, walled: int, size: float) -> int:
    """Return 0 for two columns, and else how soon to join them."""
    together, headed = one.lines & other.lines, HEADER in one.lines and HEADER in other.lines
    figures = one.holds_figures and other.holds_figures
    if not together and not (one.phrases and other.phrases):
        return 1
    if not together:
        # As debit and credit are, on a page without the header.
        return 0 if figures and all(any(kinds.FIGURE.fullmatch(p.text) for p in c.phrases) for c in (one, other)) else 2
    if HEADER not in other.lines and one.holds_figures and all(SUFFIX.fullmatch(p.text) for p in other.phrases):
        return 2
    if (
        HEADER not in one.lines
        and other.holds_figures
        and all(re.fullmatch(kinds.CURRENCY, p.text) for p in one.phrases)
    ):
        return 2
    if walled and not figures and not (headed and len(together) > max(2, len(one.lines | other.lines) / 2)):
        return 0 if other.holds_figures and len(together) > 2 and HEADER in other.lines else 3
    if (
        not headed
        and not figures
        and other.left - one.right < size
        and len(together) <= 2 < len(one.lines | other.lines)
    ):
        return 3
    return 0


def _wall_between(one: Column, other: Column, walls: Sequence[float]) -> float | None:
    between = [wall for wall in walls if one.centre < wall < other.centre]
    return min(between, key=lambda wall: abs(2 * wall - one.right - other.left), default=None)
