"""Dashes, tick boxes and lone digits, which the networks pass over. Their shapes and places tell them."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import Line, Quad, Word, Words, boxes_of, spaced_words
from ocrserve.ocr.geometry import parts, sides, thickness
from ocrserve.ocr.ink.blobs import LETTER, Ink, rectangle, within
from ocrserve.ocr.ink.strays import is_wide
from ocrserve.ocr.order.skew import direction_of
from ocrserve.ocr.ranks import median, percentile

EMPTY, TICKED = "\N{BALLOT BOX}", "\N{BALLOT BOX WITH CHECK}"
# What the recogniser makes of a tick box, and of the tick alone.
BOX_SIGN, LIKE_A_BOX = re.compile("[□☐☑☒■⊠√✓✔]|^[VvXx\\xd7]$"), re.compile(r"^[DOQMN\[\]]$")
# In the page's line thicknesses.
DASH_WIDTH, MAX_DASH_HEIGHT, BOX_SIDE = (0.14, 1.3), 0.2, (0.4, 2.5)
# A mark that is this near to a line is its sign, its bullet or its box. One that is further has a cell of its own.
JOINS = 0.9
COLUMN_REACH = 12
# The share of its rectangle that a box encloses. An O has 0.8, and a D up to 0.9.
SQUARE = 0.93
# Where a tick box may stand in what was read as one word.
SEAM = re.compile(r"^|$|(?<=\W)|(?<=[a-z])(?=[A-Z])")
# The width from which each dash is taken, in heights of a digit.
DASHES = {"\N{EM DASH}": 1.15, "\N{EN DASH}": 0.58, "-": 0.0}


@dataclass(frozen=True)
class Layout:
    ink: Ink
    lines: Sequence[Line]

    @cached_property
    def places(self) -> NDArray[np.int32]:
        return self.ink.map_of_lines(self.lines)

    @cached_property
    def holders(self) -> NDArray[np.int32]:
        return self.ink.at(self.places, self.ink.centres)

    @cached_property
    def along(self) -> NDArray[np.float64]:
        angle = direction_of(boxes_of(self.lines)) if self.lines else 0
        return np.array([math.cos(angle), math.sin(angle)])

    def beside(self, box: Quad, within: float) -> list[tuple[float, int]]:
        """Return the gap to the next line on each side, and its place, if it is level with the box. Nearest first."""
        across, centre = self.along[::-1] * [-1, 1], box.mean(axis=0)
        return [
            (gap - sides(box)[0] / 2, place)
            for gap, place in self._next(centre, self.along, max(self.places.shape) * self.ink.cell)
            if abs((self.lines[place].box.mean(axis=0) - centre) @ across) < within * thickness(self.lines[place].box)
        ]

    def figures_in_column(self, box: Quad) -> list[int]:
        near = self._next(box.mean(axis=0), self.along[::-1] * [-1, 1], COLUMN_REACH * self.ink.line_size)
        return [place for _, place in near if self.is_figure(place)]

    def is_figure(self, place: int) -> bool:
        text = self.lines[place].text
        return sum(map(str.isdigit, text)) > sum(map(str.isalpha, text))

    def digit_height(self, place: int) -> float:
        heights = self.ink.sizes[np.unique(self.ink.under(self.lines[place].box)), 1]
        size = sides(self.lines[place].box)[1]
        # The box of a lone digit can be lower than the digit.
        letters = heights[(heights > 0.3 * size) & (heights < 1.3 * size)]
        return percentile(letters, 70) if len(letters) else 0.6 * size

    def _next(self, start: NDArray[np.float32], way: NDArray[np.float64], reach: float) -> list[tuple[float, int]]:
        distances, found = np.arange(0, reach, self.ink.line_size / 6), []
        for sign in (1, -1):
            places = self.ink.at(self.places, start + sign * distances[:, None] * way)
            found += [(float(distances[first]), int(places[first])) for first in np.flatnonzero(places >= 0)[:1]]
        return sorted(found)


def with_marks(ink: Ink, lines: Sequence[Line], typed: Sequence[Line]) -> list[Line]:
    """A mark has the score of the line beside it. Typed lines stay as they are, but may be a tick box's label."""
    lines = [line for line in lines if not _is_misread_dash(ink, line)]
    layout, marked, labels = Layout(ink, lines), list(lines), [*lines, *typed]
    for text, box, (gap, place) in (*_tick_boxes(Layout(ink, labels) if typed else layout), *_dashes(layout)):
        mark = Word(text, box, labels[place].score)
        if gap < JOINS * ink.line_size and place < len(lines):
            marked[place] = _with_word(marked[place], mark)
        else:
            room = np.maximum(thickness(labels[place].box) - np.ptp(box, axis=0), 0) / 2
            marked.append(Line(text, mark.score, rectangle(*(box[0] - room), *(box[2] + room)), Words([mark])))
    return marked


