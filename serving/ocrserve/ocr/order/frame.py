"""Lines as plain rectangles, on a page that is turned until its text is level."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import Line, Quad
from ocrserve.ocr.geometry import sides
from ocrserve.ocr.order.fan import Fan, fan_of
from ocrserve.ocr.order.skew import Floats, direction_of


@dataclass(eq=False, slots=True)
class Placed:
    line: Line
    left: float
    right: float
    middle: float
    """Downwards."""
    thickness: float
    """The shorter side, so that a turned label does not gather every row beside it."""
    level: bool


@dataclass(frozen=True)
class Frame:
    axes: NDArray[np.float32]
    """Two rows: the directions along the text and down the page. For vertical Chinese, down and to the left."""
    fan: Fan | None = None

    @classmethod
    def of(cls, lines: Sequence[Line]) -> Self:
        angle = direction_of([line.box for line in lines], exact=_are_typed(lines))
        return cls(np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]], np.float32))

    def fanned(self, lines: Sequence[Line]) -> Self:
        """Return it with rows that converge, if those of the lines do."""
        if _are_typed(lines):
            return self
        return replace(self, fan=fan_of(np.array([line.box for line in lines], np.float64) @ self.axes.T))

    def place(self, line: Line) -> Placed:
        along, down = (self.axes @ line.box.T).tolist()
        thickness = min(lengths := sides(line.box))
        level = abs(along[1] - along[0]) >= abs(down[1] - down[0]) or lengths[0] < 3 * thickness
        middle = self.fan.level(sum(along) / 4, sum(down) / 4) if self.fan else sum(down) / 4
        return Placed(line, min(along), max(along), middle, thickness, level)

    def box(self, left: float, top: float, right: float, bottom: float) -> Quad:
        if self.fan:
            top, bottom = self.fan.slanted(left, top), self.fan.slanted(left, bottom)
        return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32) @ self.axes

    def boxes(self, places: Floats) -> list[Quad]:
        """Take [N, 4]: left, top, right and bottom."""
        return [self.box(*place) for place in places.tolist()]


def _are_typed(lines: Sequence[Line]) -> bool:
    """Their boxes have the text's own angle, even where two columns would line up better at another."""
    return 2 * sum(line.origin == "pdf" for line in lines) > len(lines)


def rows_of(items: Iterable[Placed]) -> list[list[Placed]]:
    """From the top, and each from the left."""
    rows: list[list[Placed]] = []
    for item in sorted(items, key=lambda item: item.middle):
        if rows and item.middle - rows[-1][0].middle < min(item.thickness, rows[-1][0].thickness) / 2:
            rows[-1].append(item)
        else:
            rows.append([item])
    return [sorted(row, key=lambda item: item.left) for row in rows]
