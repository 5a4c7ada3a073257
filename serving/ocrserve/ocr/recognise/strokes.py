"""How far a line can be narrowed, from how closely its strokes stand."""

import cv2
import numpy as np

from ocrserve.ocr.network import Pixels
from ocrserve.ocr.shades import grey_of

# In line heights: the room that each upright stroke needs, 11 columns of a 48-pixel line.
STROKE_ROOM = 0.23
# Even condensed print and Chinese read as well at this share of their width as at all of it.
SAFE_SQUEEZE = 0.8
# In line heights. Much of a shorter line is margin, so its strokes stand closer than their count says.
SHORT = 2.5


def squeeze_for(line: Pixels, lowest: float) -> float:
    """Return the share of its width that a line needs: `lowest` for wide typewriter letters, more for a receipt's."""
    if lowest >= SAFE_SQUEEZE:
        return lowest
    height, width = line.shape[:2]
    if width < SHORT * height:
        return SAFE_SQUEEZE
    rows = grey_of(line[height // 3 : 2 * height // 3 + 1 : height // 12])
    _, ink = cv2.threshold(rows, 0, 1, cv2.THRESH_OTSU)
    strokes = int(np.count_nonzero(ink[:, 1:] != ink[:, :-1])) / 2 / len(rows)
    return min(max(strokes * STROKE_ROOM * height / width, lowest), SAFE_SQUEEZE)
