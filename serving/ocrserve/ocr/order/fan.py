"""Rows that converge, as on a photo taken from one side."""

from typing import NamedTuple

import numpy as np

from ocrserve.ocr.order.skew import BOX_ERROR, Floats

MIN_BOXES = 8
# In line thicknesses: how well the boxes of a row line up.
ALIGNED = 0.2
# Slopes tried on each side of the boxes' own, and as many spreads.
STEPS = 8
# What a fan must line up beyond level rows: pairs of boxes, and as a share of the pairs that it lines up.
MIN_GAIN, MIN_GAIN_SHARE = 2.5, 0.15
# The share of that which a fan loses if it is as far from the boxes' slopes as they may be off.
ERROR_COST = 0.3
# No row is stretched by more than this share, so the point where they meet stays far from the page.
MAX_STRETCH = 0.6


class Fan(NamedTuple):
    """The row through (x, y) has this slope, and each row below it `spread` more for each pixel."""

    x: float
    y: float
    slope: float
    spread: float

    def level(self, along: float, down: float) -> float:
        """Return where the point's row passes `x`."""
        return self.y + (down - self.y - self.slope * (along - self.x)) / (1 + self.spread * (along - self.x))

    def slanted(self, along: float, level: float) -> float:
        """The inverse of `level`."""
        return level + (self.slope + self.spread * (level - self.y)) * (along - self.x)


def fan_of(corners: Floats) -> Fan | None:
    """Take [N, 4, 2] boxes whose rows are level on average. Their slopes say roughly, and their places exactly."""
    along, across = corners[:, 1] - corners[:, 0], corners[:, 3] - corners[:, 0]
    level = (np.abs(along[:, 1]) < along[:, 0] / 3) & (across[:, 1] > 0)
    if level.sum() < MIN_BOXES:
        return None
    (xs, ys), (lengths, rises) = corners[level].mean(axis=1).T, along[level].T
    size, x, y, height = np.median(across[level, 1]), xs.mean(), ys.mean(), np.ptp(ys)
    if height < size:
        return None
    (slope, spread), *_ = np.linalg.lstsq(np.column_stack([lengths, lengths * (ys - y)]), rises, rcond=None)
    doubt = BOX_ERROR * size / np.average(lengths, weights=lengths**2)
    tried = np.linspace(-doubt, doubt, 2 * STEPS + 1)
    # The first candidate is the page as it stands.
    slopes, spreads = (np.append(0, grid) for grid in np.meshgrid(slope + tried, spread + 2 * tried / height))
    spreads[np.abs(spreads) * np.ptp(corners[..., 0]) > MAX_STRETCH] = 0
    levels = (ys - y - np.outer(slopes, xs - x)) / (1 + np.outer(spreads, xs - x))
    gaps = np.diff(np.sort(levels.astype(np.float32))) / np.float32(ALIGNED * size)
    # Amounts line up nearly as well with the row above their own, so the boxes' slopes keep a say.
    errors = np.minimum(((slopes - slope) ** 2 + ((spreads - spread) * height / 2) ** 2) / doubt**2, 1)
    aligned = np.maximum(1 - gaps**2 / 2, 0).sum(axis=1) * (1 - ERROR_COST * errors)
    best = aligned.argmax()
    if aligned[best] - aligned[0] < max(MIN_GAIN, MIN_GAIN_SHARE * aligned[best]):
        return None
    return Fan(float(x), float(y), float(slopes[best]), float(spreads[best]))
