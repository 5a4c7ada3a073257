"""Reading order: running text column by column, and everything else row by row."""

from collections.abc import Sequence

import numpy as np

from ocrserve.document.tree import Line
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.order.columns import split_at_gutter
from ocrserve.ocr.order.frame import Frame, rows_of


def in_reading_order(lines: Sequence[Line], image: Pixels) -> list[Line]:
    if not lines:
        return []
    frame = Frame.of(lines).fanned(lines)
    placed = [frame.place(line) for line in lines]
    # A stamp up the margin belongs to no row, and would land in the middle of a sentence.
    level = [item for item in placed if item.level] or placed
    left, right = min(item.left for item in level), max(item.right for item in level)
    in_margin = np.array([not item.level and (item.right < left or item.left > right) for item in placed])
    waiting = [[item for item, aside in zip(placed, in_margin, strict=True) if aside == wanted] for wanted in (1, 0)]
    ordered = []
    while waiting:
        region = waiting.pop()
        if parts := split_at_gutter(region, frame, image):
            waiting += reversed(parts)
        else:
            ordered += [item.line for row in rows_of(region) for item in row]
    return ordered
