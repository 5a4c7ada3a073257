"""Writing that the lines do not account for."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import Line, Quad, boxes_of
from ocrserve.ocr.geometry import crop, quarters_of, sides, thickness, turned
from ocrserve.ocr.ink.blobs import FILL, LETTER, Ink, grid, rectangle, within
from ocrserve.ocr.ink.strays import is_wide
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.shades import grey_of

# The height of a letter outside all lines, in the thickness of the page's usual one.
LOOSE_LETTER = (0.27, 2.5)
# Width over height. A narrower blob may be one stem of a broken letter.
WHOLE_LETTER = 0.55
# The letters that a line must lack, as a count and as a share of those it has.
MIN_MISSING, MIN_MISSING_SHARE = 2, 0.1
# Separate letters in a row that are worth a look: where the detector saw none, and where they were read in vain.
# That is mostly handwriting, whose letters join, and which reads no better a second time.
MIN_RUN, MIN_TRIED_RUN = 3, 10
# Most letters fill less of their convex hull than this. Dashes, bars and chart markers fill more.
SOLID = 0.78
# In heights of its tallest: the deviation of the letters' middles in a bent line. A straight one has 0.1.
BENT, MIN_BENT_LETTERS = 0.3, 15
# Accents count as letters on a page that has this share of accented ones. Elsewhere, such blobs are specks.
ACCENTED, MIN_ACCENTED_SHARE, ACCENT = re.compile("[\xc0-\u024f\u1e00-\u1eff]"), 0.03, (0.07, 0.26)
SAMPLE_HEIGHT = 24


class Account(NamedTuple):
    short: list[Quad]
    """The lines with fewer characters than their ink has letters."""
    bent: list[Quad]
    """Those whose letters wander up and down in their box."""
    runs: list[Quad]
    """Rows of letters outside all lines."""


def account(image: Pixels, ink: Ink, lines: Sequence[Line], tried: Sequence[Quad] = ()) -> Account:
    """`tried` are boxes that were read in vain."""
    places, line_of = ink.map_of_words(lines)
    # An underline joins several words into one blob, whose middle may lie between two.
    holders = np.max([ink.at(places, ink.corners + ink.sizes * [share, 0.5]) for share in (0.3, 0.5, 0.7)], axis=0)
    widths, heights = ink.sizes.T
    fill = ink.areas / np.maximum(widths * heights, 1)
    rise = heights / np.array([*(thickness(line.box) for line in lines), ink.line_size])[line_of[holders]]

    letters = within(fill, FILL) & (holders >= 0) & within(rise, LETTER) & (widths > WHOLE_LETTER * heights)
    owners = line_of[holders[letters]]
    usual = np.bincount(owners, heights[letters]) / np.maximum(np.bincount(owners), 1)
    letters[letters] = heights[letters] > 0.7 * usual[owners]
    # Outside the words, a wide blob is several letters that touch.
    counts = np.where((holders < len(lines)) & (fill > 0.3), np.clip(widths // np.maximum(heights, 1), 1, 4), 1)
    found = np.bincount(holders[letters], counts[letters], len(line_of) - 1)
    read = [*[0] * len(lines), *(_most_blobs(text) for line in lines for text in line.words.texts)]
    lacks = np.maximum(found - read, 0)
    if _is_accented("".join(line.text for line in lines)):
        accents = np.bincount(holders[(holders >= 0) & within(rise, ACCENT) & (widths < 3 * heights)], None, len(read))
        accents[len(lines) :] -= np.array([_most_accents(text) for line in lines for text in line.words.texts], int)
        lacks[len(lines) :] += np.maximum(accents[len(lines) :], 0)
    missing = np.bincount(line_of[:-1], lacks, len(lines))
    short = [
        line.box
        for line, count in zip(lines, missing.tolist(), strict=True)
        if count >= max(MIN_MISSING, MIN_MISSING_SHARE * len(line.text))
        and quarters_of(line.box) % 2 == 0
        and not _is_whole_on_dark(image, line)
    ]
    loose = within(fill, FILL) & (holders < 0) & within(rise, LOOSE_LETTER) & (widths < 8 * heights)
    held = np.flatnonzero(within(fill, FILL) & (holders >= 0) & within(rise, (0.15, 1)) & (heights > 5))
    runs = [box for box in _runs(ink, loose, tried) if not _repeats(image, box)]
    return Account(short, _bent(ink, lines, held, line_of[holders[held]]), runs)


def _bent(ink: Ink, lines: Sequence[Line], letters: NDArray[np.intp], owners: NDArray[np.intp]) -> list[Quad]:
    boxes = np.array(boxes_of(lines)).reshape(-1, 4, 2)[owners]
    down = boxes[:, 3] - boxes[:, 0]
    depths = ((ink.centres[letters] - boxes[:, 0]) * down).sum(axis=1) / np.maximum(np.linalg.norm(down, axis=1), 1)
    counts = np.maximum(np.bincount(owners), 1)
    mean, square = (np.bincount(owners, depths**power) / counts for power in (1, 2))
    np.maximum.at(height := np.zeros(len(counts)), owners, ink.sizes[letters, 1])
    wanders = (counts >= MIN_BENT_LETTERS) & (square - mean**2 > (BENT * height) ** 2)
    return [lines[place].box for place in np.flatnonzero(wanders)]


def _most_blobs(text: str) -> float:
    if text.isascii():
        return len(text) + 2 * text.count("%")
    # Chinese signs, fractions and other symbols have any number of parts.
    return np.inf if is_wide(text[0]) or any(c > "~" and not c.isalpha() for c in text) else len(text)


def _is_accented(text: str) -> bool:
    return len(ACCENTED.findall(text)) > MIN_ACCENTED_SHARE * len(text)


def _most_accents(text: str) -> int:
    """A diaeresis is two blobs, and so are a colon and a quotation mark."""
    parts = unicodedata.normalize("NFD", text)
    return sum((part in "ij" or not part.isalnum()) + (part in '\u0308\u030b:;"=„“”«»%…') for part in parts)


def _is_whole_on_dark(image: Pixels, line: Line) -> bool:
    """On a dark band, the blobs are the gaps between the letters. There, only a stretch without words tells."""
    grey = grey_of(crop(image, line.box, 8 * SAMPLE_HEIGHT, SAMPLE_HEIGHT))
    is_light = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1].mean() < 0.5
    return bool(is_light) and sum(sides(word.box)[0] for word in line.words) > 0.7 * sides(line.box)[0]


def _runs(ink: Ink, letters: NDArray[np.bool_], tried: Sequence[Quad]) -> list[Quad]:
    if letters.sum() < MIN_RUN:
        return []
    corners, sizes, cell = ink.corners[letters], ink.sizes[letters], ink.line_size / 6
    reach = sizes[:, 1:] * [0.6, -0.25]
    rows = np.zeros((np.array(ink.labels.shape) * ink.step / cell).astype(int) + 1, np.uint8)
    for start, end in (np.stack([corners - reach, corners + sizes + reach], 1) / cell).astype(int).tolist():
        cv2.rectangle(rows, start, end, (1,), cv2.FILLED)
    count, labels = cv2.connectedComponents(rows)
    x, y = ((corners + sizes / 2) / cell).astype(int).T
    run_of = np.asarray(labels)[y, x]
    starts, ends = np.full((count, 2), np.inf), np.zeros((count, 2))
    np.minimum.at(starts, run_of, corners)
    np.maximum.at(ends, run_of, corners + sizes)
    lengths = np.maximum(sizes[:, 0] // sizes[:, 1], 1)
    fresh = ink.at(ink.map_of(tried), ink.centres[letters]) < 0
    long = (np.bincount(run_of, fresh, count) >= MIN_RUN) | (np.bincount(run_of, None, count) >= MIN_TRIED_RUN)
    hollow = [long[run] and _is_hollow(ink, blob) for run, blob in zip(run_of, np.flatnonzero(letters), strict=True)]
    written = np.bincount(run_of, lengths * hollow, count) > 0.5 * np.bincount(run_of, lengths, count)
    return [rectangle(*corners) for corners in np.hstack([starts, ends])[written]]


def _is_hollow(ink: Ink, blob: int) -> bool:
    points = cv2.findNonZero((ink.under(ink.box(blob)) == blob).view(np.uint8))
    hull = cv2.convexHull(points)
    return len(points) < SOLID * (cv2.contourArea(hull) + cv2.arcLength(hull, closed=True) / 2)


def looks_written(image: Pixels, box: Quad) -> bool:
    """Whether a box holds strokes on plain paper: not a rule, a row of dots, a bar code, a speck or a picture."""
    length, across = sides(box)
    if length < across:
        box, length, across = turned(box), across, length
    if length < 1.3 * across:
        return False
    grey = grey_of(crop(image, box, round(SAMPLE_HEIGHT * length / max(across, 1)), SAMPLE_HEIGHT))
    dark = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1] == 0
    if dark.all() or not dark.any():
        return False
    strokes, paper = (dark, ~dark) if dark.mean() < 0.5 else (~dark, dark)
    contrast = abs(float(grey[strokes].mean()) - float(grey[paper].mean()))
    crossings = np.count_nonzero(strokes[:, 1:] & paper[:, :-1], axis=1)
    busy = np.flatnonzero(crossings >= max(3, 0.6 * length / across))
    if len(busy) < SAMPLE_HEIGHT / 4 or contrast < max(30, 4 * float(grey[paper].std())):
        return False
    is_bars = (strokes[busy[1]] != strokes[busy[-2]]).mean() < 0.12
    return not is_bars and not _repeats(image, box)


def _repeats(image: Pixels, box: Quad) -> bool:
    """Whether one ornament follows another."""
    length, across = sides(box)
    if length < 8 * across:
        return False
    shades = grey_of(crop(image, box, round(SAMPLE_HEIGHT * length / max(across, 1)), SAMPLE_HEIGHT)).mean(axis=0)
    shades -= shades.mean()
    return bool(max(shades[shift:] @ shades[:-shift] for shift in range(6, 2 * SAMPLE_HEIGHT)) > 0.75 * shades @ shades)


def uncovered(ink: Ink, boxes: Sequence[Quad], lines: Sequence[Line]) -> list[Quad]:
    """Return the boxes that lie mostly outside the lines."""
    if not boxes:
        return []
    places, _ = ink.map_of_words(lines)
    return [box for box in boxes if (ink.at(places, grid(box)) < 0).mean() > 0.55]
