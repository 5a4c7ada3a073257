"""Fields with a box for each character. The characters are lifted out, and read side by side as a word."""

import bisect
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from ocrserve.document.tree import Line, Page, Quad, Word, Words
from ocrserve.ocr.figures.blobs import spanning
from ocrserve.ocr.geometry import bounds, crop, parts, sides, turned, whole
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.recognise.recogniser import Recogniser
from ocrserve.ocr.shades import grey_of

# In line heights for each character: ordinary print takes less room.
SPREAD_OUT = 0.5
# Pixels: a smaller hole is in a letter.
MIN_CELL = 12
# Width over height. A wider cell is a table's.
NARROWEST, WIDEST = 0.45, 1.35
# Grey levels below its surroundings from which a pixel is ink. The boxes are often printed faintly.
FAINT = 18
WELL_READ = 0.8


class Cell(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    outline: Quad
    """Of its inside, from the top left."""


class Comb(NamedTuple):
    cells: list[Cell]
    stacked: bool
    """Whether it has such cells above or below. Then it may be a table of single digits, which must not be joined."""

    @property
    def box(self) -> Quad:
        return _box(self.cells)


def find_combs(grey: Pixels, lines: Sequence[Line]) -> list[Comb]:
    """The whole page is searched only if some line stands in such boxes."""
    if not any(_stands_in_cells(grey, line) for line in lines):
        return []
    cells = sorted(_cells(grey, MIN_CELL), key=lambda cell: cell.y)
    levels = [cell.y for cell in cells]
    centres = np.array([cell[:4] for cell in cells])

    def neighbour(cell: Cell, right: int, down: int) -> int | None:
        y, size = cell.y + down * 1.15 * cell.height, (cell.width, cell.height) * 2
        start, end = (bisect.bisect(levels, y + side * 0.25 * cell.height) for side in (-1, 1))
        wanted = (cell.x + right * 1.25 * cell.width, y, cell.width, cell.height)
        found = np.flatnonzero((np.abs(centres[start:end] - wanted) / size < (0.28, 0.25, 0.15, 0.15)).all(axis=1))
        return start + int(found[0]) if len(found) else None

    following = [neighbour(cell, 1, 0) for cell in cells]
    combs = []
    for first in sorted(set(range(len(cells))) - set(following)):
        row, place = [cells[first]], first
        while (after := following[place]) is not None:
            row.append(cells[place := after])
        if len(row) > 1:
            combs.append(Comb(row, any(neighbour(row[0], 0, down) is not None for down in (-1, 1))))
    return combs


def read_comb(recogniser: Recogniser, image: Pixels, comb: Comb) -> Line | None:
    """Return nothing unless each box with ink in it gives one character."""
    insides = [_writing(image, cell) for cell in comb.cells]
    filled = [inside for inside in insides if inside is not None]
    if len(filled) < 2:
        return None
    for gap in (3, 7):
        row = np.hstack([np.pad(inside, ((0, 0), (gap, gap)), constant_values=255) for inside in filled])
        pixels = np.pad(row, ((0, 0), (8, 8)), constant_values=255)
        line = recogniser.read(pixels, whole(pixels))
        signs = [(sign, word.score) for word in line.words for sign in word.text]
        # A row of ticks is no word.
        if (
            len(signs) == len(filled)
            and line.score >= WELL_READ
            and any(s.isalnum() and s not in "XxVv" for s, _ in signs)
        ):
            break
    else:
        return None
    words, rest = [], iter(signs)
    for is_filled, group in groupby(zip(comb.cells, insides, strict=True), lambda pair: pair[1] is not None):
        cells = [cell for cell, _ in group] if is_filled else []
        for part in [[cell] for cell in cells] if comb.stacked else filter(None, [cells]):
            texts, scores = zip(*(next(rest) for _ in part), strict=True)
            words.append(Word("".join(texts), _box(part), min(scores)))
    box = spanning(words[0].box, words[-1].box)
    return Line(" ".join(word.text for word in words), line.score, box, Words(words))


def in_place_of_rest(page: Page, read: Sequence[tuple[Comb, Line]], image: Pixels) -> tuple[list[Line], Page]:
    """Return the fields' lines, and the page without what was read or warned of inside those fields."""
    if not read:
        return [], page
    fields = np.zeros(image.shape[:2], np.int32)
    for number, (comb, _) in enumerate(read, 1):
        cv2.fillConvexPoly(fields, comb.box.round().astype(np.int32), [number])

    def field_at(box: Quad, share: float = 0.5) -> int:
        x, y = np.clip(parts(box, [(share, share)])[0].mean(axis=0), 0, whole(image)[2] - 1).astype(int)
        return int(fields[y, x])

    # Where a pen crossed a wall, a word reaches past the boxes that were found. It stays, or digits would be lost.
    taken = set(range(1, len(read) + 1))
    for word in (word for line in page.lines for word in line.words if len(word.text) > 1):
        inset = 0.6 / len(word.text)
        if len(touched := {field_at(word.box, share) for share in (inset, 0.5, 1 - inset)}) > 1:
            taken -= touched
    lines = []
    for line in page.lines:
        # The detector may have put a field's label in the same box.
        words = [word for word in line.words if field_at(word.box) not in taken]
        if len(words) == len(line.words):
            lines.append(line)
        elif words:
            text, box = " ".join(word.text for word in words), spanning(words[0].box, words[-1].box)
            lines.append(replace(line, text=text, box=box, words=Words(words)))
    warnings = [warning for warning in page.warnings if warning.box is None or field_at(warning.box) not in taken]
    return [read[number - 1][1] for number in sorted(taken)], replace(page, lines=lines, warnings=warnings)


def _stands_in_cells(grey: Pixels, line: Line) -> bool:
    length, height = sides(line.box)
    wide = 0 if line.text.isascii() else sum(unicodedata.east_asian_width(sign) == "W" for sign in line.text)
    room = len(line.text) - line.text.count(" ") + wide
    if room > 2 and length < SPREAD_OUT * height * room:
        return False
    left, top, right, bottom = bounds(line.box)
    reach = round(max(height, min(length, 2 * height)))
    columns, level = (
        slice(max(0, left - 4 * reach, right - 5 * reach), right + 4 * reach),
        (line.box[1, 1] + line.box[2, 1]) / 2,
    )
    band = grey[max(0, round(level - 0.4 * height)) : max(0, round(level + 0.4 * height)), columns]
    if not band.size:
        return False
    # The walls between boxes cross the whole line, and few letters do.
    lightest = band.max(axis=0)
    walls = lightest < int(lightest.sum()) / len(lightest) - 1.5 * FAINT
    if np.count_nonzero(walls[1:] > walls[:-1]) < 3:
        return False
    return len(list(_cells(grey[max(0, top - reach) : bottom + reach, columns], max(MIN_CELL, height / 2)))) >= 2


def _cells(grey: Pixels, least: float) -> Iterator[Cell]:
    ink = cv2.adaptiveThreshold(grey, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 21, FAINT)
    for outline in cv2.findContours(ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        # The outline of a hole runs the other way round.
        if len(outline) < 4 or (area := cv2.contourArea(outline, oriented=True)) < NARROWEST * least**2:
            continue
        hull = cv2.convexHull(outline)
        corners = cv2.boxPoints(cv2.minAreaRect(hull))
        corners = turned(np.asarray(corners, np.float32), int((corners[:, 0] + corners[:, 1]).argmin()))
        width, height = sides(corners)
        square = cv2.contourArea(hull) > 0.92 * width * height and area > 0.7 * width * height
        if square and height >= least and NARROWEST < width / height < WIDEST:
            x, y = corners.mean(axis=0).tolist()
            yield Cell(x, y, width, height, corners + 0.5)


def _writing(image: Pixels, cell: Cell) -> Pixels | None:
    """Return the columns with ink, 48 pixels high, on white."""
    inset = (1.5 + cell.height / 25) * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)], np.float32)
    grey = grey_of(crop(image, cell.outline + inset, round(48 * cell.width / cell.height), 48))
    grey = np.asarray(cv2.convertScaleAbs(grey, alpha=255 / max(1.0, float(np.percentile(grey, 60)))), np.uint8)
    ink = cv2.blur(grey, (3, 3)) < min(190, (255 + int(grey.min())) // 2 + 20)
    if ink.sum() < 12:
        return None
    columns = np.flatnonzero(ink.any(axis=0))
    return grey[:, max(0, columns[0] - 1) : columns[-1] + 2]


def _box(cells: Sequence[Cell]) -> Quad:
    return spanning(cells[0].outline, cells[-1].outline)
