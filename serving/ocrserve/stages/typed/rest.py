"""What is left of a page without the typed text that was taken."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrserve.inputs.pages import TypedText
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.shades import grey_of
from ocrserve.stages.typed.lines import Piece

# In ems: how far ink may reach past its glyph's box.
SPILL = 0.1
# On the page at half its size: grey levels across an edge, and pixels of one that belongs to a rule or a shade.
EDGE, RULE = 16, 25
# Pixels there of the smallest thing that may be a character, along its shorter and its longer side.
MIN_THICKNESS, MIN_LENGTH = 4, 5


def without(pixels: Pixels, typed: TypedText, taken: Sequence[Piece], left: Sequence[Piece]) -> Pixels:
    if typed.complete and not left:
        return typed.bare
    rest, areas = pixels.copy(), []
    for words, source in ((taken, typed.bare), (left, pixels)):
        for word in words:
            # The box around a slanting word would hold much else.
            for glyphs in [[at] for at in word.glyphs] if abs(np.sin(2 * word.angle)) > 0.1 else [word.glyphs]:
                boxes, spill = typed.glyphs["box"][glyphs], 1 + SPILL * word.em
                start, end = boxes[:, :2].min(axis=0) - spill, boxes[:, 2:].max(axis=0) + spill + 1
                x, y, right, bottom = (max(int(value), 0) for value in (*start, *end))
                areas.append((round(word.em), (slice(y, bottom), slice(x, right)), source))
    # Small text may lie within a watermark.
    for _, area, source in sorted(areas, key=lambda found: -found[0]):
        rest[area] = source[area]
    return rest


def has_drawn_part(bare: Pixels, word: Piece) -> bool:
    """Whether a figure has a sign, a point or a digit beside it that is no text. A rule runs on past it."""
    if word.angle or not any(map(str.isdecimal, word.text)):
        return False
    edges = word.baseline - word.em, word.baseline + 0.3 * word.em, word.start - 0.8 * word.em, word.end + 0.8 * word.em
    top, bottom, left, right = (max(int(edge), 0) for edge in edges)
    part = bare[top:bottom, left:right]
    if not part.size or np.ptp(part := part[..., 1] if part.ndim == 3 else part) < 4 * EDGE:
        return False
    inked = (abs(part - np.median(part)) > 4 * EDGE).view(np.uint8)
    x, y, width, height, _ = cv2.connectedComponentsWithStats(inked)[2][1:].T
    whole = (x > 0) & (y > 0) & (x + width < part.shape[1]) & (y + height < len(part))
    # What lies beneath the word is a picture of it, or shading.
    beneath = (left + x + width / 2 > word.start) & (left + x + width / 2 < word.end)
    return bool(whole.any() and not beneath.any())


def possible_writing(image: Pixels) -> NDArray[np.int64]:
    """Return left, top, right and bottom of all that is more than rules, shades and specks."""
    if min(image.shape[:2]) < 2 * MIN_LENGTH:
        return np.zeros((0, 4), int)
    even = image[: len(image) // 2 * 2, : image.shape[1] // 2 * 2]
    small = grey_of(np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8))
    edges = np.zeros_like(small[1:, 1:])
    for before, along in ((small[:-1, 1:], (1, RULE)), (small[1:, :-1], (RULE, 1))):
        _, found = cv2.threshold(cv2.absdiff(small[1:, 1:], before), EDGE, 255, cv2.THRESH_BINARY)
        # Rules that cross it break an edge.
        mended = cv2.morphologyEx(found, cv2.MORPH_CLOSE, np.ones(np.minimum(along, 3), np.uint8))
        edges |= cv2.subtract(found, cv2.morphologyEx(mended, cv2.MORPH_OPEN, np.ones(along, np.uint8)))
    contours, _ = cv2.findContours(edges, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners, sizes = np.hsplit(np.array([cv2.boundingRect(contour) for contour in contours], int).reshape(-1, 4), 2)
    large = (sizes.min(axis=1) >= MIN_THICKNESS) & (sizes.max(axis=1) >= MIN_LENGTH)
    return np.asarray(2 * np.hstack([corners, corners + sizes])[large])
