"""Where a page has print too small for the detector to see at the page's scale.

Such print vanishes or runs into one blot, so the detector cannot report it. But its strokes stand closer than those of
larger letters, and they can be counted at full resolution in a few milliseconds.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import Quad
from ocrserve.ocr.geometry import bounds
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.shades import grey_of

# Strokes are counted in cells of this many detector pixels a side.
CELL = 8
# And over this many cells in a row: a word or two. A short number must stand out more, as fewer strokes say less.
WINDOW = 5
SHORT_WINDOW = 2
SHORT_WEIGHT = 0.68
# Strokes for each detector pixel. Print has about 2.5 for each em, and lines begin to merge at an em of 8 pixels.
TOO_DENSE = 0.31
# Chinese and condensed type are this dense at a size that the detector sees well.
TOO_DENSE_IN_A_BOX = 0.45
COMFORTABLE = 0.18
# Grey levels over two pixels, at the edge of a stroke: on a page whose print is all soft and grey, and on any other.
EDGES = (14, 40)
# Page pixels between the rows that are looked at. Letters must cross two of them, which the edge of a rule does not.
MAX_ROW_STEP = 3
# In cells: how far around small print to look, so that its line's short and sparse words are taken too.
SURROUNDINGS = 5

Mask = NDArray[np.uint8]


@dataclass(frozen=True)
class SmallPrint:
    cells: Mask
    """1 where it is."""
    cell_size: int
    """In page pixels."""
    zoom: float
    """How much larger the detector must see it."""
    wanted: Mask
    """Where to look again. If it is much of the page's print, that is wherever there is any."""

    def lies_in(self, box: Quad) -> bool:
        under = self._under(self.cells, box)
        return bool(under.sum() > 0.3 * under.size)

    def regions(self, boxes: Sequence[Quad]) -> list[list[int]]:
        """Return left, top, right and bottom of rectangles around the print. They cut no box, and do not overlap."""
        mask = np.asarray(cv2.dilate(self.wanted, np.ones((2 * SURROUNDINGS + 1,) * 2, np.uint8)), np.uint8)
        windows = [self._under(mask, box) for box in boxes]
        while True:
            before = np.count_nonzero(mask)
            for under in windows:
                if under.any():
                    under[:] = 1
            rectangles = cv2.connectedComponentsWithStats(mask)[2][1:, :4].astype(int)
            rectangles[:, 2:] += rectangles[:, :2]
            for left, top, right, bottom in rectangles:
                mask[top:bottom, left:right] = 1
            if np.count_nonzero(mask) == before:
                return list((rectangles * self.cell_size).tolist())

    def _under(self, mask: Mask, box: Quad) -> Mask:
        left, top, right, bottom = (max(side, 0) // self.cell_size for side in bounds(box))
        return mask[top : bottom + 1, left : right + 1]


def find_small_print(image: Pixels, scale: float, well_seen: Sequence[Quad]) -> SmallPrint | None:
    """`scale` is the detector's pixels for each of the page's."""
    step = min(max(round(1 / scale), 1), MAX_ROW_STEP)
    rows = math.ceil(CELL / scale / step)
    size = rows * step
    if min(image.shape[:2]) < size:
        return None
    grey = grey_of(image)
    lying, standing = grey[::step], cv2.transpose(grey)[::step]
    falls = [cv2.subtract(shades[:, :-2], shades[:, 2:]) for shades in (lying, standing)]
    edge = int(np.clip(falls[0].max() // 2, *EDGES))
    across, down = (_strokes(fall > edge, rows, size) for fall in falls)
    density = np.maximum(across, down.T) / (size * scale)
    limit = np.full_like(density, TOO_DENSE)
    for box in well_seen:
        cv2.fillConvexPoly(limit, (box / size).astype(np.int32), (TOO_DENSE_IN_A_BOX,))
    dense = density > cv2.dilate(limit, np.ones((3, 3), np.uint8))
    if not dense.any():
        return None
    zoom = float(np.percentile(density[dense], 75)) / COMFORTABLE
    dominant = dense.sum() > 0.3 * (density > TOO_DENSE / 2).sum()
    return SmallPrint(dense.view(np.uint8), size, zoom, (density > 0 if dominant else dense).view(np.uint8))


def _strokes(darker: NDArray[np.bool_], rows: int, size: int) -> NDArray[np.float32]:
    """Return the most strokes a cell, in a window around each cell of `rows` rows and `size` columns."""
    height, width = darker.shape[0], darker.shape[1] + 2
    starts = np.zeros((height + -height % rows + 1, width + -width % size), np.uint8)
    np.greater(darker[:, 1:], darker[:, :-1], out=starts[:height, : width - 3].view(bool))
    counts = np.einsum("ijk->ij", starts.reshape(len(starts), -1, size)).astype(np.float32)
    long, short = (cv2.blur(counts, (cells, 1), borderType=cv2.BORDER_CONSTANT) for cells in (WINDOW, SHORT_WINDOW))
    windows = np.maximum(long, SHORT_WEIGHT * short)
    in_two_rows = np.minimum(windows[1:], windows[:-1])
    return np.asarray(in_two_rows.reshape(-1, rows, windows.shape[1]).max(axis=1), np.float32)
