"""DB post-processing: from a map of text probability to rotated boxes."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrserve.ocr.results import Line, Quad

# Map pixels. A thinner region is a speck or a rule.
MIN_THICKNESS = 3


@dataclass(frozen=True)
class BoxSettings:
    thresh: float
    """A pixel above this probability is text."""
    box_thresh: float
    """A box needs this mean probability."""
    unclip_ratio: float
    """The network marks only a line's core; the box grows by this times the core's area over its perimeter."""
    max_candidates: int


def find_boxes(probability: NDArray[np.float32], width: int, height: int, settings: BoxSettings) -> list[Line]:
    """Return the boxes of a [H, W] map, in pixels of a page of the given size."""
    text = (probability > settings.thresh).view(np.uint8)
    contours, _ = cv2.findContours(text, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cores = [core for core in map(cv2.minAreaRect, contours) if min(core[1]) >= MIN_THICKNESS]
    # Noise can give tens of thousands of regions; the largest are the likeliest to be text.
    cores = sorted(cores, key=lambda core: core[1][0] * core[1][1], reverse=True)[: settings.max_candidates]
    to_page = np.array([width / probability.shape[1], height / probability.shape[0]], np.float32)
    lines = []
    for centre, (length, across), angle in cores:
        score = _mean_inside(probability, np.asarray(cv2.boxPoints((centre, (length, across), angle)), np.float32))
        if score < settings.box_thresh:
            continue
        growth = settings.unclip_ratio * length * across / (length + across)
        corners = np.asarray(cv2.boxPoints((centre, (length + growth, across + growth), angle)), np.float32)
        box = np.clip((_from_top_left(corners) + 0.5) * to_page, 0, [width, height]).astype(np.float32)
        lines.append(Line("", score, box))
    return lines


def _mean_inside(probability: NDArray[np.float32], corners: Quad) -> float:
    points = np.round(corners).astype(np.int32)
    left, top = np.maximum(points.min(axis=0), 0)
    right, bottom = points.max(axis=0) + 1
    window = probability[top:bottom, left:right]
    inside = np.zeros(window.shape, np.uint8)
    cv2.fillConvexPoly(inside, (points - (left, top)).astype(np.int32), (1,))
    return float(cv2.mean(window, inside)[0])


def _from_top_left(clockwise: Quad) -> Quad:
    """Start a rectangle at the side that points most nearly to the right."""
    edges = np.roll(clockwise, -1, axis=0) - clockwise
    return np.roll(clockwise, -int(np.argmax(edges[:, 0] / np.linalg.norm(edges, axis=1))), axis=0)