def lone_digits(ink: Ink, lines: Sequence[Line]) -> list[Quad]:
    """Return a box to read around each blob that has a digit's size, and a cell of its own in a column of figures."""
    layout, size, boxes = Layout(ink, lines), ink.line_size, []
    widths, heights = ink.sizes.T
    upright = within(heights / size, LETTER) & (widths < 0.9 * heights) & (widths > 0.2 * heights)
    for blob in np.flatnonzero(upright & (layout.holders < 0)).tolist():
        box, height = ink.box(blob), int(heights[blob])
        near = np.unique(ink.under(box, 0.7 * height))
        if np.count_nonzero(within(heights[near] / height, (0.5, 2))) > 1 or not (row := layout.beside(box, 0.25)):
            continue
        column = layout.figures_in_column(box)
        alike = [*column, *(place for _, place in row if layout.is_figure(place))]
        if column and any(abs(height / layout.digit_height(place) - 1) < 0.2 for place in alike):
            boxes.append(rectangle(*(box[0] - 0.35 * height), *(box[2] + 0.35 * height)))
    return boxes


def _is_misread_dash(ink: Ink, line: Line) -> bool:
    """Enlarged or on its side, it is a sure 1."""
    if len(line.text) > 1 or not line.text.isalnum():
        return False
    blobs = np.unique(ink.under(line.box))[1:]
    widths, heights = ink.sizes[blobs[ink.sizes[blobs, 0] < 2 * ink.line_size]].T
    return len(widths) == 1 and widths[0] >= 1.5 * heights[0] and heights[0] <= MAX_DASH_HEIGHT * ink.line_size


def _dashes(layout: Layout) -> Iterator[tuple[str, Quad, tuple[float, int]]]:
    ink, size = layout.ink, layout.ink.line_size
    widths, heights = ink.sizes.T
    flat = (widths >= 1.5 * heights) & (heights <= MAX_DASH_HEIGHT * size) & (ink.areas > 0.55 * widths * heights)
    flat &= (widths >= max(DASH_WIDTH[0] * size, 4)) & (widths <= DASH_WIDTH[1] * size)
    low = (layout.holders < 0) & within(heights, (1, size))
    for blob in np.flatnonzero(flat & low).tolist():
        # The pieces of a broken rule have one another for company.
        near = ink.under(box := ink.box(blob), 1.2 * size, 0.3 * size)
        if (near[low[near]] != blob).any() or _is_on_a_faint_rule(ink, box) or not (row := layout.beside(box, 0.25)):
            continue
        figures = [place for _, place in row if layout.is_figure(place)]
        if row[0][0] < JOINS * size and row[0][1] in figures:
            yield "-", box, row[0]
        elif row[0][0] >= JOINS * size and (figures := figures or layout.figures_in_column(box)):
            width = widths[blob] / layout.digit_height(figures[0])
            yield next(dash for dash, least in DASHES.items() if width >= least), box, row[0]


def _is_on_a_faint_rule(ink: Ink, box: Quad) -> bool:
    rows, columns = ink.window(box, ink.step)
    shades = ink.contrast[rows].max(axis=0).astype(int)
    reach = max(round(ink.line_size / ink.step / 3), 2)
    beside = np.append(shades[max(columns.start - reach, 0) : columns.start], shades[columns.stop :][:reach])
    return bool(beside.size and median(beside) > 0.45 * shades[columns].max())


