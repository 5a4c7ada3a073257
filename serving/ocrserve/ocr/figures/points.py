"""Amounts whose decimal point is lost. The digits that are left read surely, so only their column tells."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import Line, Quad, Word, Words
from ocrserve.ocr.figures.blobs import Ink, joined
from ocrserve.ocr.figures.doubts import suspect
from ocrserve.ocr.figures.spaces import step_to
from ocrserve.ocr.network import Pixels

AMOUNT = re.compile(r"\d[.,]\d\d\D?$")
# The point has left a space, or nothing. A long run of digits is more likely a reference.
POINTLESS = re.compile(r"\D?(\d{1,3}([.,]\d{3})* ?|\d+ )\d\d")
# As in a phone number or a sort code.
PAIRS = re.compile(r"\b\d\d \d\d \d\d\b")
# In the figure's heights: how far its end may be from that of an amount in its column, along and across.
ALIGNED, ROWS_AWAY = 0.6, (0.5, 8)
# A point makes the step from one digit to the next 1.5 times the usual one.
POINT_STEP = 1.3


def with_lost_points_marked(grey: Pixels, lines: Sequence[Line]) -> list[Line]:
    words = (word for line in lines for word in zip(line.words.texts, line.words.boxes, strict=True))
    ends = np.array([box[1] for text, box in words if AMOUNT.search(text)])
    return [_marked(grey, line, ends) if len(ends) and line.origin == "ocr" else line for line in lines]


def _marked(grey: Pixels, line: Line, ends: NDArray[np.float32]) -> Line:
    for part in _pointless(line.words.texts):
        words = list(line.words)
        figure = joined(words[part])
        if _is_in_column(figure.box, ends) and (len(words[part]) > 1 or _shows_point(Ink(grey, line.box), figure)):
            words[part] = map(suspect, words[part])
            line = replace(line, words=Words(words))
    return line


def _shows_point(ink: Ink, figure: Word) -> bool:
    """Whether it has a small blob too many, or room for one. Digits that touch tell nothing."""
    text, blobs = figure.text, ink.under(figure.box)
    if len(blobs) > len(text):
        return 2 * blobs[-3].height < blobs[-1].height
    return (step_to(text, len(text) - 2, blobs) or 0) > POINT_STEP


def _pointless(texts: Sequence[str]) -> Iterator[slice]:
    for end, text in enumerate(texts, 1):
        start = max(end - (2 if len(text) == 2 else 1), 0)
        around = " ".join(texts[max(start - 1, 0) : end + 1])
        if POINTLESS.fullmatch(" ".join(texts[start:end])) and not PAIRS.search(around):
            yield slice(start, end)


def _is_in_column(box: Quad, ends: NDArray[np.float32]) -> bool:
    x, y = down = box[3] - box[0]
    along, across = np.abs(np.array([[y, -x], down]) @ (ends - box[1]).T) / max(down @ down, 1)
    return bool(((along < ALIGNED) & (across > ROWS_AWAY[0]) & (across < ROWS_AWAY[1])).any())
