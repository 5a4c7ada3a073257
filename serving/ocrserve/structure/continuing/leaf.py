"""A finished page taken apart again: its words, each with the block and the cell that hold it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ocrserve.document.tree import Block, Cell, Page, Quad
from ocrserve.structure.sheet import Area, Sheet, Token, around, text_of
from ocrserve.structure.tables.phrases import Line, lines_of, phrases_of
from ocrserve.structure.tables.rules import Rule, Rules

Holder = TypeVar("Holder", Block, Cell)


class Leaf:
    def __init__(self, page: Page) -> None:
        self.page, self.sheet = page, Sheet.of(page)
        self.typed = all(line.origin == "pdf" for line in page.lines)
        sides, axes = np.array([page.width, page.height]), self.sheet.frame.axes
        self.centre, self._middle = (axes @ sides / 2).tolist()
        self.width, self._height = sides[np.abs(axes).argmax(axis=1)].tolist()
        self.blocks = self._holders(self.sheet.tokens, page.blocks or [])
        self.cells: dict[Token, Cell] = {}
        for block in page.blocks or []:
            self.cells |= self._holders(self.tokens_of(block), block.cells) if block.cells else {}
        # The rules are gone, but a cell's edge parts words as they did.
        areas = [self.area(cell.box) for cell in dict.fromkeys(self.cells.values())]
        edges = Rules([], [Rule(area.left, area.top, area.bottom) for area in areas])
        self.lines = lines_of(phrases_of(self.sheet.tokens, edges))

    def area(self, box: Quad) -> Area:
        frame = self.sheet.frame
        xs, ys = (frame.axes @ box.T).tolist()
        top, bottom = (frame.fan.level(xs[at], ys[at]) if frame.fan else ys[at] for at in (0, 3))
        return Area(min(xs), top, max(xs), bottom)

    def depth(self, line: Line) -> float:
        """Return the share of the page that is above it."""
        return float(0.5 + (line.middle - self._middle) / self._height)

    def tokens_of(self, block: Block) -> list[Token]:
        return [token for token, holder in self.blocks.items() if holder is block]

    def table_of(self, line: Line) -> Block | None:
        return next((block for token in tokens_in([line]) if (block := self.blocks[token]).cells), None)

    def is_sure_of(self, lines: Sequence[Line]) -> bool:
        """Whether the words that lie in their blocks are those blocks' words. Where boxes overlap, they may not be."""
        blocks = {self.blocks[token] for token in tokens_in(lines)}
        held = [token.text for token, block in self.blocks.items() if block in blocks]
        return _signs(held) == _signs(block.text for block in blocks)

    def with_table(self, table: Block, places: set[int]) -> Page:
        """The table takes these words from their blocks."""
        losers = {block for token, block in self.blocks.items() if token.place in places}
        blocks, top = [], self.area(table.box).top
        for block in self.page.blocks or []:
            if block not in losers:
                blocks.append(block)
            elif rest := [token for token in self.tokens_of(block) if token.place not in places]:
                blocks.append(Block("paragraph", self.sheet.quad(around(rest)), text_of(rest)))
        before = [
            at + 1 for at, block in enumerate(blocks) if block.type == "page_header" or self._is_above(block, top)
        ]
        blocks.insert(max(before, default=0), table)
        return replace(self.page, blocks=blocks)

    def _is_above(self, block: Block, top: float) -> bool:
        return block.type != "page_footer" and self.area(block.box).top < top

    def _holders(self, tokens: Sequence[Token], holders: Sequence[Holder]) -> dict[Token, Holder]:
        """The nearest holds a word, or the smallest of those that it lies in."""
        areas = np.array(each := [self.area(holder.box) for holder in holders]).reshape(-1, 2, 2)
        centres = np.array([(token.centre, token.middle) for token in tokens]).reshape(-1, 1, 2)
        order = np.argsort([(area.right - area.left) * (area.bottom - area.top) for area in each])
        outside = np.maximum(areas[order, 0] - centres, centres - areas[order, 1]).clip(0).sum(axis=2)
        return {token: holders[at] for token, at in zip(tokens, order[outside.argmin(axis=1)], strict=True)}


def tokens_in(lines: Iterable[Line]) -> list[Token]:
    return [token for line in lines for phrase in line.phrases for token in phrase.tokens]


def _signs(texts: Iterable[str]) -> Counter[str]:
    """A paragraph may have lost the hyphens at its lines' ends."""
    return Counter(sign for text in texts for sign in text if not sign.isspace() and sign not in "-\u00ad\u2010")
