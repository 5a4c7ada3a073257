"""Finding the lines of a page."""

import math
from dataclasses import dataclass
from typing import Literal

from ocrserve.ocr.boxes import BoxSettings, find_boxes
from ocrserve.ocr.geometry import resize
from ocrserve.ocr.network import Network, Pixels, Shape
from ocrserve.ocr.results import Line

# The network halves its input five times.
SIDE_STEP = 32
# A long receipt or screenshot keeps this share of `long_side` across, or its letters would vanish.
MIN_SHORT_SHARE = 0.45
# Bounds the memory of such a page, in squares of `long_side`.
MAX_AREA_SHARE = 2.0
# Small images are enlarged, but no further than this.
MAX_ENLARGEMENT = 2.0
# Bounds the memory that a `SideLimit` can ask for.
MAX_LIMITED_SIDE = 1920


@dataclass(frozen=True)
class SideLimit:
    """PaddleOCR's rule: enlarge until the short side is at least `length`, or shrink until the long one is at most."""

    kind: Literal["min", "max"]
    length: int

    def scale(self, height: int, width: int) -> float:
        short, long = sorted((height, width))
        wanted = max(1, self.length / short) if self.kind == "min" else min(1, self.length / long)
        return min(wanted, MAX_LIMITED_SIDE / long)


@dataclass(frozen=True)
class Detector:
    network: Network
    long_side: int
    """Pixels of the page's longer side as the network sees it."""
    boxes: BoxSettings
    side_limit: SideLimit | None = None
    """Takes the place of `long_side`."""

    def detect(self, image: Pixels, *, alone: bool = False) -> list[Line]:
        """Return lines without text, in no particular order."""
        height, width = image.shape[:2]
        rows, columns = self.input_shape(height, width)
        (probability,) = self.network.run(resize(image, columns, rows)[None], alone=alone)
        return find_boxes(probability[0], width, height, self.boxes)

    def input_shape(self, height: int, width: int) -> Shape:
        scale = self.side_limit.scale(height, width) if self.side_limit else self._scale(height, width)
        rows, columns = (max(1, round(side * scale / SIDE_STEP)) * SIDE_STEP for side in (height, width))
        return rows, columns

    def _scale(self, height: int, width: int) -> float:
        scale = self.long_side * max(1 / max(height, width), MIN_SHORT_SHARE / min(height, width))
        area = MAX_AREA_SHARE * self.long_side**2
        return min(scale, MAX_ENLARGEMENT, math.sqrt(area / (height * width)), area / SIDE_STEP / max(height, width))
