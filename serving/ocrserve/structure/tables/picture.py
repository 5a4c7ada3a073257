"""A sheet's pixels, turned as its words are."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from ocrserve.ocr.network import Pixels
from ocrserve.ocr.shades import grey_of
from ocrserve.structure.sheet import Area, Boxed, Sheet, around

# The page is scaled until its words are this many pixels high, within a limit on its sides.
SIZE, MAX_SIDE = 18, 3000
# In those pixels: how far ink may lie beyond its box, and the least width and height of a drawing.
RIM, MIN_DRAWING = 4, 6


class Picture(NamedTuple):
    grey: Pixels
    scale: float
    corner: tuple[float, float]
    """Where that is on the sheet."""

    def drawn(self, area: Area, known: Iterable[Boxed]) -> float:
        """Return the width of all shapes in an area that are none of the known ones, such as a chart's curves."""
        left, top, right, bottom = self._pixels(area, 0)
        if min(right - left, bottom - top) < MIN_DRAWING:
            return 0
        edges = cv2.Canny(self.grey[top:bottom, left:right], 50, 120)
        for item in known:
            x0, y0, x1, y1 = self._pixels(item, RIM)
            cv2.rectangle(edges, (x0 - left, y0 - top), (x1 - left, y1 - top), (0,), cv2.FILLED)
        shapes = map(cv2.boundingRect, cv2.findContours(edges, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
        return sum(width for _, _, width, height in shapes if min(width, height) >= MIN_DRAWING) / self.scale

    def _pixels(self, box: Boxed, rim: int) -> list[int]:
        (x, y), (height, width) = self.corner, self.grey.shape
        edges = (
            (box.left - x, -rim, width),
            (box.top - y, -rim, height),
            (box.right - x, rim, width),
            (box.bottom - y, rim, height),
        )
        return [min(max(round(at * self.scale) + more, 0), limit) for at, more, limit in edges]


def picture_of(sheet: Sheet, image: Pixels) -> Picture:
    grey = grey_of(image)
    words, margin = around(sheet.tokens), 8 * sheet.size
    corner = words.left - margin, words.top - margin
    sides = np.array([words.right, words.bottom]) + margin - corner
    scale = min(SIZE / sheet.size, MAX_SIDE / sides.max())
    # Warping skips pixels, and so hairlines, unless they are spread first.
    if (spread := round(1 / scale + 0.2)) > 1:
        grey = np.asarray(cv2.blur(grey, (spread, spread)), np.uint8)
    matrix = scale * np.column_stack([sheet.frame.axes, np.negative(corner)])
    width, height = np.ceil(sides * scale).astype(int).tolist()
    level = cv2.warpAffine(grey, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    if fan := sheet.frame.fan:
        xs, ys = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
        ys = (fan.slanted(xs / scale + corner[0], ys / scale + corner[1]) - corner[1]) * scale  # type: ignore[assignment]
        level = cv2.remap(level, xs, ys.astype(np.float32), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return Picture(np.asarray(level, np.uint8), scale, corner)
