"""Lines that say the same in the same place."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz import fuzz

from ocrserve.document.tree import Line, boxes_of
from ocrserve.ocr.geometry import covered

# The share of its text that a double has in common with the others. They lie on half that share of it.
SAME = 0.6


def not_among(lines: Sequence[Line], others: Sequence[Line]) -> list[Line]:
    corners = np.array(boxes_of(others)).reshape(-1, 4, 2)
    starts, ends, kept = corners.min(axis=1), corners.max(axis=1), []
    for line in lines:
        near = np.flatnonzero(((starts < line.box.max(axis=0)) & (ends > line.box.min(axis=0))).all(axis=1))
        same = [others[at].box for at in near if fuzz.partial_ratio(others[at].text, line.text) >= 100 * SAME]
        if not same or covered([line.box], same)[0] < SAME / 2:
            kept.append(line)
    return kept
