"""Finding and reading the lines of a view, at the size that suits its letters, and each along its own curve."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import Line, Quad, Word, Words
from ocrserve.ocr.detect.boxes import find_boxes
from ocrserve.ocr.detect.detector import Detector
from ocrserve.ocr.detect.tiles import SIDE_STEP, text_map
from ocrserve.ocr.geometry import MAX_WARPED_SIDE, resize, whole
from ocrserve.ocr.network import Mapper, Pixels
from ocrserve.ocr.recognise.orient import read_boxes
from ocrserve.ocr.recognise.recogniser import Recogniser
from ocrserve.ocr.shades import as_rgb

MARGIN = SIDE_STEP // 2
# In the thickness of a line's core: how long it must be to show a bend, and how far it may leave a straight line.
MIN_LENGTH, STRAIGHT = 8, 0.5
NOUGHTS, SURE_DIGIT = frozenset("0Oo"), 0.9


@dataclass(frozen=True)
class Closer:
    detector: Detector
    recogniser: Recogniser
    spread: Mapper
    spread_lines: Mapper

    def lines(self, image: Pixels, scale: float, wanted: Callable[[Quad], bool]) -> list[Line]:
        """Return those in a wanted box, whatever their score."""
        height, width = image.shape[:2]
        probability = self._map(image, max(1, round(height * scale)), max(1, round(width * scale)))
        to_view = np.array([width, height]) / probability.shape[::-1]
        curves = _take_curves(probability, self.detector, to_view) if width + height < MAX_WARPED_SIDE / 2 else []
        boxes = [line.box for line in find_boxes(probability, width, height, self.detector.boxes) if wanted(line.box)]
        bent = [curve for curve in curves if wanted(curve.bounds)]
        return [
            *read_boxes(self.recogniser, image, boxes, self.spread_lines),
            *self.spread_lines(lambda curve: curve.read(self.recogniser, image), bent),
        ]

    def digit(self, image: Pixels, box: Quad) -> Line:
        """Read a character that stands alone among figures. Whether a ring is a letter or a nought, it cannot tell."""
        line = self.recogniser.read(image, box)
        if line.text in NOUGHTS:
            line = replace(line, text="0", score=max(line.score, SURE_DIGIT))
        text = line.text if len(line.text) == 1 and line.text.isdigit() and line.score >= SURE_DIGIT else ""
        return Line(text, line.score, box, Words([Word(text, box, line.score)]))

    def _map(self, image: Pixels, rows: int, columns: int) -> NDArray[np.float32]:
        # Few different shapes, as an engine pays for the first sight of each.
        shape = [math.ceil((side + 2 * MARGIN) / (2 * SIDE_STEP)) * 2 * SIDE_STEP for side in (rows, columns)]
        seen = np.full((*shape, 3), np.median(image[::4, ::4]), np.uint8)
        inside = np.s_[MARGIN : MARGIN + rows, MARGIN : MARGIN + columns]
        seen[inside] = as_rgb(resize(image, columns, rows))
        return text_map(self.detector.network, seen, self.spread)[inside].copy()


@dataclass(frozen=True)
class _Curve:
    middle: NDArray[np.float64]
    """[N, 2]: a point for each pixel of its length."""
    thickness: int

    @property
    def bounds(self) -> Quad:
        return np.asarray(cv2.boxPoints(cv2.minAreaRect(self.middle.astype(np.float32))), np.float32)

    def read(self, recogniser: Recogniser, image: Pixels) -> Line:
        grid = np.stack(np.meshgrid(np.arange(len(self.middle)), np.arange(self.thickness)), axis=-1) + 0.5
        x, y = cv2.split(self._bent(grid) - 0.5)
        flat = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        straight = np.asarray(flat, np.uint8)
        (line,) = read_boxes(recogniser, straight, [whole(straight)], map)
        line = line.moved(self._bent)
        # The words follow the curve. A box around all of it would reach into the next rows, so this runs through it.
        return replace(line, box=(line.box + self.middle.mean(axis=0) - line.box.mean(axis=0)).astype(np.float32))

    def _bent(self, points: NDArray[Any]) -> NDArray[np.float32]:
        places = np.clip(points[..., 0].astype(int), 0, len(self.middle) - 1)
        down = np.gradient(self.middle, axis=0)[:, ::-1] * [-1, 1]
        return np.asarray(self.middle[places] + (points[..., 1:] - self.thickness / 2) * down[places], np.float32)


def _take_curves(probability: NDArray[np.float32], detector: Detector, to_view: NDArray[np.float64]) -> list[_Curve]:
    """Return the bent lines, and wipe them off the map. A rectangle around one is mostly empty, and scores low."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats((probability > detector.boxes.thresh).view(np.uint8))
    curves = []
    for label, (left, top, width, height, area) in enumerate(stats.tolist()):
        core, window = area / width if width else 0, np.s_[top : top + height, left : left + width]
        if not label or core < 2 or width < MIN_LENGTH * core:
            continue
        own = labels[window] == label
        x, y = np.linspace(-1, 1, width), np.arange(height) @ own / own.sum(axis=0) + top + 0.5
        curve = np.polyfit(x, y, int(np.clip(width / core / MIN_LENGTH, 2, 6)))
        is_straight = np.ptp(np.polyval(curve, x) - np.polyval(np.polyfit(x, y, 1), x)) < STRAIGHT * core
        if is_straight or probability[window][own].mean() < detector.boxes.box_thresh:
            continue
        probability[window][own] = 0
        growth = detector.boxes.unclip_ratio * core
        x = np.linspace(-1, 1, width) * (1 + growth / width)
        points = np.stack([left + (x + 1) * width / 2, np.polyval(curve, x)], axis=1) * to_view
        way = np.append(0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
        middle = np.stack([np.interp(np.arange(way[-1]), way, axis) for axis in points.T], axis=1)
        curves.append(_Curve(middle, math.ceil((core + growth) * to_view[1])))
    return curves
