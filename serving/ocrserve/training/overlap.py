"""Rectangles of left, top, right and bottom, each against each."""

import numpy as np

from ocrserve.ser.segments import Floats


def areas(boxes: Floats) -> Floats:
    return np.asarray(np.maximum((boxes[:, 2:] - boxes[:, :2]).prod(axis=1), 1e-3), np.float32)


def intersections(a: Floats, b: Floats) -> Floats:
    sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    return np.asarray(sides.clip(0).prod(axis=2), np.float32)


def ious(a: Floats, b: Floats) -> Floats:
    shared = intersections(a, b)
    return np.asarray(shared / (areas(a)[:, None] + areas(b) - shared), np.float32)
