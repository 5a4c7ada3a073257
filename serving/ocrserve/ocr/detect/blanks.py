"""The detector's map of a page, from a picture without its margins and the blank bands between its lines."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrserve.ocr.detect.tiles import SIDE_STEP, text_map
from ocrserve.ocr.network import Mapper, Network, Pixels

# Pixels of paper that stay around all ink.
REACH = 12
# Levels between neighbouring pixels from which there is an edge. On a faint page, this share of the strongest is.
EDGE, EDGE_SHARE = 32, 0.25
# A size that the network has not just seen takes a tenth longer.
WORTH_IT = 0.88

Spots = NDArray[Any]
"""[N, 4]: left, top, right and bottom."""


def map_without_blanks(
    network: Network, image: Pixels, spots: Spots | None, spread: Mapper, *, alone: bool = False
) -> NDArray[np.float32]:
    """With `spots`, all else counts as blank."""
    busy_rows, busy_columns = _changing(image) if spots is None else _crossing(spots, image)
    # Blank columns between others stay, or the cells of a row would join.
    between = np.maximum.accumulate(busy_columns) & np.maximum.accumulate(busy_columns[::-1])[::-1]
    rows, columns = _kept(busy_rows), _kept(between)
    if len(rows) * len(columns) > WORTH_IT * image.shape[0] * image.shape[1]:
        return text_map(network, image, spread, alone=alone)
    across = slice(columns[0], columns[-1] + 1)
    found = text_map(network, image[rows, across], spread, alone=alone)
    probability = np.zeros(image.shape[:2], np.float32)
    # A row that was left out is like its neighbours, as in the stem of a large letter.
    probability[:, across] = found.take(np.searchsorted(rows, np.arange(len(image))), axis=0, mode="clip")
    return probability


def _changing(image: Pixels) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return the rows and the columns that differ from the one before. Those that cross only rules do not."""
    down = cv2.absdiff(image[1:], image[:-1]).max(axis=(1, 2))
    across = cv2.absdiff(image[:, 1:], image[:, :-1]).max(axis=0).max(axis=1)
    edge = min(EDGE, EDGE_SHARE * down.max())
    return np.append(False, down >= edge), np.append(False, across >= edge)


def _crossing(spots: Spots, image: Pixels) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    rows, columns = (np.zeros(side, bool) for side in image.shape[:2])
    for left, top, right, bottom in spots.clip(min=0).astype(int).tolist():
        rows[top : bottom + 1] = columns[left : right + 1] = True
    return rows, columns


def _kept(busy: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return those near a busy one, and the next nearest until the network can take their count."""
    distances = cv2.distanceTransform((~busy).view(np.uint8)[None], cv2.DIST_L1, 3)[0]
    count = max(1, -(-np.count_nonzero(distances <= REACH) // SIDE_STEP)) * SIDE_STEP
    return np.sort(np.argsort(distances, kind="stable")[:count])
