"""A page's lines as runs of text, each measured along its own direction."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import Line, Page, Word, corners, rounded, spaced_words

Vector = NDArray[np.float64]


@dataclass(frozen=True)
class Span:
    """A word, from and to a distance along its run."""

    text: str
    start: float
    end: float
    after_space: bool
    score: float


@dataclass(frozen=True)
class Run:
    """In the page's pixels. `origin` is halfway up the box's first side, and `direction` has length 1."""

    origin: Vector
    direction: Vector
    height: float
    spans: list[Span]
    typed: bool = False
    """Whether it is the PDF's own text."""
    score: float = 1.0

    @property
    def down(self) -> Vector:
        return np.array([-self.direction[1], self.direction[0]])


def runs_of(page: Page) -> list[Run]:
    return [run for line in page.lines if (run := _run(line)).spans]


def _run(line: Line) -> Run:
    a, b, c, d = np.array(corners(line.box), float)
    origin, reach = (a + d) / 2, (b + c - a - d) / 2
    direction = reach / math.hypot(*reach) if reach.any() else np.array([1.0, 0.0])
    spans = []
    for space, word in spaced_words(line) if line.words else [("", Word(line.text, line.box, line.score))]:
        along = (np.array(corners(word.box)) - origin) @ direction
        if word.text.strip():
            start, end = float(along[[0, 3]].mean()), float(along[[1, 2]].mean())
            spans.append(Span(word.text, start, end, bool(space), rounded(word.score)))
    height = max(math.dist((a + b) / 2, (c + d) / 2), 1)
    return Run(origin, direction, height, spans, line.origin == "pdf", rounded(line.score))