def _tick_boxes(layout: Layout) -> Iterator[tuple[str, Quad, tuple[float, int]]]:
    ink, size = layout.ink, layout.ink.line_size
    short, long = np.minimum(*ink.sizes.T), np.maximum(*ink.sizes.T)
    square = (short >= max(BOX_SIDE[0] * size, 8)) & (long <= BOX_SIDE[1] * size) & (long < 1.5 * short)
    blobs = np.flatnonzero(square)
    word_of = ink.at(ink.map_of_words(layout.lines)[0], ink.centres[blobs]) - len(layout.lines)
    texts = [text for line in layout.lines for text in line.words.texts]
    boxes = [box for line in layout.lines for box in line.words.boxes]
    for blob, word in zip(blobs.tolist(), word_of.tolist(), strict=True):
        if short[blob] < (least := _least_side(texts[word], boxes[word]) if word >= 0 else 0):
            continue
        box, holder = ink.box(blob), int(layout.holders[blob])
        if not (text := _box_sign(ink.under(box), blob)):
            continue
        if least and (holder < 0 or short[blob] < 1.15 * layout.digit_height(holder)):
            continue
        # Boxes in a tight row are for one character each.
        near = np.unique(ink.under(box, 0.5 * long[blob]))
        alike = near[abs(ink.sizes[near] - ink.sizes[blob]).max(axis=1) <= 0.1 * long[blob]]
        if any(other != blob and _box_sign(ink.under(ink.box(other)), other) for other in alike):
            continue
        if holder < 0:
            yield from ((text, box, nearest) for nearest in layout.beside(box, 0.6)[:1])
        elif text == TICKED or not any(map(is_wide, layout.lines[holder].text)):
            yield text, box, (0, holder)


def _least_side(word: str, box: Quad) -> float:
    """In a word that has no sign for it, a box differs from a square letter only by its size."""
    if BOX_SIGN.search(word):
        return 0
    if not any(map(str.isalpha, word)) and any(map(str.isdigit, word)):
        return np.inf
    return max(0.6 * sides(box)[1], 12) if len(word) > 2 or LIKE_A_BOX.search(word) else np.inf


def _box_sign(labels: NDArray[np.int32], blob: int) -> str | None:
    """Look for a square with thin walls. A tick may reach past them."""
    labels = np.asarray(cv2.copyMakeBorder(labels, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(0,)), np.int32)
    outlines, _ = cv2.findContours((labels == blob).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    filled = cv2.drawContours(np.zeros(labels.shape, np.uint8), outlines, -1, (1,), cv2.FILLED)
    body = cv2.morphologyEx(
        filled, cv2.MORPH_OPEN, np.ones((min(labels.shape) // 4 | 1,) * 2, np.uint8), borderValue=(0,)
    )
    if (area := np.count_nonzero(body)) < 0.4 * body.size:
        return None
    (outline, *_), _ = cv2.findContours(body, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    short, long = sorted(cv2.minAreaRect(outline)[1])
    if short < max(7, 0.8 * long) or area < SQUARE * (short + 1) * (long + 1):
        return None
    depth = cv2.distanceTransform(body, cv2.DIST_C, 3) / short
    inside = labels[depth > 0.3] > 0
    if not inside.size or (labels[within(depth, (0.2, 0.36))] == blob).mean() > 0.55 or inside.mean() > 0.9:
        return None
    return TICKED if inside.mean() > 0.08 else EMPTY


def _with_word(line: Line, mark: Word) -> Line:
    """The mark takes the place of whatever it was read as."""
    start, way = line.box[0], line.box[1] - line.box[0]

    def span(box: Quad) -> tuple[float, float]:
        shares = (box - start) @ way / (way @ way)
        return float(shares.min()), float(shares.max())

    left, right = span(mark.box)
    before: list[tuple[str, Word]] = []
    after: list[tuple[str, Word]] = []
    for space, word in spaced_words(line):
        first, last = span(word.box)
        is_before = first + last < left + right
        if mark.text in (EMPTY, TICKED) and first < (left + right) / 2 < last:
            cuts = next(kind for kind in (BOX_SIGN, LIKE_A_BOX, SEAM) if kind.search(word.text)).finditer(word.text)
            cut = min(cuts, key=lambda cut: abs(first + (last - first) * cut.start() / len(word.text) - left))
            head, tail = parts(line.box, [(min(first, left), left), (right, max(right, last))])
            before += [(space, Word(word.text[: cut.start()], head, word.score))] * (cut.start() > 0)
            after += [(space, Word(word.text[cut.end() :], tail, word.score))] * (cut.end() < len(word.text))
        else:
            (before if is_before else after).append((space, word))
    head_text, tail_text = ("".join(space + word.text for space, word in side).strip() for side in (before, after))
    words = Words([*(word for _, word in before), mark, *(word for _, word in after)])
    box = parts(line.box, [(min(left, 0), max(right, 1))])[0]
    return replace(line, text=f"{head_text} {mark.text} {tail_text}".strip(), box=box, words=words)
