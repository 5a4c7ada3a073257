"""DB post-processing: from a map of text probability to rotated boxes."""

import math
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import Line, Quad
from ocrserve.ocr.geometry import thickness, turned

# Map pixels, between the centres of a region's outer ones. A smaller region is a speck.
MIN_LENGTH = 3
MIN_THICKNESS = 1
# Page pixels. Nothing in a thinner box can be read.
MIN_LEGIBLE = 6
# Length over thickness. A region that is stubbier, or shorter than so many pixels, is a lone character.
LONE_RATIO = 1.6
LONE_LENGTH = 10
# The core of a lone character can be as thin as its stroke, and would grow too little to hold it.
MIN_GROWTH = 5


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
    cores = [core for core in map(_core, contours) if min(core[1]) >= MIN_THICKNESS and max(core[1]) >= MIN_LENGTH]
    # Noise can give tens of thousands of regions; the largest are the likeliest to be text.
    cores = sorted(cores, key=lambda core: core[1][0] * core[1][1], reverse=True)[: settings.max_candidates]
    to_page = np.array([width / probability.shape[1], height / probability.shape[0]], np.float32)
    scores, grown = [], []
    for centre, (length, across), angle in cores:
        score = _mean_inside(probability, np.asarray(cv2.boxPoints((centre, (length, across), angle))))
        if score < settings.box_thresh:
            continue
        growth = settings.unclip_ratio * length * across / (length + across)
        growth = max(growth, MIN_GROWTH)
        scores.append(score)
        grown.append(_from_top_left(np.asarray(cv2.boxPoints((centre, (length + growth, across + growth), angle)))))
    boxes = (np.array(grown, np.float32).reshape(-1, 4, 2) + 0.5) * to_page
    return [Line("", score, box) for score, box in zip(scores, boxes, strict=True) if thickness(box) >= MIN_LEGIBLE]


def _core(contour: cv2.typing.MatLike) -> cv2.typing.RotatedRect:
    core = cv2.minAreaRect(contour)
    if max(core[1]) > max(LONE_RATIO * min(core[1]), LONE_LENGTH):
        return core
    # The slant of a lone character's core is that of its strokes, not of its line.
    left, top, columns, rows = cv2.boundingRect(contour)
    return (left + (columns - 1) / 2, top + (rows - 1) / 2), (columns - 1, rows - 1), 0


def _mean_inside(probability: NDArray[np.float32], corners: Quad) -> float:
    xs, ys = ([round(value) for value in axis] for axis in corners.T.tolist())
    left, top = max(min(xs), 0), max(min(ys), 0)
    window = probability[top : max(ys) + 1, left : max(xs) + 1]
    if len(set(xs)) == len(set(ys)) == 2:
        return float(cv2.mean(window)[0])
    inside = np.zeros(window.shape, np.uint8)
    cv2.fillConvexPoly(inside, np.array([(x - left, y - top) for x, y in zip(xs, ys, strict=True)], np.int32), (1,))
    return float(cv2.mean(window, inside)[0])


def _from_top_left(clockwise: Quad) -> Quad:
    """Start a rectangle at the side that points most nearly to the right."""
    corners = clockwise.tolist()
    rightward = [(b[0] - a[0]) / math.dist(a, b) for a, b in pairwise([*corners, corners[0]])]
    return turned(clockwise, rightward.index(max(rightward)))
