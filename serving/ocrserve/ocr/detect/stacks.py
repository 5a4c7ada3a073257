"""Mending the boxes of short cells that stand closely one above another.

The detector takes such a column for text that runs downwards, at any resolution. It joins some rows, clips others and
drops the rest. So the ink under each stack of short boxes is cut into cells, which take the place of those boxes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import Line, Quad, boxes_of
from ocrserve.ocr.detect.cells import Column, Rectangles, find_cells
from ocrserve.ocr.detect.missed import missed_digits
from ocrserve.ocr.geometry import covered, crop, extents, overlaps, sides
from ocrserve.ocr.network import Mapper, Pixels
from ocrserve.ocr.order.frame import Frame
from ocrserve.ocr.order.skew import Floats
from ocrserve.ocr.ranks import median

# Length over height: up to which a box may be a cell, and from which it is surely one level line.
SHORT, LEVEL = 6, 2
# In line thicknesses: how far a box reaches up and down for the next of its stack, and the margin of a stack's picture.
REACH, MARGIN = 0.6, 1.3
# From this height, a box or a stack may hold two rows.
TALL = 1.3
# In a column of lone digits, several on end may have no box at all.
NARROW_MARGIN = 6
# Pixels of a line's thickness: on the map that joins boxes into stacks, and at most in a stack's picture.
MAP_THICKNESS, PICTURE_THICKNESS = 6, 32
# In letter heights: how well a cell lines up with its row, and the step from row to row up to which boxes go wrong.
ALIGNED, CLOSE = 0.35, 2.0
# In the detector's pixels. With a longer step from row to row, its boxes are good unless it joins some.
COARSE = 20
# The paper beside and above a cell's ink, and its box's least width: in a narrower one, a lone 0 reads as O.
PADDING, MIN_WIDTH = (0.4, 0.25), 1.6
# The share of a stack's cells that must line up with other lines. So many rows with such gaps need none.
MIN_ALIGNED, MIN_ROWS, ROW_GAP = 0.7, 3, 0.3
# The step from row to row, in their own height, up to which they touch.
TOUCHING = 1.1
# Width over height of a Chinese sign.
SQUARE = (0.8, 1.25)
# The share of a cell from which a box is on it, and not just on its neighbour, and from which it holds it.
TOUCHED, HELD = 0.3, 0.65
# A stack of so many rows is a table's column, if this share of its boxes holds little but cells.
TABLE_ROWS, TABLE_SHARE = 4, 0.75
# How far from the usual one a row's height or step may be, in this share of a column's rows.
UNEVEN, EVEN_SHARE = 0.3, 0.7
# That of a box which only the ink vouches for.
MISSED_SCORE = 0.5

Indices = NDArray[np.intp]


class _Cell(NamedTuple):
    ink: Quad
    line: Line


def with_stacks_mended(
    image: Pixels, scale: float, lines: Sequence[Line], weak: Sequence[Line], spread: Mapper
) -> list[Line]:
    """The detector saw the page at `scale`. `weak` are its boxes that scored too low, as on a ragged column."""
    if not lines:
        return []
    frame = Frame.of(lines)
    page = _Page.of(image, scale, frame, lines, weak)
    if page.thickness * scale <= COARSE and (missed := missed_digits(image, boxes_of(page.lines), page.thickness)):
        page = _Page.of(image, scale, frame, lines, [*weak, *(Line("", MISSED_SCORE, box) for box in missed)])
    mended = list(spread(page.mend, page.stacks()))
    dropped = {line for old, _ in mended for line in old}
    kept = [line for line in lines if line not in dropped]
    cells = [cell for _, new in mended for cell in new]
    inks = [cell.ink for cell in cells]
    # Two stacks may reach the same cell.
    doubles = {later for (later, earlier), share in overlaps(inks, inks).items() if earlier < later and share > 0.5}
    taken = covered(inks, boxes_of(kept)) > 0.5
    return kept + [cell.line for index, cell in enumerate(cells) if index not in doubles and not taken[index]]


@dataclass(frozen=True)
class _Page:
    image: Pixels
    scale: float
    frame: Frame
    lines: list[Line]
    weak: NDArray[np.bool_]
    places: Rectangles
    """In the frame, where rows are level."""
    sizes: Floats
    rows: Indices
    """The lines that are surely level, from the top."""
    thickness: float

    @classmethod
    def of(cls, image: Pixels, scale: float, frame: Frame, lines: Sequence[Line], weak: Sequence[Line]) -> Self:
        every = [*lines, *weak]
        corners = np.array(boxes_of(every), np.float64) @ frame.axes.T
        places = np.hstack(extents(corners))
        sizes, is_weak = np.array([sides(line.box) for line in every]), np.arange(len(every)) >= len(lines)
        rows = np.flatnonzero((sizes[:, 0] > LEVEL * sizes[:, 1]) & ~is_weak)
        thickness = median(sizes[rows, 1] if len(rows) else sizes.min(axis=1))
        return cls(
            image, scale, frame, every, is_weak, places, sizes, rows[np.argsort(_middles(places[rows]))], thickness
        )

    def stacks(self) -> list[Indices]:
        """Return the groups of short boxes that are worth a look."""
        if not len(short := np.flatnonzero(self.sizes[:, 0] < SHORT * self.sizes[:, 1])):
            return []
        reach = self.places[short] + self.thickness * np.array([0.2, -REACH, -0.2, REACH])
        spots = ((reach - np.tile(reach[:, :2].min(axis=0), 2)) * min(MAP_THICKNESS / self.thickness, 1)).astype(int)
        spots[:, 2:] = np.maximum(spots[:, 2:], spots[:, :2]) + 1
        drawn = np.zeros((spots[:, 3].max(), spots[:, 2].max()), np.uint8)
        for left, top, right, bottom in spots.tolist():
            drawn[top:bottom, left:right] = 1
        labels = cv2.connectedComponents(drawn)[1][spots[:, 1], spots[:, 0]]
        stacks = np.split(short[np.argsort(labels)], np.flatnonzero(np.diff(np.sort(labels))) + 1)
        return list(filter(self._may_be_wrong, stacks))

    def _may_be_wrong(self, stack: Indices) -> bool:
        if self.thickness * self.scale > COARSE and not self.weak[stack].any():
            return bool(self.sizes[stack, 1].max() > TALL * self.thickness)
        return bool(np.ptp(self.places[stack, 1::2]) > TALL * self.thickness)

    def mend(self, stack: Indices) -> tuple[list[Line], list[_Cell]]:
        """Return the lines to drop, and the cells to put in their place."""
        if not (column := self._column(stack)):
            return [], []
        lines, height, middles = [self.lines[index] for index in stack], column.letter_height, _middles(column.cells)
        if middles.max() - middles.min() <= height / 2:
            return [], []
        inks = self.frame.boxes(column.cells)
        shares = overlaps(inks, boxes_of(lines))
        held, holders = np.array([pair for pair, share in shares.items() if share > TOUCHED], int).reshape(-1, 2).T
        if not self._are_rows(column, np.unique(held)):
            return [], []
        contents: list[list[float]] = [[] for _ in lines]
        for cell, line in (pair for pair, share in shares.items() if share > HELD):
            contents[line].append(middles[cell])
        joined = np.array([max(rows, default=0) - min(rows, default=0) > height / 2 for rows in contents])
        on_cells, on_blots = (covered(boxes_of(lines), ink) for ink in (inks, self.frame.boxes(column.blots)))
        explained, steps = on_cells > 4 * on_blots, _steps(middles[held], height)
        tabular = len(steps) + 1 >= TABLE_ROWS and explained.mean() >= TABLE_SHARE
        tabular = tabular and _is_even(column.cells[held], steps)

        dropped = joined & (on_cells > on_blots if tabular else explained)
        # A box that shares a cell with one of those would give it twice.
        dropped[holders[np.isin(held, held[dropped[holders]]) & explained[holders]]] = True
        chosen = np.zeros(len(inks), bool)
        if tabular:
            # The other boxes of close rows are askew, or cut off a sign. But a line in pieces would read worse.
            close = median(steps) < min(CLOSE * height, math.inf if joined.any() else COARSE / self.scale)
            single = np.array([len(rows) <= 1 for rows in contents]) & close
            dropped |= explained & (single | self.weak[stack])
            left, right = median(column.cells[held, 0]), median(column.cells[held, 2])
            chosen = (column.cells[:, 0] < right) & (column.cells[:, 2] > left) & self._in_rows(middles, height)
        chosen[held[dropped[holders]]] = True
        score = median([line.score for line in lines])
        boxes = self.frame.boxes(_padded(column.cells[chosen], height))
        cells = [_Cell(ink, Line("", score, box)) for ink, box in zip(compress(inks, chosen), boxes, strict=True)]
        return list(compress(lines, dropped)), cells

    def _column(self, stack: Indices) -> Column | None:
        """Return its ink, in the frame."""
        level = self.sizes[stack, 0] > LEVEL * self.sizes[stack, 1]
        thickness = median(self.sizes[stack[level], 1]) if level.sum() >= MIN_ROWS else self.thickness
        margins = thickness * np.array([MARGIN, MARGIN if level.any() else NARROW_MARGIN])
        start, end = self.places[stack, :2].min(axis=0) - margins, self.places[stack, 2:].max(axis=0) + margins
        zoom = min(PICTURE_THICKNESS / thickness, 1)
        width, height = (math.ceil(side * zoom) for side in end - start)
        picture = crop(self.image, self.frame.box(*start, *start + np.array([width, height]) / zoom), width, height)
        if not (found := find_cells(picture, thickness * zoom)):
            return None
        cells, blots = (places / zoom + [*start, *start] for places in (found.cells, found.blots))
        return Column(cells, blots, found.letter_height / zoom, found.upright)

    def _are_rows(self, column: Column, own: Indices) -> bool:
        """These cells might also be the letters of one line that runs downwards."""
        cells, upright = column.cells[own], 2 * column.upright[own].sum() > len(own)
        if not len(steps := _steps(middles := _middles(cells), column.letter_height)):
            return False
        widths, heights = (cells[:, 2:] - cells[:, :2]).T
        if SQUARE[0] < median(widths / heights) < SQUARE[1] and not upright:
            return False
        gap = median(steps) / column.letter_height - 1
        # Two letters on their side that touch look like an upright one, and leave no paper before the next.
        if gap > ROW_GAP and len(steps) + 1 >= MIN_ROWS and upright and median(steps) > TOUCHING * median(heights):
            return True
        return bool(gap > ROW_GAP / 2 and self._in_rows(middles, column.letter_height).mean() >= MIN_ALIGNED)

    def _in_rows(self, middles: Floats, height: float) -> NDArray[np.bool_]:
        """Whether a level line of about their size stands beside each."""
        rows = _middles(self.places[self.rows[self.sizes[self.rows, 1] < 3 * height]])
        return np.searchsorted(rows, middles + ALIGNED * height) > np.searchsorted(rows, middles - ALIGNED * height)


def _padded(cells: Rectangles, height: float) -> Rectangles:
    padding = np.full((len(cells), 2), height * PADDING[1])
    padding[:, 0] = np.maximum(height * PADDING[0], (MIN_WIDTH * height - (cells[:, 2] - cells[:, 0])) / 2)
    return np.hstack([cells[:, :2] - padding, cells[:, 2:] + padding])


def _middles(places: Rectangles) -> Floats:
    return (places[:, 1] + places[:, 3]) / 2


def _steps(middles: Floats, height: float) -> Floats:
    """Return the distance from each row to the next."""
    ranked = np.sort(middles)
    steps = ranked[1:] - ranked[:-1]
    return steps[steps > height / 2]


def _is_even(cells: Rectangles, steps: Floats) -> bool:
    """Whether most rows are alike in height and in step, as the fields of a form and handwriting are not."""
    heights = cells[:, 3] - cells[:, 1]
    return all((np.abs(sizes / median(sizes) - 1) < UNEVEN).mean() >= EVEN_SHARE for sizes in (heights, steps))
