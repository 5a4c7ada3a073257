"""Stretches of text with their rectangles, on a page that is turned until its text is level."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import Line, Word, spaced_words
from ocrserve.ocr.geometry import parts, sides
from ocrserve.ocr.order.frame import Frame

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]

# Where an entity may end inside a word: OCR often drops the space in "Name: Li", and before a tick box.
INNER_BORDER = re.compile("(?<=[^:]:)(?=[^:/])|(?<=.)(?=[□☐☑☒■])")


@dataclass(frozen=True, eq=False)
class Segments:
    texts: Sequence[str]
    boxes: Floats
    """Left, top, right and bottom."""
    members: Sequence[Sequence[int]]
    """The tokens that each is made of."""

    @classmethod
    def of(cls, texts: Sequence[str], boxes: Floats) -> "Segments":
        return cls(texts, boxes, [[index] for index in range(len(texts))])

    def __len__(self) -> int:
        return len(self.texts)


class Tokens(NamedTuple):
    """The smallest parts that entities are made of, in reading order."""

    segments: Segments
    spaces: Sequence[str]
    """Before each, in its line."""
    lines: Indices
    heights: Floats
    """Of each one's line."""
    gaps: Floats
    """From the one before, along the line."""

    def joined(self, groups: Sequence[Sequence[int]]) -> Segments:
        members = np.concatenate(groups)
        starts, boxes = np.cumsum([0, *map(len, groups[:-1])]), self.segments.boxes[members]
        hulls = np.hstack([np.minimum.reduceat(boxes[:, :2], starts), np.maximum.reduceat(boxes[:, 2:], starts)])
        return Segments([self._text(group) for group in groups], hulls, groups)

    def _text(self, group: Sequence[int]) -> str:
        texts = self.segments.texts
        pieces = [texts[group[0]]]
        for before, token in pairwise(group):
            if token == before + 1 and self.lines[token] == self.lines[before]:
                pieces.append(self.spaces[token])
            elif not (is_wide(texts[before][-1]) or is_wide(texts[token][0])):
                pieces.append(" ")
            pieces.append(texts[token])
        return "".join(pieces)


def is_wide(character: str) -> bool:
    return not character.isascii() and unicodedata.east_asian_width(character) in "WF"


def rectangles(quads: Floats, frame: Frame) -> Floats:
    level = quads @ frame.axes.T
    return np.hstack([level.min(axis=1), level.max(axis=1)]).astype(np.float32)


def tokens_of(lines: Sequence[Line], frame: Frame) -> Tokens:
    """Every line has a word."""
    texts, quads, spaces, numbers = [], [], [], []
    for number, line in enumerate(lines):
        for space, word in spaced_words(line):
            for index, token in enumerate(_split(word)):
                texts.append(token.text)
                quads.append(token.box)
                spaces.append("" if index else space)
                numbers.append(number)
    corners = np.array(quads, np.float32)
    gaps = np.linalg.norm(corners[:, 0] - np.roll(corners[:, 1], 1, axis=0), axis=1)
    heights = np.array([max(sides(line.box)[1], 1) for line in lines], np.float32)
    return Tokens(Segments.of(texts, rectangles(corners, frame)), spaces, np.array(numbers), heights[numbers], gaps)


def _split(word: Word) -> list[Word]:
    texts = INNER_BORDER.split(word.text)
    if len(texts) == 1:
        return [word]
    ends = (np.cumsum([len(text) for text in texts]) / len(word.text)).tolist()
    return list(map(Word, texts, parts(word.box, list(pairwise([0, *ends])))))
