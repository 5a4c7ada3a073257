"""Telling columns of running text from those of a table or a form."""

import statistics
import unicodedata
from bisect import bisect
from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np

from ocrserve.ocr.geometry import crop
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.order.frame import Frame, Placed, rows_of
from ocrserve.ocr.shades import grey_of

# Lengths are in line thicknesses. A shorter line, of about two words, is a cell or a label.
MIN_PROSE_LENGTH = 4.5
# Words in a usual line, for a column whose lines run on in lower case, for any other, and for one that is a column
# whatever it holds. Two Chinese signs count as a word.
RUNNING_WORDS, PLAIN_WORDS, SURE_WORDS = 2.5, 4, 8
# Boxes in a row that are closer than this are one line.
WORD_GAP = 0.6
# Boxes are looser than their ink, so they may reach this far across a gutter.
SLACK = 0.5
# From line to line. A longer step on both sides of a gutter, and twice the usual one, starts a new block.
BLOCK_STEP = 2.6
# Lines that usually stand further apart are labels, as on a plan.
MAX_LINE_STEP = 7
# A heading is at most this share as far from its own text as from the text before it.
HEADING_PULL = 0.8
MIN_LINES = 3
# Most lines of a paragraph fill this share of its width.
FULL = 0.7
# Grey levels by which a rule differs from the paper.
RULE_CONTRAST = 24

Region = list[Placed]


def split_at_gutter(region: Region, frame: Frame, image: Pixels) -> list[Region] | None:
    """Return what is above, left of, right of and below the longest gutter between running text, if there is one."""
    if len(region) < 2 * MIN_LINES - 1:
        return None
    size = statistics.median(item.thickness for item in region)
    spans = [
        (x, span)
        for x in _left_margins(region, size)
        for stretch in _uncrossed(region, x, size)
        for span in _prose_spans(stretch, x, size)
        if not _is_ruled(span, x, frame, image)
    ]
    if not spans:
        return None
    x, span = max(spans, key=lambda found: len(found[1]))
    span = _without_next_heading(span, region, x)
    inside = set(span)
    above = [item for item in region if item not in inside and item.middle <= span[0].middle]
    below = [item for item in region if item not in inside and item.middle > span[0].middle]
    return [above, *_sides(span, x), below]


def _without_next_heading(span: Region, region: Region, x: float) -> Region:
    """The heading of what follows the columns is often too short to cross the gutter."""
    *before, last = rows_of(span)
    level = last[0].middle
    following = [item.middle for item in region if item.middle > span[-1].middle]
    if following and not _sides(last, x)[1] and min(following) - level < HEADING_PULL * (level - before[-1][0].middle):
        return [item for item in span if item not in last]
    return span


def _left_margins(region: Region, size: float) -> Iterator[float]:
    """Yield where long lines start one below another."""
    starts = sorted(item.left for item in region if _is_long(item))
    first = 0
    while first < len(starts):
        end = bisect(starts, starts[first] + size)
        if end - first >= MIN_LINES - 1:
            yield starts[first]
        first = end if end - first >= MIN_LINES - 1 else first + 1


def _uncrossed(region: Region, x: float, size: float) -> Iterator[Region]:
    """Yield the stretches, each from the top, between the lines that cross x."""
    downwards = sorted(region, key=lambda item: item.middle)
    for crossing, items in groupby(downwards, lambda item: item.left < x - 2 * size and item.right > x + SLACK * size):
        if not crossing:
            yield list(items)


def _prose_spans(stretch: Region, x: float, size: float) -> Iterator[Region]:
    """Leave out the running heads, footers and tables that happen not to cross the gutter."""
    if min(map(len, _sides(stretch, x))) < MIN_LINES - 1:
        return
    steps = [after.middle - before.middle for before, after in pairwise(stretch)]
    usual = statistics.median([step for step in steps if step > size / 4] or [0])
    if usual > MAX_LINE_STEP * size:
        return
    blocks = [stretch[:1]]
    for item, step in zip(stretch[1:], steps, strict=True):
        if step > max(BLOCK_STEP * size, 1.6 * usual):
            blocks.append([])
        blocks[-1].append(item)
    fitting = [all(_is_prose(side) for side in _sides(block, x) if side) for block in blocks]
    # A heading between two paragraphs does not end the column.
    for index in range(1, len(blocks) - 1):
        fitting[index] |= len(rows_of(blocks[index])) < MIN_LINES and fitting[index - 1] and fitting[index + 1]
    for fits, run in groupby(zip(blocks, fitting, strict=True), lambda pair: pair[1]):
        span = [item for block, _ in run for item in block]
        left, right = (len(rows_of(side)) for side in _sides(span, x))
        if fits and left >= MIN_LINES and right >= MIN_LINES - 1:
            yield span


def _sides(items: Region, x: float) -> tuple[Region, Region]:
    sides: tuple[Region, Region] = [], []
    for item in items:
        sides[item.left + item.right >= 2 * x].append(item)
    return sides


def _is_prose(items: Region) -> bool:
    lines = [phrase for row in rows_of(items) for phrase in _phrases(row)]
    size = statistics.median([item.thickness for item in items])
    lengths = sorted(phrase[-1].right - phrase[0].left for phrase in lines)
    # The lengths that 60% and 50% of the lines reach, and that of a full line.
    most, half, full = (lengths[int(share * len(lengths) - 0.01)] for share in (0.4, 0.51, 0.75))
    if len(lines) < 2 or most < MIN_PROSE_LENGTH * size or half < FULL * full:
        return False
    texts = [" ".join([item.line.text for item in phrase]).strip() for phrase in lines]
    # Without a recogniser there are only the boxes.
    if not (characters := "".join(texts)):
        return half >= 2 * PLAIN_WORDS * size
    labelled = sum(":" in text or "\N{FULLWIDTH COLON}" in text for text in texts)
    like_a_form = labelled >= 0.4 * len(lines) or sum(map(str.isdigit, characters)) > 0.3 * len(characters)
    runs_on = sum(text[:1].islower() for text in texts) >= len(texts) / 2
    needed = SURE_WORDS if like_a_form else RUNNING_WORDS if runs_on else PLAIN_WORDS
    return statistics.median(map(_count_words, texts)) >= needed


def _count_words(text: str) -> float:
    signs = 0 if text.isascii() else sum(unicodedata.east_asian_width(character) == "W" for character in text)
    return signs / 2 if 2 * signs > len(text) else len(text.split())


def _phrases(row: Region) -> list[Region]:
    """The detector sometimes gives a bullet, or a word in another type, a box of its own."""
    phrases = [row[:1]]
    for before, item in pairwise(row):
        if item.left - before.right > WORD_GAP * item.thickness or (_is_long(before) and _is_long(item)):
            phrases.append([])
        phrases[-1].append(item)
    return phrases


def _is_long(item: Placed) -> bool:
    return item.right - item.left >= MIN_PROSE_LENGTH * item.thickness


def _is_ruled(span: Region, x: float, frame: Frame, image: Pixels) -> bool:
    """Whether rules cross the gutter, as between the rows of a table."""
    size = statistics.median(item.thickness for item in span)
    top, bottom = span[0].middle, span[-1].middle
    strip = crop(image, frame.box(x - size / 4, top, x, bottom), 3, max(1, round(bottom - top)))
    shades = grey_of(strip).mean(axis=1)
    inked = np.abs(shades - np.median(shades)) > RULE_CONTRAST
    rules = np.count_nonzero(inked[1:] > inked[:-1])
    return bool(rules >= max(2, len(rows_of(_sides(span, x)[1])) / 4))
