"""A spaced number that runs up or down the page, which the detector takes for a stack of lone digits."""

import numpy as np

from ocrserve.ocr.detect.cells import Column, Rectangles
from ocrserve.ocr.ranks import median, percentile

MIN_LETTERS = 4
# The rest are shares of a letter's height, which here lies across. How much that varies, and the widest gap.
UNEVEN, GAP = 0.3, 0.8
# The width of the wider letters: a dash has less, and a Chinese sign more.
WIDTHS = (0.4, 0.85)
PADDING = 0.3


def sideways_line(column: Column, stack: Rectangles) -> Rectangles | None:
    """Return the place of one line, if the stack's boxes lie on letters that are all on their side."""
    ink = np.vstack([column.cells[~column.upright], column.blots])
    middles = (ink[:, :2] + ink[:, 2:]) / 2
    within = (middles > stack[:, :2].min(axis=0)) & (middles < stack[:, 2:].max(axis=0))
    if not (boxed := within.all(axis=1)).any():
        return None
    sizes = ink[:, 2:] - ink[:, :2]
    height = median(sizes[boxed, 0])
    alike = np.flatnonzero(within[:, 0] & (np.abs(sizes[:, 0] / height - 1) < UNEVEN))
    alike = alike[np.argsort(ink[alike, 1])]
    runs = np.split(alike, np.flatnonzero(ink[alike[1:], 1] - ink[alike[:-1], 3] > GAP * height) + 1)
    letters = max(runs, key=lambda run: boxed[run].sum())
    if len(letters) < MIN_LETTERS or not WIDTHS[0] < percentile(sizes[letters, 1], 75) / height < WIDTHS[1]:
        return None
    padding = PADDING * height
    return np.hstack([ink[letters, :2].min(axis=0) - padding, ink[letters, 2:].max(axis=0) + padding])[None]
