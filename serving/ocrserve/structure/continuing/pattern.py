"""The header and columns of a table's first page, against which later pages are held."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import Block, Cell
from ocrserve.structure.continuing.between import is_same, plain
from ocrserve.structure.continuing.leaf import Leaf, tokens_in
from ocrserve.structure.sheet import Token, around
from ocrserve.structure.tables import kinds
from ocrserve.structure.tables.columns import Column, Columns
from ocrserve.structure.tables.phrases import Line, Phrase

# The share of a page's width by which a scan, or the margin of a facing page, may be shifted.
MAX_SHIFT = 0.1
SCANNED_SCALES = 1, 0.99, 1.01, 0.98, 1.02
# In word heights: how far two edges that line up may differ.
SLACK = 0.5


class Move(NamedTuple):
    """From a later page to the first."""

    scale: float
    across: float
    down: float

    def x(self, x: float) -> float:
        return x * self.scale + self.across

    def y(self, y: float) -> float:
        return y * self.scale + self.down

    @property
    def back(self) -> "Move":
        return Move(1 / self.scale, -self.across / self.scale, -self.down / self.scale)

    def token(self, t: Token) -> Token:
        return replace(t, left=self.x(t.left), top=self.y(t.top), right=self.x(t.right), bottom=self.y(t.bottom))

    def line(self, line: Line) -> Line:
        return Line([Phrase([self.token(token) for token in phrase.tokens]) for phrase in line.phrases])


class Pattern:
    def __init__(self, leaf: Leaf, table: Block) -> None:
        self.leaf, self.area, cells = leaf, leaf.area(table.box), table.cells or []
        own = [Line([p for p in line.phrases if leaf.blocks[p.tokens[0]] is table]) for line in leaf.lines]
        lines = [line for line in own if line.phrases]
        self.head = [line for line in lines if self.cell_of(line.phrases[0]).header and not _has_amount(line)]
        self.body = [line for line in lines if line not in self.head]
        self.size = float(np.median([token.height for token in tokens_in(lines)] or [leaf.sheet.size]))
        self.header = [cell for cell in cells if cell.header] if self.head else []
        self.columns = [self._column(at, cells) for at in range(max(c.column + c.column_span for c in cells))]

    def cell_of(self, phrase: Phrase) -> Cell:
        return self.leaf.cells[phrase.tokens[0]]

    def _column(self, at: int, cells: Sequence[Cell]) -> Column:
        def phrases(lines: Sequence[Line]) -> list[Phrase]:
            found = ([t for t in tokens_in([line]) if self._is_only_in(t, at)] for line in lines)
            return [Phrase(tokens) for tokens in found if tokens]

        body = phrases([line for line in self.body if line.phrases[1:]]) or phrases(self.body)
        boxes = [self.leaf.area(cell.box) for cell in cells if (cell.column, cell.column_span) == (at, 1)]
        left, _, right, _ = around(body or phrases(self.head) or boxes or [self.area])
        return Column(left, right, body)

    def _is_only_in(self, token: Token, column: int) -> bool:
        return (cell := self.leaf.cells.get(token)) is not None and (cell.column, cell.column_span) == (column, 1)

    def header_line(self, line: Line, leaf: Leaf) -> Line | None:
        """Return the one that it repeats."""
        text, typed = _text(line), leaf.typed and self.leaf.typed
        return next((own for own in self.head if text and is_same(text, _text(own), typed=typed)), None)

    def move_for(self, lines: Sequence[Line], first: Line, leaf: Leaf) -> Move:
        """Return what lines the most phrases up with the columns, and puts the first row below the known ones."""
        own, typed = self.leaf, leaf.typed and self.leaf.typed
        # Another width is another resolution, or other paper.
        scales = [
            base * s
            for base in dict.fromkeys((1, own.width / leaf.width))
            for s in SCANNED_SCALES[: 1 if typed else None]
        ]
        steps = np.arange(0, MAX_SHIFT * own.width, self.size / 6)
        shifts = np.concatenate([steps, -steps])
        edges = _edges([phrase for line in lines for phrase in line.phrases]) - leaf.centre
        anchors = np.vstack([self._anchors(), _edges([phrase for line in self.head for phrase in line.phrases])])
        best = []
        for scale in scales:
            misses = np.abs((edges * scale + own.centre)[:, None] - anchors + shifts[:, None, None, None]).min(
                axis=(2, 3)
            )
            scores = (1 - misses / (SLACK * self.size)).clip(0).sum(axis=1) - np.abs(shifts) / own.width
            best.append((scores.max(), scale, float(shifts[scores.argmax()])))
        _, scale, shift = max(best, key=lambda found: found[0])
        below = self.body[-1].middle + self.step
        return Move(scale, own.centre - leaf.centre * scale + shift, below - first.middle * scale)

    @property
    def step(self) -> float:
        """The usual one from the last line of a row to the first of the next."""
        pairs = [
            (a, b) for a, b in pairwise(self.body) if self.cell_of(a.phrases[-1]).row != self.cell_of(b.phrases[-1]).row
        ]
        return float(np.median([below.middle - above.middle for above, below in pairs] or [1.5 * self.size]))

    def _anchors(self) -> NDArray[np.float64]:
        return np.array([np.median(_edges(c.phrases), axis=0) for c in self.columns if c.phrases]).reshape(-1, 3)

    def aligned(self, lines: Sequence[Line]) -> list[int | None]:
        """Return for each phrase the column with which it lines up."""
        phrases = [phrase for line in lines for phrase in line.phrases]
        near = (np.abs(_edges(phrases)[:, None] - self._anchors()) < SLACK * self.size).any(axis=(1, 2))
        places = [self.place(phrase) for phrase in phrases]
        return [
            at if is_near or not self.columns[at].phrases else None for at, is_near in zip(places, near, strict=True)
        ]

    def over(self, phrase: Phrase) -> list[int]:
        return [at for at, column in enumerate(self.columns) if phrase.shared(column.left, column.right) > 0]

    def place(self, phrase: Phrase) -> int:
        """In a gutter, a column that was empty so far is likeliest: a name need not stand over its figures."""
        if over := self.over(phrase):
            return over[0]
        after = sum(column.centre < phrase.centre for column in self.columns)
        beside = range(max(after - 1, 0), min(after + 1, len(self.columns)))
        return max(beside, key=lambda at: (not (c := self.columns[at]).phrases, phrase.shared(c.left, c.right)))

    def fits(self, line: Line) -> bool:
        """Whether it has figures and dates where the table has, and keeps to the columns."""
        for phrase in line.phrases:
            column, over = self.columns[self.place(phrase)], self.over(phrase)
            if phrase.right < self.area.left or phrase.left > self.area.right or (over[1:] and not line.holds_data):
                return False
            if (column.holds_dates or column.holds_figures) and _is_words(phrase):
                return False
        return not self.is_another_header(line)

    def is_another_header(self, line: Line) -> bool:
        if not line.phrases[1:]:
            return False
        named = {_shape(phrase.text) for own in self.head for phrase in own.phrases}
        columns = [self.columns[self.place(phrase)] for phrase in line.phrases]
        pairs = list(zip(line.phrases, columns, strict=True))
        if (figures := [p for p, column in pairs if column.holds_figures]) and all(map(_is_words, figures)):
            return True
        odd = [_shape(p.text) in named - {_shape(other.text) for other in column.phrases} for p, column in pairs]
        again = {plain(phrase.text) for own in self.head for phrase in own.phrases} & {
            plain(p.text) for p in line.phrases
        }
        return not _has_amount(line) and (2 * sum(odd) > len(odd) or (any(again) and not line.holds_data))

    def add_columns(self, lines: Sequence[Line]) -> list[int]:
        """Without a header, a column shows only once it has a figure. Return where each new one was put."""
        added = []
        for phrase in (phrase for line in lines if _has_amount(line) for phrase in line.phrases):
            if not self.head and phrase.figure and not self.over(phrase) and self.columns[self.place(phrase)].phrases:
                added.append(at := sum(column.centre < phrase.centre for column in self.columns))
                self.columns.insert(at, Column(phrase.left, phrase.right, [phrase]))
        return added

    def widened(self, lines: Sequence[Line]) -> Columns:
        """Take in the text of a later page, and return the columns of all pages so far."""
        for phrase in (phrase for line in lines if line.phrases[1:] for phrase in line.phrases):
            at = self.place(phrase)
            column = self.columns[at]
            if not column.phrases:
                column.left, column.right, column.phrases = phrase.left, phrase.right, [phrase]
            elif not self.over(phrase)[1:]:
                column.left, column.right = min(column.left, phrase.left), max(column.right, phrase.right)
        borders = [(one.right + other.left) / 2 for one, other in pairwise(self.columns)]
        return Columns(self.columns, sorted(borders), [False] * len(borders))


def _edges(phrases: Sequence[Phrase]) -> NDArray[np.float64]:
    return np.array([(phrase.left, phrase.centre, phrase.right) for phrase in phrases]).reshape(-1, 3)


def _text(line: Line) -> str:
    return plain(line.text)


def _shape(text: str) -> str:
    return re.sub(r"\d", "9", re.sub(r"[^\W\dA-Z]+", "a", re.sub("[A-Z]+", "A", text)))


def _is_words(phrase: Phrase) -> bool:
    letters = sum(map(str.isalpha, phrase.text))
    return (
        not phrase.figure and not kinds.DATE.fullmatch(phrase.text) and letters > 2 + sum(map(str.isdigit, phrase.text))
    )


def _has_amount(line: Line) -> bool:
    return any(phrase.figure and re.search(r"\d[.,]\d\d", phrase.text) for phrase in line.phrases[1:])
