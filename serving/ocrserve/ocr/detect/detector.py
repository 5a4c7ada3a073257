"""Finding the lines of a page, whatever its size and that of its letters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Literal

import cv2
import numpy as np

from ocrserve.document.tree import Line, boxes_of
from ocrserve.ocr.detect.boxes import BoxSettings, find_boxes
from ocrserve.ocr.detect.small_print import find_small_print
from ocrserve.ocr.detect.stacks import with_stacks_mended
from ocrserve.ocr.detect.tiles import MAX_TILE_PIXELS, SIDE_STEP, Spots, text_map, text_map_around, tiles_of
from ocrserve.ocr.geometry import Colour, covered, overlaps, papers_of, resize, sides, thickness
from ocrserve.ocr.network import Mapper, Network, Pixels, Shape
from ocrserve.ocr.shades import as_rgb

# A long receipt or screenshot keeps this share of `long_side` across, or its letters would vanish.
MIN_SHORT_SHARE = 0.45
# Small images are enlarged, but no further than this.
MAX_ENLARGEMENT = 2.0
# Bounds the time and memory of a page: about 70 ordinary ones.
MAX_SEEN_PIXELS = 48_000_000
# Bounds the memory that a `SideLimit` can ask for.
MAX_LIMITED_SIDE = 1920
# An image that the network sees narrower than this may be a crop with ink on its border, and gets a margin.
CROP_SIDE = 384
MARGIN = SIDE_STEP // 2
# Small print gets a second look up to this scale, where that enlarges it enough to matter.
MAX_CLOSE_SCALE = 1.25
MIN_ZOOM = 1.5
CHEAP_PIXELS = 1_000_000
# In the network's pixels: the thickness of a line that it surely saw well, and from where letters begin to fall apart.
WELL_SEEN = (11, 28)
LARGE = 150
DISTANT_ZOOM = 0.25
# The pieces of a large letter score below this, and so does a blot over small print.
SURE = 0.7
# Of `box_thresh`. A box that scores this much is no line, but may lie on a stack of cells.
WEAK = 0.5
# The share of a box from which another is on the same text, and not just a neighbour.
TOUCHED = 0.3
MIN_ROUNDED_SIDE = 256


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
    """Pixels of an ordinary page's longer side as the network sees it."""
    boxes: BoxSettings
    side_limit: SideLimit | None = None
    """Takes the place of `long_side`, and of any second look."""
    few_sizes: bool = False
    """Whether a second look is padded to one of a few sizes, for a network that is slow at each new one."""

    def changed(self, side_limit: SideLimit | None = None, **boxes: Any) -> "Detector":
        """Return it with one request's settings."""
        return replace(self, side_limit=side_limit, boxes=replace(self.boxes, **boxes))

    def detect(
        self, image: Pixels, spread: Mapper = map, *, alone: bool = False, spots: Spots | None = None
    ) -> list[Line]:
        """Return lines without text, in no particular order. A box may reach past the border.

        `spots` are all the places that may hold writing.
        """
        height, width = image.shape[:2]
        scale = (self.side_limit or self).scale(height, width)
        seen = self.changed(box_thresh=WEAK * self.boxes.box_thresh)._look(image, scale, spread, alone, spots)
        lines = [line for line in seen if line.score >= self.boxes.box_thresh]
        weak = [line for line in seen if line.score < self.boxes.box_thresh]
        if not self.side_limit:
            large = any(thickness(line.box) * scale > LARGE for line in lines)
            if scale * MIN_ZOOM <= MAX_CLOSE_SCALE:
                lines = self._with_small_print(image, scale, lines, spread)
            if large or not lines:
                lines = self._with_large_letters(image, scale, lines, spread)
        return with_stacks_mended(image, scale, lines, weak, spread)

    def scale(self, height: int, width: int) -> float:
        return min(self.long_side * max(1 / max(height, width), MIN_SHORT_SHARE / min(height, width)), MAX_ENLARGEMENT)

    def _with_small_print(self, image: Pixels, scale: float, lines: Sequence[Line], spread: Mapper) -> list[Line]:
        well_seen = [line.box for line in lines if WELL_SEEN[0] <= thickness(line.box) * scale <= WELL_SEEN[1]]
        small = find_small_print(image, scale, well_seen)
        if not small:
            return list(lines)
        closer, found = min(scale * small.zoom, MAX_CLOSE_SCALE), []
        # Thicker ones are large letters, unless they are blots over many small lines.
        doubtful = [line for line in lines if thickness(line.box) * closer < LARGE / 2 or small.lies_in(line.box)]
        regions = small.regions([line.box for line in doubtful])
        # The strokes of the smallest print merge, so that it seems larger. A few spots can afford a closer look.
        area = sum((right - left) * (bottom - top) for left, top, right, bottom in regions)
        closer = max(closer, min(math.sqrt(CHEAP_PIXELS / area), 2 * closer, MAX_CLOSE_SCALE))
        for left, top, right, bottom in regions:
            inside = self._look(image[top:bottom, left:right], closer, spread, second=True)
            found += [replace(line, box=line.box + np.array([left, top], np.float32)) for line in inside]
        # From so close, a heading is a blot.
        found = [line for line in found if thickness(line.box) * closer < LARGE]
        shares = covered(boxes_of(doubtful), boxes_of(found))
        replaced = {line for line, share in zip(doubtful, shares, strict=True) if share > TOUCHED}
        blots = [line for line in lines if line.score < SURE]
        replaced |= {
            blots[blot] for (_, blot), share in overlaps(boxes_of(found), boxes_of(blots)).items() if share > 0.5
        }
        kept = [line for line in lines if line not in replaced]
        return kept + list(compress(found, covered(boxes_of(found), boxes_of(kept)) < 0.5))

    def _with_large_letters(self, image: Pixels, scale: float, lines: Sequence[Line], spread: Mapper) -> list[Line]:
        lines = list(lines)
        for distant in self._look(image, scale * DISTANT_ZOOM, spread, second=True):
            if (size := thickness(distant.box)) * scale <= LARGE:
                continue
            smaller = [line for line in lines if _is_text_beside(line, size)]
            # From afar, a paragraph looks like one large line too.
            if covered([distant.box], boxes_of(smaller))[0] < TOUCHED:
                pieces = set(compress(lines, covered(boxes_of(lines), [distant.box]) > TOUCHED)) - set(smaller)
                pieces |= {
                    lines[at] for (_, at), share in overlaps([distant.box], boxes_of(lines)).items() if share > 0.5
                }
                lines = [distant, *(line for line in lines if line not in pieces)]
        return lines

    def _look(
        self,
        image: Pixels,
        scale: float,
        spread: Mapper,
        alone: bool = False,
        spots: Spots | None = None,
        *,
        second: bool = False,
    ) -> list[Line]:
        height, width = image.shape[:2]
        rows, columns = seen_shape(height, width, scale)
        seen = as_rgb(resize(image, columns, rows))
        margin = MARGIN if min(rows, columns) < CROP_SIDE else 0
        size = rows + 2 * margin, columns + 2 * margin
        if (size := _rounded(size) if second and self.few_sizes else size) != (rows, columns):
            frames = (_framed(seen, paper, margin, size) for paper in papers_of(seen)[: None if margin else 1])
            maps = (text_map(self.network, frame, spread, alone=alone) for frame in frames)
            probability = max((found[margin : margin + rows, margin : margin + columns] for found in maps), key=np.sum)
        elif spots is not None and not self.few_sizes:
            to_seen = np.tile([columns / width, rows / height], 2)
            probability = text_map_around(self.network, seen, spots * to_seen, spread)
        else:
            probability = text_map(self.network, seen, spread, alone=alone)
        candidates = self.boxes.max_candidates * math.ceil(rows * columns / MAX_TILE_PIXELS)
        return find_boxes(probability, width, height, replace(self.boxes, max_candidates=candidates))


def _is_text_beside(line: Line, letter_size: float) -> bool:
    """The flat ink of a large letter is full of specks."""
    return line.score > SURE and thickness(line.box) < letter_size / 3 and max(sides(line.box)) > letter_size / 8


def _framed(image: Pixels, paper: Colour, margin: int, size: Shape) -> Pixels:
    below, beside = size[0] - image.shape[0] - margin, size[1] - image.shape[1] - margin
    framed = cv2.copyMakeBorder(image, margin, below, margin, beside, cv2.BORDER_CONSTANT, value=paper)
    return np.asarray(framed, np.uint8)


def _rounded(size: Shape) -> Shape:
    """To powers of two, where that is still one tile."""
    rows, columns = (max(1 << (side - 1).bit_length(), MIN_ROUNDED_SIDE) for side in size)
    return (rows, columns) if len(tiles_of(rows, columns)) == 1 else size


def seen_shape(height: int, width: int, scale: float) -> Shape:
    scale = min(scale, math.sqrt(MAX_SEEN_PIXELS / (height * width)), MAX_SEEN_PIXELS / SIDE_STEP / max(height, width))
    rows, columns = (max(1, round(side * scale / SIDE_STEP)) * SIDE_STEP for side in (height, width))
    return rows, columns
