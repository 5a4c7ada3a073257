"""The lines that OCR would find on a page whose image is missing, so that it too teaches where to cut and join."""

import math
import random
import re
import textwrap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import Line
from ocrserve.ocr.recognise.ctc import Character
from ocrserve.ocr.recognise.words import find_words
from ocrserve.ser.segments import is_wide
from ocrserve.training.pages import LabelledPage

# In line heights: a Latin letter's width with its leading, the detector's margin, and the gaps that it bridges.
LETTER_WIDTH = 0.4
MARGINS = (0.0, 0.2)
BRIDGED_GAPS = (0.3, 1.3)
LEADING = 0.1
# A caption with its English translation, which in a tall box stands below it.
TRANSLATED = re.compile(r"([^a-z]*[\u4e00-\u9fff]\W?) ?([A-Za-z][ -~]{2,})")


class Row(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    characters: list[Character]


def imitated_lines(page: LabelledPage, chance: random.Random) -> list[Line]:
    segments = page.segments
    if not (heights := (segments.boxes[:, 3] - segments.boxes[:, 1]).tolist()):
        return []
    usual = max(float(np.median(heights)), 1)
    rows = [
        row
        for text, box in zip(segments.texts, segments.boxes.tolist(), strict=True)
        for row in _rows(text, box, usual)
    ]
    lines: list[Row] = []
    for row in sorted(rows, key=lambda row: row.left):
        reach = chance.uniform(*BRIDGED_GAPS)
        at = next((at for at, line in enumerate(lines) if _continues(line, row, reach)), None)
        if at is None:
            lines.append(row)
        else:
            lines[at] = _joined(lines[at], row)
    margin = chance.uniform(*MARGINS)
    return [_line(row, margin) for row in sorted(lines, key=lambda row: (row.top, row.left))]


def _rows(text: str, box: list[float], usual_height: float) -> list[Row]:
    left, top, right, bottom = box
    if not (text := " ".join(text.split())) or right - left < 1 or bottom - top < 1:
        return []
    texts = _wrapped(text, right - left, bottom - top, usual_height)
    height, rows = (bottom - top) / len(texts), []
    pitch = (right - left) / max(_widths(part).sum() for part in texts)
    leading = LEADING * height * (len(texts) > 1)
    for row, part in enumerate(texts):
        widths = _widths(part) * pitch
        centres = left + np.cumsum(widths) - widths / 2
        characters = [Character(c, 1.0, centre) for c, centre in zip(part, centres.tolist(), strict=True)]
        start, end = (
            top + row * height + leading * (row > 0),
            top + (row + 1) * height - leading * (row < len(texts) - 1),
        )
        rows.append(Row(left, start, left + float(widths.sum()), end, characters))
    return rows


def _wrapped(text: str, width: float, height: float, usual_height: float) -> list[str]:
    if height > 1.5 * usual_height and (languages := TRANSLATED.fullmatch(text)):
        return list(languages.groups())
    # A narrow, tall box is one line that runs downwards.
    if width < 1.5 * usual_height:
        return [text]
    fitting = math.sqrt(LETTER_WIDTH * _widths(text).sum() * height / width)
    count = max(min(round(fitting), round(height / usual_height)), 1)
    return textwrap.wrap(text, math.ceil(len(text) / count * (1.1 if count > 1 else 1)))


def _widths(text: str) -> NDArray[np.int_]:
    return np.array([1 + is_wide(character) for character in text])


def _continues(line: Row, row: Row, reach: float) -> bool:
    low, high = sorted((line.bottom - line.top, row.bottom - row.top))
    shared = min(line.bottom, row.bottom) - max(line.top, row.top)
    return shared > 0.6 * low and high < 1.8 * low and -0.3 * low < row.left - line.right < reach * low


def _joined(line: Row, row: Row) -> Row:
    wide = is_wide(line.characters[-1].text) or is_wide(row.characters[0].text)
    space = [] if wide else [Character(" ", 1.0, row.left)]
    characters = [*line.characters, *space, *row.characters]
    return Row(line.left, min(line.top, row.top), row.right, max(line.bottom, row.bottom), characters)


def _line(row: Row, margin: float) -> Line:
    extra = margin * min(row.bottom - row.top, row.right - row.left)
    left, top, right, bottom = row.left - extra, row.top - extra, row.right + extra, row.bottom + extra
    box = np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)
    characters = [Character(character.text, 1.0, character.centre - left) for character in row.characters]
    text = "".join(character.text for character in characters).strip()
    return Line(text, 1.0, box, find_words(characters, box, math.ceil(right - left)))
