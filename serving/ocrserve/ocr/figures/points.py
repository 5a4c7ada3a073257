"""Amounts whose point is lost, or is taken for a comma or the other way round. Only their column tells."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import Line, Quad, Word, Words, spaced_words
from ocrserve.ocr.figures.blobs import Ink, joined
from ocrserve.ocr.figures.doubts import suspect
from ocrserve.ocr.figures.spaces import step_to
from ocrserve.ocr.network import Pixels

# By its decimal mark. That stands once, unlike in a date or a section's number.
AMOUNTS = {mark: re.compile(rf"\D*\d[^{mark}]*(?<=\d)[{mark}]\d\d\D?") for mark in ".,"}
# The point has left a space, or nothing. A long run of digits is more likely a reference.
POINTLESS = re.compile(r"\D?(\d{1,3}([.,]\d{3})* ?|\d+ )\d\d")
# Its thousands and its decimals have the same mark, so one is misread. Whichever it is, the value is the same.
ONE_MARK = re.compile(r"([^\d.,]?\d{1,3}([.,])(?:\d{3}\2)*\d{3})\2(\d\d\D?)")
# As in a phone number or a sort code.
PAIRS = re.compile(r"\b\d\d \d\d \d\d\b")
# In the figure's heights: how far its end may be from that of an amount in its column, along and across.
ALIGNED, ROWS_AWAY = 0.6, (0.5, 8)
# A point makes the step from one digit to the next 1.5 times the usual one.
POINT_STEP = 1.3


def with_marks_of_column(lines: Sequence[Line]) -> list[Line]:
    """Give 1.482.60 the decimal mark of the amounts above and below it. It stays doubtful."""
    ends = cache(partial(_ends, lines))
    return [_with_marks(line, ends) if line.origin == "ocr" else line for line in lines]


def _with_marks(line: Line, ends: Callable[[str], NDArray[np.float32]]) -> Line:
    for place, text in enumerate(line.words.texts):
        if amount := ONE_MARK.fullmatch(text):
            marks = [mark for mark in ".," if _is_in_column(line.words.boxes[place], ends(mark))]
            if len(marks) == 1:
                words = list(line.words)
                mended = amount[1].replace(marks[0], ".,".strip(marks[0])) + marks[0] + amount[3]
                words[place] = suspect(replace(words[place], text=mended))
                spaced = (space + word.text for (space, _), word in zip(spaced_words(line), words, strict=True))
                line = replace(line, text="".join(spaced), words=Words(words))
    return line


def _ends(lines: Sequence[Line], marks: str) -> NDArray[np.float32]:
    """Return where the well-formed amounts end that have one of these decimal marks."""
    words = (word for line in lines for word in zip(line.words.texts, line.words.boxes, strict=True))
    ends = [box[1] for text, box in words for mark in marks if AMOUNTS[mark].fullmatch(text)]
    return np.array(ends).reshape(-1, 2)


def with_lost_points_marked(grey: Pixels, lines: Sequence[Line]) -> list[Line]:
    ends = _ends(lines, ".,")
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
