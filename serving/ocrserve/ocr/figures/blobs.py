"""The blobs of ink in and beside a line's box."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ocrserve.document.tree import Quad, Word
from ocrserve.ocr.geometry import crop, parts, sides
from ocrserve.ocr.network import Pixels

# Pixels of the straightened line: the box's height, and the margin above and below it.
HEIGHT, MARGIN = 40, 4
SPECK = 4
# Outwards, at each corner of a box.
ALONG, DOWN = np.array([[-1, 1, 1, -1], [-1, -1, 1, 1]], np.float32)[..., None]


class Blob(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2


def around(blobs: Sequence[Blob]) -> Blob:
    lefts, tops, rights, bottoms = zip(*blobs, strict=True)
    return Blob(min(lefts), min(tops), max(rights), max(bottoms))


def spanning(first: Quad, last: Quad) -> Quad:
    return np.array([first[0], last[1], last[2], first[3]])


def joined(words: Sequence[Word]) -> Word:
    text, score = "".join(word.text for word in words), min(word.score for word in words)
    return Word(text, spanning(words[0].box, words[-1].box), score)


class Ink:
    """A line, straightened, as dark ink on light paper. It takes in `beyond` line heights past each end."""

    def __init__(self, grey: Pixels, box: Quad, beyond: float = 0, *, thinned: bool = False) -> None:
        length, across = sides(box)
        self.start = round(beyond * HEIGHT)
        self.end = self.start + max(1, round(HEIGHT * length / max(across, 1)))
        self._box, self._along = box, (box[1] - box[0]) / (self.end - self.start)
        along, down = self._along * self.start, (box[3] - box[0]) * MARGIN / HEIGHT
        wider = box + (ALONG * along + DOWN * down)
        self.grey: Pixels = crop(grey, wider, self.end + self.start, HEIGHT + 2 * MARGIN)
        limit, inside = cv2.threshold(self.grey[MARGIN:-MARGIN, self.start : self.end], 0, 1, cv2.THRESH_OTSU)
        if 2 * cv2.countNonZero(inside) < inside.size:
            self.grey, limit = np.invert(self.grey), 254 - limit
        if thinned:
            # This parts blobs that a blur has joined.
            limit -= (limit - float(self.grey[MARGIN:-MARGIN, self.start : self.end].min())) / 4
        self.blobs = _blobs(np.asarray(self.grey <= limit).view(np.uint8))
        """From left to right. Those above one another are one."""

    def columns(self, box: Quad) -> tuple[float, float]:
        """Return where a word's box starts and ends."""
        left, right = ((box[:2] - self._box[0]) @ self._along / max(self._along @ self._along, 1e-9)).tolist()
        return self.start + left, self.start + right

    def under(self, box: Quad) -> list[Blob]:
        left, right = self.columns(box)
        return [blob for blob in self.blobs if left <= blob.centre <= right]

    def box(self, left: float, right: float) -> Quad:
        length = self.end - self.start
        return np.asarray(parts(self._box, [((left - self.start) / length, (right - self.start) / length)])[0])


def _blobs(ink: Pixels) -> list[Blob]:
    outlines, _ = cv2.findContours(ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    blobs: list[Blob] = []
    for left, top, width, height in sorted(map(tuple, map(cv2.boundingRect, outlines))):
        # What reaches the upper or lower edge is a rule, or of the next line.
        if top == 0 or top + height == len(ink) or width * height < SPECK or (width > 2 * HEIGHT and height < 2):
            continue
        blob = Blob(left, top, left + width, top + height)
        if blobs and (last := blobs[-1]).right > left and _is_above_or_below(blob, last):
            blobs[-1] = Blob(last.left, min(top, last.top), max(blob.right, last.right), max(blob.bottom, last.bottom))
        else:
            blobs.append(blob)
    return blobs


def _is_above_or_below(blob: Blob, before: Blob) -> bool:
    return 2 * (before.right - blob.left) > min(blob.width, before.width) and not _is_tucked(blob, before)


def _is_tucked(blob: Blob, before: Blob) -> bool:
    """Whether it is a point or comma under the arm of a 7."""
    return blob.right > before.right and 3 * blob.height < before.height and blob.bottom >= before.bottom - 1
