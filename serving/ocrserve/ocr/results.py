"""What the pipeline finds on a page."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

Quad = NDArray[np.float32]
"""[4, 2] x and y in page pixels, clockwise from the text's own top left."""


@dataclass(frozen=True, eq=False)
class Word:
    text: str
    box: Quad


class Words:
    """The words of a line, packed: as objects, those of a long document would take hundreds of MiB."""

    __slots__ = ("_boxes", "_texts")

    def __init__(self, words: Iterable[Word] = ()) -> None:
        words = list(words)
        self._texts = tuple(word.text for word in words)
        self._boxes = np.array([word.box for word in words], np.float32)

    @classmethod
    def packed(cls, texts: Iterable[str], boxes: NDArray[np.float32]) -> "Words":
        words = cls.__new__(cls)
        words._texts, words._boxes = tuple(texts), boxes
        return words

    def __iter__(self) -> Iterator[Word]:
        return map(Word, self._texts, self._boxes)

    def __len__(self) -> int:
        return len(self._texts)


@dataclass(frozen=True, eq=False, slots=True)
class Line:
    """A line of text. Before recognition its text is empty and its score is the detector's."""

    text: str
    score: float
    box: Quad
    words: Words = field(default_factory=Words)

    def moved(self, move: Callable[[Quad], Quad]) -> "Line":
        """Apply a function to its box and to those of its words."""
        return replace(self, box=move(self.box), words=Words(Word(word.text, move(word.box)) for word in self.words))


def boxes_of(lines: Iterable[Line]) -> list[Quad]:
    return [line.box for line in lines]
