"""A page, typed or scanned, as upright rectangles: it is turned until its text is level."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol, Self

import numpy as np

from ocrserve.document.joining import WIDE
from ocrserve.document.tree import Page, Quad, Word, spaced_words
from ocrserve.ocr.geometry import sides
from ocrserve.ocr.order.frame import Frame


class Boxed(Protocol):
    @property
    def left(self) -> float: ...
    @property
    def top(self) -> float: ...
    @property
    def right(self) -> float: ...
    @property
    def bottom(self) -> float: ...


class Area(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


@dataclass(eq=False, slots=True)
class Token:
    """A word."""

    text: str
    score: float
    left: float
    top: float
    right: float
    bottom: float
    line: int
    """Its place among the page's lines."""
    place: int
    """Its place among the sheet's tokens, which follow the lines and their words."""
    space: str
    """What stands before it in its line."""
    level: bool
    """Whether its line runs as most do."""

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def height(self) -> float:
        return self.bottom - self.top


@dataclass(frozen=True)
class Sheet:
    page: Page
    frame: Frame
    tokens: list[Token]
    size: float
    """The usual height of a word's box."""

    @classmethod
    def of(cls, page: Page) -> Self:
        lines = page.lines
        frame = Frame.of(lines).fanned(lines) if lines else Frame(np.eye(2, dtype=np.float32))
        tokens: list[Token] = []
        for number, line in enumerate(lines):
            words = list(spaced_words(line)) or [("", Word(line.text, line.box, line.score))]
            corners = np.array([word.box for _, word in words]) @ frame.axes.T
            along, down = (frame.axes @ (line.box[1] - line.box[0])).tolist()
            length, thickness = sides(line.box)
            level = abs(along) >= abs(down) or length < 1.5 * thickness
            areas = np.hstack([corners.min(axis=1), corners.max(axis=1)]).tolist()
            for (space, word), (left, top, right, bottom) in zip(words, areas, strict=True):
                if frame.fan:
                    top, bottom = (frame.fan.level((left + right) / 2, y) for y in (top, bottom))
                if word.text:
                    area = left, top, right, bottom
                    tokens.append(Token(word.text, word.score, *area, number, len(tokens), space, level))
        return cls(page, frame, tokens, max(statistics.median([token.height for token in tokens] or [0]), 1))

    def quad(self, area: Area) -> Quad:
        """Return it in the page's pixels."""
        return np.clip(self.frame.box(*area), 0, np.array([self.page.width, self.page.height], np.float32))


def around(items: Iterable[Boxed]) -> Area:
    lefts, tops, rights, bottoms = zip(*[(i.left, i.top, i.right, i.bottom) for i in items], strict=True)
    return Area(min(lefts), min(tops), max(rights), max(bottoms))


def text_of(tokens: Sequence[Token]) -> str:
    """Words that follow each other in a line keep their spacing. Chinese has none, even where it is wrapped."""
    parts = [tokens[0].text] if tokens else []
    for before, token in pairwise(tokens):
        if (token.line, token.place) == (before.line, before.place + 1):
            parts.append(token.space)
        elif token.middle < before.bottom or not (WIDE.match(before.text[-1]) and WIDE.match(token.text)):
            parts.append(" ")
        parts.append(token.text)
    return "".join(parts)
