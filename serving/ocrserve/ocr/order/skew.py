"""The angle at which a page's text runs."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import Quad

# In line thicknesses: how far a box may be off at its end, and how well neighbours in a row or a column line up.
BOX_ERROR = 0.3
ALIGNED = 0.12
MAX_STEPS = 40
# Pairs of boxes that another angle must line up, beyond those of the boxes' own.
MIN_GAIN = 0.8

Floats = NDArray[np.float64]


def direction_of(boxes: Sequence[Quad], *, exact: bool = False) -> float:
    """Return radians, clockwise. A short box is level even on a skewed page, so rows and columns have their say."""
    corners = np.array(boxes, np.float64)
    along, across = corners[:, 1] - corners[:, 0], corners[:, 3] - corners[:, 0]
    angles, lengths = np.arctan2(along[:, 1], along[:, 0]), np.linalg.norm(along, axis=1)
    quarters = np.round(angles / (math.pi / 2)).astype(int) % 4
    usual = quarters == (turn := int(np.bincount(quarters, lengths).argmax()))
    if not lengths[usual].any():
        return 0.0
    skews = (angles[usual] + math.pi / 4) % (math.pi / 2) - math.pi / 4
    # The longer a box, the better it knows its angle.
    weights = lengths[usual] ** 2
    own = turn * math.pi / 2 + _weighted_median(skews, weights)
    if exact:
        return own
    size = max(float(np.median(np.linalg.norm(across[usual], axis=1))), 1)
    doubt = math.atan(BOX_ERROR * size / _weighted_median(lengths[usual], weights))
    return _best_aligned(corners[usual], own, doubt, ALIGNED * size)


def _best_aligned(corners: Floats, own: float, doubt: float, tolerance: float) -> float:
    centres, starts = corners.mean(axis=1), corners[:, [0, 3]].mean(axis=1)
    steps = min(math.ceil(2 * doubt * np.ptp(centres, axis=0).max() / tolerance), MAX_STEPS)
    angles = own + doubt * np.arange(-steps, steps + 1) / max(steps, 1)
    cos, sin = np.cos(angles)[:, None], np.sin(angles)[:, None]
    places = np.stack([centres[:, 1] * cos - centres[:, 0] * sin, starts[:, 0] * cos + starts[:, 1] * sin])
    aligned = np.exp(-((np.diff(np.sort(places)) / tolerance) ** 2)).sum(axis=(0, 2))
    return float(angles[aligned.argmax()]) if aligned.max() > aligned[steps] + MIN_GAIN else own


def _weighted_median(values: Floats, weights: Floats) -> float:
    ranked = np.argsort(values)
    sums = np.cumsum(weights[ranked])
    return float(values[ranked[np.searchsorted(sums, sums[-1] / 2)]])
