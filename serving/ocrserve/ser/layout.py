"""Where segments stand on their page, and to one another. Lengths are in line heights, so resolution has no say."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrserve.ser.segments import Floats, Indices, Segments
from ocrserve.ser.text import plain, traits

LEFT, RIGHT, ABOVE, BELOW = range(4)
NONE = -1
"""As the index of a neighbour."""
# Cells in a block of a table of all pairs. A whole table would take gigabytes for a page of thousands of lines.
BLOCK_CELLS = 1 << 19


class Layout:
    def __init__(self, segments: Segments) -> None:
        self.texts = [plain(text) for text in segments.texts]
        self.traits = traits(self.texts)
        boxes = segments.boxes
        unit = max(float(np.median(boxes[:, 3] - boxes[:, 1])), 1)
        self.boxes = (boxes - np.tile(boxes[:, :2].min(axis=0), 2)) / unit
        self.left, self.top, self.right, self.bottom = np.ascontiguousarray(self.boxes.T)
        self.width, self.height = np.maximum(self.right - self.left, 0.1), np.maximum(self.bottom - self.top, 0.1)
        self.x, self.y = (self.left + self.right) / 2, (self.top + self.bottom) / 2
        # The size of the letters, whatever the number of lines.
        self.size = np.sqrt(self.width * self.height / np.maximum(self.traits[:, -1], 1))
        self.neighbours = np.concatenate([self._neighbours(block) for block in self.blocks()])

    def __len__(self) -> int:
        return len(self.texts)

    def blocks(self) -> Iterator[Indices]:
        """Yield columns of indices, which broadcast against all segments."""
        step = max(BLOCK_CELLS // len(self), 1)
        return (np.arange(start, min(start + step, len(self)))[:, None] for start in range(0, len(self), step))

    def gaps(self, a: Any, b: Any = slice(None)) -> tuple[Floats, Floats]:
        """Across and down. An overlap is negative."""
        return (
            np.maximum(self.left[a], self.left[b]) - np.minimum(self.right[a], self.right[b]),
            np.maximum(self.top[a], self.top[b]) - np.minimum(self.bottom[a], self.bottom[b]),
        )

    def places(self) -> Floats:
        across, down = max(self.right.max(), 1), max(self.bottom.max(), 1)
        repeats = Counter(self.texts)
        return np.column_stack(
            [
                *(self.left / across, self.right / across, np.abs(self.x / across - 0.5), self.y / down, self.top),
                *(self.width, self.height, self.width / self.height, self.size / np.median(self.size)),
                self.width / np.maximum(self.traits[:, -1], 1),
                [repeats[text] for text in self.texts],
            ]
        ).astype(np.float32)

    def between(self, a: Indices, b: Indices) -> Floats:
        across, down = self.gaps(a, b)
        x, y = self.x[b] - self.x[a], self.y[b] - self.y[a]
        return np.column_stack(
            [
                *(across, down, x, y, np.hypot(np.maximum(across, 0), np.maximum(down, 0)), np.arctan2(y, x)),
                *(self.boxes[b] - self.boxes[a]).T,
                self.left[b] - self.right[a],
                across / np.minimum(self.width[a], self.width[b]),
                down / np.minimum(self.height[a], self.height[b]),
                *(self.size[b] / self.size[a], self.height[b] / self.height[a], self.width[b] / self.width[a]),
                *(self.neighbours[a] == b[:, None]).T,
                *(self.neighbours[b] == a[:, None]).T,
            ]
        ).astype(np.float32)

    def around(self, values: Floats) -> Floats:
        """Return the values of the four neighbours, and those of the next ones to the left and right."""
        further = [of_neighbour(self.neighbours[:, side], self.neighbours[:, side]) for side in (LEFT, RIGHT)]
        return np.hstack([of_neighbour(values, chosen) for chosen in (*self.neighbours.T, *further)])

    def spacing(self) -> Floats:
        """Return the gap to each neighbour, and how the two line up."""
        columns = []
        for side, other in enumerate(self.neighbours.T):
            gap = self.gaps(slice(None), other)[side in (ABOVE, BELOW)]
            shifts = (self.left, self.x) if side in (ABOVE, BELOW) else (self.y,)
            values = [gap, self.size[other] / self.size, *(shift[other] - shift for shift in shifts)]
            columns += [np.where(other == NONE, 999, value) for value in values]
        return np.column_stack(columns).astype(np.float32)

    def in_line(self, values: Floats) -> Floats:
        """Return the number and the mean values of the others in each one's row, at its margin and on its axis."""
        parts = []
        for block in self.blocks():
            groups = [
                np.abs(place[block] - place) < reach for place, reach in ((self.y, 0.6), (self.left, 0.7), (self.x, 1))
            ]
            columns = []
            for group in groups:
                np.put_along_axis(group, block, False, axis=1)
                count = group.sum(axis=1, keepdims=True)
                # A matrix product would start BLAS threads, which fight with the engine's.
                columns += [count, np.einsum("ij,jk->ik", group.astype(np.float32), values) / np.maximum(count, 1)]
            parts.append(np.hstack(columns))
        return np.vstack(parts).astype(np.float32)

    def _neighbours(self, block: Indices) -> Indices:
        across, down = self.gaps(block)
        x, y = self.x - self.x[block], self.y - self.y[block]
        in_row = down < -0.4 * np.minimum(self.height, self.height[block])
        sideways = np.where(in_row, across + np.abs(y), np.inf)
        upright = np.where(~in_row & (across < 0), down + 0.02 * np.abs(self.left - self.left[block]), np.inf)
        ways = (x < 0, sideways), (x > 0, sideways), (y < 0, upright), (y > 0, upright)
        costs = (np.where(ahead, cost, np.inf) for ahead, cost in ways)
        return np.column_stack([np.where(cost.min(axis=1) < np.inf, cost.argmin(axis=1), NONE) for cost in costs])


def of_neighbour(values: NDArray[Any], chosen: Indices) -> NDArray[Any]:
    """Where there is no neighbour, every value is -1."""
    return np.append(values, np.full_like(values[:1], NONE), axis=0).take(chosen, axis=0)
