"""A page's rules. Any long straight edge is one, so a line and the border of a shade are alike."""

import re
from itertools import groupby
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrserve.structure.sheet import Area, Sheet, around
from ocrserve.structure.tables.picture import Picture

# Grey levels across an edge. The lightest shading in use has 10.
EDGE = 7
# In pixels of the picture: the shortest rule across and down, and the gaps that one may have.
MIN_ACROSS, MIN_DOWN, MAX_GAP = 27, 15, 7
# In word heights: how near two rules must come to touch.
TOUCH = 0.4
TYPED = re.compile("[-=_\u2013\u2014─═]{5,}")

Edges = NDArray[np.float64]


class Rule(NamedTuple):
    at: float
    start: float
    end: float


class Rules(NamedTuple):
    across: list[Rule]
    down: list[Rule]

    def within(self, area: Area, slack: float) -> "Rules":
        return Rules(
            _within(self.across, area.top - slack, area.bottom + slack, area.left, area.right),
            _within(self.down, area.left - slack, area.right + slack, area.top, area.bottom),
        )

    def share_across(self, top: float, bottom: float, left: float, right: float) -> float:
        """Return how much of a width the rules between two levels cover."""
        covered, reached = 0.0, left
        for start, end in sorted(rule[1:] for rule in self.across if top < rule.at < bottom):
            covered += max(min(end, right) - max(start, reached), 0)
            reached = max(reached, end)
        return covered / max(right - left, 1)

    def down_between(self, left: float, right: float, level: float) -> list[float]:
        return [rule.at for rule in self.down if left <= rule.at <= right and rule.start < level < rule.end]


def rules_of(sheet: Sheet, picture: Picture) -> Rules:
    level, scale, (x, y) = picture
    across = _edges(cv2.blur(level, (7, 1)), MIN_ACROSS) / scale + (y, x, x)
    down = _edges(cv2.blur(cv2.transpose(level), (3, 1)), MIN_DOWN) / scale + (x, y, y)
    lines = np.array([around(line) for _, line in groupby(sheet.tokens, lambda token: token.line)])
    across, down = (
        _without_letters(across, lines[:, [1, 3, 0, 2]], sheet.size),
        _without_letters(down, lines[:, [0, 2, 1, 3]], sheet.size),
    )
    typed = [(t.middle, t.left, t.right) for t in sheet.tokens if TYPED.fullmatch(t.text)]
    across = np.vstack([across, np.reshape(typed, (-1, 3))])
    # A short stroke is a rule only between two others.
    touch = TOUCH * sheet.size
    over = (across[:, 1] - touch < down[:, :1]) & (across[:, 2] + touch > down[:, :1])
    held = [(over & (abs(across[:, 0] - down[:, end, None]) < touch)).any(axis=1) for end in (1, 2)]
    down = down[(held[0] & held[1]) | (down[:, 2] - down[:, 1] > 2.5 * sheet.size)]
    return Rules(*([Rule(*rule) for rule in sorted(found.tolist())] for found in (across, down)))


def _edges(image: NDArray[Any], length: int) -> Edges:
    """Return the level, start and end of each that runs across."""
    found = np.zeros(image[2:].shape, np.uint8)
    for one, other in ((image[2:], image[:-2]), (image[:-2], image[2:])):
        steps = cv2.threshold(cv2.subtract(one, other), EDGE, 255, cv2.THRESH_BINARY)[1]
        found |= np.asarray(cv2.morphologyEx(steps, cv2.MORPH_OPEN, np.ones((1, length), np.uint8)), np.uint8)
    joined = cv2.morphologyEx(found, cv2.MORPH_CLOSE, np.ones((3, MAX_GAP), np.uint8))
    contours = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    x, y, width, height = np.array([cv2.boundingRect(contour) for contour in contours], float).reshape(-1, 4).T
    return np.column_stack([y + 0.5 + height / 2, x, x + width])


def _without_letters(rules: Edges, lines: Edges, size: float) -> Edges:
    """Letters have straight edges too, which run together on a blurred scan. So has their underlining."""
    at, start, end = rules.T[:, :, None]
    low, high, first, last = lines.T
    slack = 0.2 * size
    shared = np.maximum(np.minimum(end, last + slack) - np.maximum(start, first - slack), 0)
    depth = np.minimum(at - low, high - at)
    lengths = (end - start)[:, 0]
    within = (shared * (depth > 0)).max(axis=1) > 0.99 * lengths
    deep = (shared * (depth > slack / 2)).sum(axis=1) > 0.8 * lengths
    return np.asarray(rules[~within & ~deep])


def _within(rules: list[Rule], low: float, high: float, start: float, end: float) -> list[Rule]:
    return [rule for rule in rules if low <= rule.at <= high and rule.end > start and rule.start < end]
