"""Reading order: row by row from the top, each row from the left."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ocrserve.ocr.results import Line


def in_reading_order(lines: Sequence[Line]) -> list[Line]:
    if not lines:
        return []
    boxes = np.stack([line.box for line in lines])
    centres = boxes.mean(axis=1)
    level = centres[:, 1] - centres[:, 0] * _slope(boxes[:, 1] - boxes[:, 0])
    # The shorter side, so that one upright label in a margin does not gather every row beside it.
    thickness = np.linalg.norm(boxes[:, 1:3] - boxes[:, :2], axis=2).min(axis=1)
    rows: list[list[int]] = []
    for index in np.argsort(level, kind="stable").tolist():
        if rows and level[index] - level[rows[-1][0]] < min(thickness[index], thickness[rows[-1][0]]) / 2:
            rows[-1].append(index)
        else:
            rows.append([index])
    return [lines[index] for row in rows for index in sorted(row, key=lambda index: centres[index, 0])]


def _slope(directions: NDArray[np.float32]) -> float:
    """Return the page's skew, as the median slope of its level lines weighted by their length."""
    level = sorted((dy / dx, math.hypot(dx, dy)) for dx, dy in directions.tolist() if dx > abs(dy))
    if not level:
        return 0.0
    lengths = np.cumsum([length for _, length in level])
    return float(level[int(np.searchsorted(lengths, lengths[-1] / 2))][0])
