"""A page's ink as connected blobs, and the lines and words that they lie in."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import NO_WORDS, Line, Quad, boxes_of
from ocrserve.ocr.components import components
from ocrserve.ocr.geometry import resize, thickness
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.ranks import median
from ocrserve.ocr.shades import grey_of

# A page is shrunk by a whole factor while its lines stay this many pixels thick, and so their dots apart.
# One with more pixels than an A4 page at 200 DPI may go down to half of that.
FINE_ENOUGH, LARGE_PAGE = 40, 4_200_000
# The thickness of a line on a page that has none, as a share of its longer side.
USUAL_LINE = 1 / 50
# Grey levels below the paper around it. Fainter ink is noise, or shows through from the back.
MIN_CONTRAST = 40
# The share of its rectangle that a letter fills, and its height in the thickness of its line.
FILL, LETTER = (0.15, 0.85), (0.27, 0.95)
# Shares of a box's length and height at which it is sampled.
GRID = np.stack(np.meshgrid(np.linspace(0.04, 0.96, 16), [0.3, 0.5, 0.7]), axis=-1).reshape(-1, 2)

Mask = NDArray[np.uint8]
Map = NDArray[np.int32]


@dataclass(frozen=True)
class Ink:
    """Lengths are in page pixels. Blob 0 is the paper, and has no size."""

    line_size: float
    """The thickness of the page's usual line."""
    step: int
    """Page pixels for each of `labels`."""
    contrast: Mask
    """With the paper around, at the size of `labels`."""
    labels: NDArray[np.int32]
    corners: NDArray[np.int32]
    """[N, 2]: left and top."""
    sizes: NDArray[np.int32]
    """[N, 2]: width and height."""
    areas: NDArray[np.int32]
    _last: dict[tuple[Line, ...], tuple[Map, Map]] = field(default_factory=dict)

    @classmethod
    def of(cls, image: Pixels, lines: Sequence[Line]) -> Self:
        thicknesses = [thickness(line.box) for line in lines if len(line.text) > 1]
        size = max(statistics.median(thicknesses or [USUAL_LINE * max(image.shape[:2])]), 8)
        halve = image.shape[0] * image.shape[1] > LARGE_PAGE and size >= FINE_ENOUGH
        step = min(max(int(size / FINE_ENOUGH), 2 if halve else 1), *image.shape[:2])
        rows, columns = (side // step for side in image.shape[:2])
        grey = resize(grey_of(image[: rows * step, : columns * step]), columns, rows)
        contrast = contrast_of(grey, size / step)
        labels, stats = components(inked(contrast))
        stats *= step
        return cls(size, step, contrast, labels, stats[:, :2], stats[:, 2:4], stats[:, 4] * step)

    @cached_property
    def centres(self) -> NDArray[np.float64]:
        return self.corners + self.sizes / 2

    @property
    def cell(self) -> float:
        """Page pixels for each of a map of boxes, which can be coarse."""
        return max(self.line_size / 12, 1)

    def box(self, blob: int) -> Quad:
        return rectangle(*self.corners[blob], *(self.corners[blob] + self.sizes[blob]))

    def map_of(self, boxes: Sequence[Quad]) -> Map:
        """Return the place of the last box that lies on each spot, or -1."""
        shape = [math.ceil(side * self.step / self.cell) for side in self.labels.shape]
        return self._drawn(np.full(shape, -1, np.int32), np.array(boxes), 0)

    def map_of_lines(self, lines: Sequence[Line]) -> Map:
        return self._maps(lines)[0]

    def map_of_words(self, lines: Sequence[Line]) -> tuple[Map, NDArray[np.int64]]:
        """Return a map of the lines with their words on top, and the line of each place on it, or -1."""
        line_of = [*range(len(lines)), *(place for place, line in enumerate(lines) for _ in line.words.texts), -1]
        return self._maps(lines)[1], np.array(line_of)

    def _maps(self, lines: Sequence[Line]) -> tuple[Map, Map]:
        """Most checks leave the lines as they were, so the last maps are kept."""
        if (key := tuple(lines)) not in self._last:
            self._last.clear()
            places = self.map_of(boxes_of(lines))
            words = np.concatenate([NO_WORDS.boxes, *(line.words.boxes for line in lines)])
            self._last[key] = places, self._drawn(places.copy(), words, len(lines))
        return self._last[key]

    def _drawn(self, places: Map, boxes: NDArray[Any], first: int) -> Map:
        for place, box in enumerate((boxes / self.cell).astype(np.int32), first):
            cv2.fillConvexPoly(places, box, (place,))
        return places

    def at(self, page_map: NDArray[Any], points: NDArray[Any]) -> NDArray[Any]:
        x, y = (points / self.cell).astype(np.intp).T
        return np.asarray(page_map.take(np.ravel_multi_index((y, x), page_map.shape, mode="clip")))

    def window(self, box: Quad, unit: float, margin_x: float = 0, margin_y: float = 0) -> tuple[slice, slice]:
        """Return the part of a map under a box, and that far beyond. `unit` is its page pixels for one."""
        xs, ys = box.T.tolist()
        columns, rows = (
            slice(max(int((min(axis) - margin) / unit), 0), max(math.ceil((max(axis) + margin) / unit), 0))
            for axis, margin in ((xs, margin_x), (ys, margin_y))
        )
        return rows, columns

    def under(self, box: Quad, margin_x: float = 0, margin_y: float = 0) -> NDArray[np.int32]:
        return self.labels[self.window(box, self.step, margin_x, margin_y)]


def contrast_of(grey: Mask, line_size: float) -> Mask:
    """Shading and shadows are wider than a line is thick, and so count as paper."""
    kernel = np.ones((int(line_size) | 1,) * 2, np.uint8)
    is_dark = median(grey[::8, ::8]) < 100
    return np.asarray(cv2.morphologyEx(grey, cv2.MORPH_TOPHAT if is_dark else cv2.MORPH_BLACKHAT, kernel), np.uint8)


def inked(contrast: Mask) -> Mask:
    between, _ = cv2.threshold(contrast[::3], 0, 1, cv2.THRESH_OTSU)
    return np.asarray(contrast > max(between, MIN_CONTRAST)).view(np.uint8)


def rectangle(left: float, top: float, right: float, bottom: float) -> Quad:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)


def within(values: NDArray[Any], limits: tuple[float, float]) -> NDArray[np.bool_]:
    return (values >= limits[0]) & (values <= limits[1])


def grid(box: Quad) -> NDArray[np.float64]:
    return np.asarray(box[0] + GRID @ (box[[1, 3]] - box[0]))


def clusters(boxes: Sequence[Quad], reach: float) -> list[list[Quad]]:
    """Return the boxes in groups, each linked by gaps of less than about `reach`."""
    if not boxes:
        return []
    corners = np.array(boxes) - np.min(boxes, axis=(0, 1))
    cell = max(reach / 4, float(corners.max()) / 1000)
    cells = (corners / cell).astype(np.int32)
    painted = np.zeros(cells.max(axis=(0, 1))[::-1] + 1, np.uint8)
    for quad in cells:
        cv2.fillConvexPoly(painted, quad, (1,))
    _, labels = cv2.connectedComponents(cv2.dilate(painted, np.ones((int(reach / cell) + 1,) * 2, np.uint8)))
    groups: dict[int, list[Quad]] = {}
    for box, (x, y) in zip(boxes, cells[:, 0].tolist(), strict=True):
        groups.setdefault(int(labels[y, x]), []).append(box)
    return list(groups.values())
