"""The cells in a picture of a table's column, from its ink alone."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrserve.ocr.components import components
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.ranks import median, percentile, percentiles
from ocrserve.ocr.shades import grey_of

# Grey levels. Anything fainter is the grain of the paper.
MIN_CONTRAST = 24
# In line thicknesses: a longer straight stroke is a rule.
RULE_LENGTH = 1.8
# Pixels. Lower letters cannot be told from specks.
MIN_LETTER = 5
# The rest are in letter heights. Brackets and commas make a row higher than its digits.
ROW_HEIGHTS = (0.7, 1.6)
SPECK = 0.1
CELL_GAP = 1.3
# Where two rows touch, the ink is at most this share of the usual. The waist of a tall total has more.
VALLEY = 0.35
# Width over height. A letter on its side is wider, and so is a Chinese sign.
UPRIGHT_SHAPE = 0.85

Mask = NDArray[np.uint8]
Rectangles = NDArray[np.float64]
"""[N, 4]: left, top, right and bottom."""


class Column(NamedTuple):
    cells: Rectangles
    """Those that are whole and as high as one row of letters."""
    blots: Rectangles
    """The rest of the ink."""
    letter_height: float
    upright: NDArray[np.bool_]
    """Whether most of each cell's ink is in upright Latin letters or digits of its own height."""


def find_cells(picture: Pixels, thickness: float) -> Column | None:
    """Its rows are level, and a line's box is about `thickness` pixels high."""
    labels, stats = components(_ink(picture, thickness))
    widths, heights, areas = stats[:, 2:].T
    if not len(letters := heights[heights >= max(MIN_LETTER, thickness / 5)]):
        return None
    height = percentile(letters, 70)
    is_speck = areas <= (SPECK * height) ** 2
    ink = (~is_speck).take(labels) if is_speck[1:].any() else labels > 0
    profile = cv2.reduce(ink.view(np.uint8), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
    cells: list[tuple[int, int, int, int]] = []
    blots: list[tuple[int, int, int, int]] = []
    found = (cell for row in _rows(profile, height, thickness) for cell in _cells_of(ink, *row, height))
    for left, top, right, bottom in found:
        whole = left > height / 2 and top > 0 and right < ink.shape[1] - height / 2 and bottom < ink.shape[0]
        fits = whole and ROW_HEIGHTS[0] * height < bottom - top < ROW_HEIGHTS[1] * height
        (cells if fits else blots).append((left, top, right, bottom))
    if not cells:
        return None
    narrow_heights = heights * (widths < UPRIGHT_SHAPE * heights)
    blobs = (labels[top:bottom, left:right] for left, top, right, bottom in cells)
    upright = [2 * np.count_nonzero(narrow_heights.take(b) > 0.7 * len(b)) > np.count_nonzero(b) for b in blobs]
    return Column(np.array(cells, np.float64), np.array(blots, np.float64).reshape(-1, 4), height, np.array(upright))


def _ink(picture: Pixels, thickness: float) -> Mask:
    """Return 1 on thin strokes, whatever the shade behind them, and 0 on rules."""
    grey = grey_of(picture)
    dark, usual, light = percentiles(grey[::3, ::3], 1, 50, 99)
    strokes = cv2.MORPH_BLACKHAT if usual - dark >= light - usual else cv2.MORPH_TOPHAT
    depth = cv2.morphologyEx(grey, strokes, np.ones((int(thickness / 4) * 2 + 1,) * 2, np.uint8))
    level = max(cv2.threshold(depth, 0, 1, cv2.THRESH_OTSU)[0], MIN_CONTRAST)
    # A thin rule is fainter than the letters, and would fall into dashes at their level.
    faint, length = (depth > 0.7 * level).view(np.uint8), int(RULE_LENGTH * thickness) | 1
    ink = (depth > level).view(np.uint8)
    for along in (np.ones(shape, np.uint8) for shape in ((1, length), (length, 1))):
        if cv2.countNonZero(middles := cv2.erode(faint, along)):
            # This gives the rules their length back, and a pixel all round.
            ink &= cv2.dilate(middles, np.ones((along.shape[0] + 2, along.shape[1] + 2), np.uint8)) == 0
    return ink


def _rows(profile: NDArray[Any], height: float, thickness: float) -> Iterator[tuple[int, int]]:
    for top, bottom in _runs(profile > 0, 0):
        while bottom - top >= max(ROW_HEIGHTS[1] * height, thickness):
            first, last = top + round(0.8 * height), min(top + round(1.8 * height), bottom - 1)
            cut = first + int(profile[first:last].argmin())
            if profile[cut] > VALLEY * median(profile[top:bottom]):
                break
            yield top, cut
            top = cut + 1
        yield top, bottom


def _cells_of(ink: NDArray[np.bool_], top: int, bottom: int, height: float) -> Iterator[tuple[int, int, int, int]]:
    row = ink[top:bottom]
    for left, right in _runs(row.any(axis=0), CELL_GAP * height):
        inked = row[:, left:right].any(axis=1).tobytes()
        yield left, top + inked.index(1), right, top + inked.rindex(1) + 1


def _runs(marked: NDArray[np.bool_], gap: float) -> list[tuple[int, int]]:
    """Return the start and end of each, bridging gaps up to the given length."""
    return [run.span() for run in re.finditer(b"\1+(?:\0{0,%d}\1+)*" % gap, marked.tobytes())]
