"""The cells in a picture of a table's column, from its ink alone."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrserve.ocr.network import Pixels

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
    _, labels, stats, _ = cv2.connectedComponentsWithStats(_ink(picture, thickness))
    widths, heights, areas = stats[1:, 2:].T
    if not (letters := heights >= max(MIN_LETTER, thickness / 5)).any():
        return None
    height = float(np.percentile(heights[letters], 70))
    ink = np.append(False, areas > (SPECK * height) ** 2)[labels]
    found = np.array(
        [cell for row in _rows(ink.sum(axis=1), height, thickness) for cell in _cells_of(ink, *row, height)], float
    )
    left, top, right, bottom = found.reshape(-1, 4).T
    whole = (left > height / 2) & (top > 0) & (right < ink.shape[1] - height / 2) & (bottom < ink.shape[0])
    fits = whole & (bottom - top > ROW_HEIGHTS[0] * height) & (bottom - top < ROW_HEIGHTS[1] * height)
    if not fits.any():
        return None
    narrow_heights = np.append(0, np.where(widths < UPRIGHT_SHAPE * heights, heights, 0))
    blobs = (labels[y1:y2, x1:x2] for x1, y1, x2, y2 in found[fits].astype(int).tolist())
    upright = [2 * np.count_nonzero(narrow_heights[cell] > 0.7 * len(cell)) > np.count_nonzero(cell) for cell in blobs]
    return Column(found[fits], found[~fits], height, np.array(upright))


def _ink(picture: Pixels, thickness: float) -> Mask:
    """Return 1 on thin strokes, whatever the shade behind them, and 0 on rules."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    dark, usual, light = np.percentile(grey[::3, ::3], (1, 50, 99))
    strokes = cv2.MORPH_BLACKHAT if usual - dark >= light - usual else cv2.MORPH_TOPHAT
    depth = cv2.morphologyEx(grey, strokes, np.ones((int(thickness / 4) * 2 + 1,) * 2, np.uint8))
    level = max(cv2.threshold(depth, 0, 1, cv2.THRESH_OTSU)[0], MIN_CONTRAST)
    # A thin rule is fainter than the letters, and would fall into dashes at their level.
    faint, length = (depth > 0.7 * level).view(np.uint8), int(RULE_LENGTH * thickness) | 1
    rules = [cv2.morphologyEx(faint, cv2.MORPH_OPEN, np.ones(shape, np.uint8)) for shape in ((1, length), (length, 1))]
    return np.asarray((depth > level) & (cv2.dilate(cv2.max(*rules), np.ones((3, 3), np.uint8)) == 0), np.uint8)


def _rows(profile: NDArray[np.int64], height: float, thickness: float) -> Iterator[tuple[int, int]]:
    for top, bottom in _runs(profile > 0, 0):
        while bottom - top >= max(ROW_HEIGHTS[1] * height, thickness):
            first, last = top + round(0.8 * height), min(top + round(1.8 * height), bottom - 1)
            cut = first + int(profile[first:last].argmin())
            if profile[cut] > VALLEY * np.median(profile[top:bottom]):
                break
            yield top, cut
            top = cut + 1
        yield top, bottom


def _cells_of(ink: NDArray[np.bool_], top: int, bottom: int, height: float) -> Iterator[tuple[int, int, int, int]]:
    row = ink[top:bottom]
    for left, right in _runs(row.any(axis=0), CELL_GAP * height):
        inked = np.flatnonzero(row[:, left:right].any(axis=1))
        yield left, top + inked[0], right, top + inked[-1] + 1


def _runs(marked: NDArray[np.bool_], gap: float) -> list[tuple[int, int]]:
    """Return the start and end of each, bridging gaps up to the given length."""
    if not len(places := np.flatnonzero(marked)):
        return []
    breaks = np.flatnonzero(places[1:] - places[:-1] > gap + 1)
    return list(zip([places[0], *places[breaks + 1]], [*places[breaks] + 1, places[-1] + 1], strict=True))
