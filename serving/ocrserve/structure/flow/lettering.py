"""The size and the weight of a line's type, from its pixels, so that typed and scanned pages are judged alike."""

import math
import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import cv2
import numpy as np

from ocrserve.document.joining import WIDE
from ocrserve.document.tree import Line
from ocrserve.ocr.geometry import crop, sides
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.shades import grey_of

# In ems: the height of a typed line's box, of the detector's, of tall letters, and of the ink of Chinese text. The
# last three are medians over scans whose sizes are known.
TYPED_BOX, DETECTED_BOX, ASCENT, WIDE_INK = 1.25, 1.2, 0.74, 0.84
# The height of tall letters is the most exact, and is trusted within this ratio of the others.
AGREED = 1.25
# The usual widths of characters, in ems.
NARROW, BROAD = re.compile(r"[iljtfrI.,:;'()!/ -]"), re.compile(r"[A-HJ-Zmw%]")
NARROW_WIDTH, USUAL_WIDTH, BROAD_WIDTH = 0.31, 0.57, 0.76
# Few types are narrower than that by more than this ratio.
CONDENSED = 1.25
# A stroke is bold from this multiple of the body's, both in ems.
BOLD = 1.22
# Small print is below this multiple of the body's size.
SMALL = 0.93


class Lettering(NamedTuple):
    size: float
    """The em, in pixels."""
    weight: float
    """The width of its strokes, in ems."""

    def is_bolder(self, other: "Lettering") -> bool:
        # Small print comes out heavier than it is, and large print lighter.
        return self.weight * math.sqrt(min(self.size / other.size, 1.2)) > BOLD * other.weight


def lettering_of(line: Line, picture: Pixels) -> Lettering:
    length, height = sides(line.box)
    grey = _straight(picture, line, length, height)
    _, mask = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    if 2 * cv2.countNonZero(mask) > mask.size:
        mask = 1 - mask
    size = height / TYPED_BOX if line.origin == "pdf" else _size(line.text, length, height, mask)
    size = max(size, 1)
    return Lettering(size, _stroke(grey, mask) / size)


def usual(letterings: Sequence[Lettering], amounts: Sequence[float], share: float = 0.5) -> Lettering:
    """Return the size that this share of the text does not exceed, and the median weight."""
    sizes, weights = zip(*letterings, strict=True)
    return Lettering(_quantile(sizes, amounts, share), _quantile(weights, amounts, 0.5))


def _quantile(values: Sequence[float], amounts: Sequence[float], share: float) -> float:
    ranked = sorted(zip(values, amounts, strict=True))
    sums = list(accumulate(amount for _, amount in ranked))
    return ranked[min(bisect_left(sums, share * sums[-1]), len(sums) - 1)][0]


def _straight(picture: Pixels, line: Line, length: float, height: float) -> Pixels:
    (left, top), (right, top_right), _, (_, bottom) = line.box.round().astype(int).tolist()
    part = picture[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]
    if top != top_right or min(part.shape[:2]) < 2:
        part = crop(picture, line.box, max(round(length), 2), max(round(height), 2))
    return grey_of(part)


def _size(text: str, length: float, height: float, ink: cv2.typing.MatLike) -> float:
    """The box, the ink and the length are each misleading at times, but seldom two at once."""
    wide, narrow, broad = (len(kind.findall(text)) for kind in (WIDE, NARROW, BROAD))
    ems = wide + narrow * NARROW_WIDTH + broad * BROAD_WIDTH + (len(text) - wide - narrow - broad) * USUAL_WIDTH
    by_length = length / max(ems, NARROW_WIDTH)
    rows = cv2.reduce(ink, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel().tolist()
    by_ink = _extent(rows) / WIDE_INK if 3 * wide > len(text) else _ascent(rows) / ASCENT
    # A loose box in close print holds its neighbours' ink as well.
    rough = min(sorted([height / DETECTED_BOX, by_ink, by_length])[1], CONDENSED * by_length)
    return by_ink if 3 * wide <= len(text) and 1 / AGREED < by_ink / rough < AGREED else rough


def _extent(rows: list[int]) -> float:
    """Take the ink in each row of pixels, and return the height that holds nearly all of it."""
    sums = np.cumsum(rows)
    top, bottom = np.interp([0.03 * sums[-1], 0.97 * sums[-1]], sums, np.arange(len(sums)))
    return float(bottom - top)


def _ascent(rows: list[int]) -> float:
    """Return the height from the baseline, where the ink falls off most, to the top of the tall letters."""
    top, most, padded = len(rows) // 2, max(rows), [*rows, 0, 0]
    base = max(range(top, len(rows)), key=lambda at: padded[at] - padded[at + 2])
    # Where it grows again near the edge, it is that of the line above.
    while top and rows[top - 1] > most / 400 and not (4 * top < len(rows) and rows[top - 1] > 1.5 * rows[top] + 2):
        top -= 1
    return base + 1 + padded[base + 1] / max(rows[base], padded[base + 1], 1) - top


def _stroke(grey: Pixels, ink: cv2.typing.MatLike) -> float:
    """Return the amount of ink for each crossing of a stroke, which blur does not change."""
    crossings = cv2.norm(ink[:, 1:], ink[:, :-1], cv2.NORM_L1) / 2
    shades = grey[:, :: 1 + grey.shape[1] // 32].flatten()
    shades.sort()
    mean, (darkest, lightest, _, _) = cv2.mean(grey)[0], cv2.minMaxLoc(grey)
    dark = cv2.mean(grey, ink)[0] < mean
    paper = int(shades[len(shades) * (2 if dark else 1) // 3])
    contrast = paper - darkest if dark else lightest - paper
    return float(abs(paper - mean) * grey.size / max(contrast, 1) / max(crossings, 1))
