"""Reading order: a page is cut at its longest gutter, and so is each part, until only single columns are left."""

import statistics
from collections.abc import Iterator
from itertools import islice

import numpy as np

from ocrserve.structure.flow.strips import Strip, rows_of
from ocrserve.structure.flow.wording import AMOUNT, count_letters, is_label, is_marker

# Lengths are in ems of the body. Boxes are looser than their ink, so they may reach this far into a gutter.
SLACK = 0.4
# A gutter beside few lines is at least this wide. Narrower ones are spaces that happen to line up.
WIDE_GUTTER, FEW_LINES, MANY_LINES = 1.5, 4, 8
# Across both sides of a gutter: the gap that parts two paragraphs, and that which parts two blocks.
PARAGRAPH_GAP, BLOCK_GAP = 0.7, 1.8
PROSE_WORDS = 3.5
# These bound the work on a page of scattered words: the cuts within cuts, the places tried, and the gutters judged.
MAX_DEPTH, MAX_PLACES, MAX_TRIES = 16, 200, 12

Region = list[Strip]


def columns_of(strips: Region, em: float) -> list[Region]:
    """Return each column's rows."""
    waiting, columns = [(sorted(strips, key=lambda strip: strip.middle), 0)], []
    while waiting:
        region, depth = waiting.pop()
        if depth < MAX_DEPTH and (parts := _cut(region, em)):
            waiting += [(part, depth + 1) for part in reversed(parts) if part]
        elif region:
            columns.append(rows_of(region))
    return columns


def _cut(region: Region, em: float) -> list[Region] | None:
    for x, start, end in islice(_gutters(region, em), MAX_TRIES):
        # What is level with a line that crosses the gutter stays with it.
        above, below = region[start - 1].middle if start else -np.inf, region[end].middle if region[end:] else np.inf
        while start < end and region[start].middle - above < SLACK * em:
            start += 1
        while start < end and below - region[end - 1].middle < SLACK * em:
            end -= 1
        if parts := _parts(region[start:end], x, em):
            return [region[:start] + parts[0], *parts[1:-1], parts[-1] + region[end:]]
    return None


def _gutters(region: Region, em: float) -> Iterator[tuple[float, int, int]]:
    """Yield each place with the stretch of strips that do not cross it, the longest first."""
    if len(region) < 2:
        return
    lefts, tops, rights, bottoms = np.array([(s.left, s.top, s.right, s.bottom) for s in region]).T
    slack = np.minimum(SLACK * em, (rights - lefts) / 3)
    lefts, rights = lefts + slack, rights - slack
    starts = np.sort(lefts[lefts > rights.min()])
    if not len(starts):
        return
    step = max(SLACK * em, np.ptp(starts) / MAX_PLACES)
    xs = starts[np.unique(starts // step, return_index=True)[1], None]
    # A column of crossings ends each place's strips, so that all places are cut into stretches at once.
    before, after = (np.pad(side, ((0, 0), (0, 1))).ravel() for side in (rights < xs, lefts >= xs))
    firsts, ends = np.flatnonzero(np.diff(before | after, prepend=False)).reshape(-1, 2).T
    heights = np.tile(np.append(bottoms - tops, 0), len(xs))
    left, right = (np.add.reduceat(heights * side, firsts) for side in (before, after))
    places, firsts, ends = firsts // (len(region) + 1), firsts % (len(region) + 1), ends % (len(region) + 1)
    # Of gutters that are as long, that with the most text on its lesser side.
    lengths = bottoms[ends - 1] - tops[firsts] + np.minimum(left, right) / 100
    for at in np.argsort(-lengths, kind="stable").tolist():
        if left[at] and right[at]:
            yield float(xs[places[at], 0]), int(firsts[at]), int(ends[at])


def _parts(stretch: Region, x: float, em: float) -> list[Region] | None:
    """Return what is above, left of, right of and below a gutter, or the bands to be cut one by one."""
    left, right = sides = _sides(stretch, x)
    if not left or not right:
        return None
    narrow = min(strip.left for strip in right) - max(strip.right for strip in left) < WIDE_GUTTER * em
    if narrow and min(_height(side) for side in sides) < FEW_LINES * em and not _is_prose(left, right):
        return None
    left, right = map(rows_of, sides)
    if _are_side_headings(left, right, em) and len(bands := _bands(stretch, PARAGRAPH_GAP * em)) > 1:
        return bands
    if len(bands := _sections(stretch, x, em)) > 1:
        return bands
    beside = right[-1].bottom > left[0].top and left[-1].bottom > right[0].top
    if not (beside or _is_prose(left, right)) or _are_pairs(left, right):
        return None
    # A few lines low down, such as a caption, do not come before a whole column.
    late = 2 * len(left) < len(right) and 2 * left[0].top > right[0].top + right[-1].bottom
    return [[], *sides[:: -1 if late else 1], []]


def _sides(strips: Region, x: float) -> tuple[Region, Region]:
    sides: tuple[Region, Region] = [], []
    for strip in strips:
        sides[strip.left + strip.right >= 2 * x].append(strip)
    return sides


def _height(strips: Region) -> float:
    """Strips side by side, as in a loosely justified line, count once."""
    return sum(row.bottom - row.top for row in rows_of(strips))


def _bands(strips: Region, gap: float) -> list[Region]:
    bands: list[Region] = []
    bottom = -np.inf
    for strip in sorted(strips, key=lambda strip: strip.top):
        if strip.top - bottom > gap:
            bands.append([])
        bands[-1].append(strip)
        bottom = max(bottom, strip.bottom)
    return [sorted(band, key=lambda strip: strip.middle) for band in bands]


def _sections(stretch: Region, x: float, em: float) -> list[Region]:
    """Cut at wide gaps, unless columns of running text go on past them, as around a picture."""
    bands = _bands(stretch, BLOCK_GAP * statistics.median(strip.size for strip in stretch))
    if len(bands) == 1:
        return bands
    sides = [_sides(band, x) for band in bands]
    left, right = ([at for at, both in enumerate(sides) if _is_column(both[side])] for side in (0, 1))
    if not left or not right:
        return bands
    first, last = min(left + right), max(left + right)
    # What stands over the columns on both sides, such as the labels of charts, or their headings, is part of them.
    while first and all(sides[first - 1]) and len(bands[first - 1]) > 1:
        first -= 1
    parts = bands[:first], bands[first : last + 1], bands[last + 1 :]
    return [[strip for band in part for strip in band] for part in parts if part]


def _is_column(rows: Region) -> bool:
    return sum(row.words >= PROSE_WORDS for row in rows) >= 3 or any(row.table for row in rows)


def _is_prose(*sides: Region) -> bool:
    return all(rows[1:] and statistics.median(row.words for row in rows) >= PROSE_WORDS for rows in sides)


def _are_side_headings(left: Region, right: Region, em: float) -> bool:
    """Whether a few short lines stand each beside the start of its text."""
    if 3 * len(left) > 2 * len(right) or 2 * max(row.width for row in left) > max(row.width for row in right):
        return False
    groups, starts = _bands(left, PARAGRAPH_GAP * em), [band[0].top for band in _bands(right, PARAGRAPH_GAP * em)]
    level = sum(len(group) <= 3 and any(abs(group[0].top - top) < em for top in starts) for group in groups)
    return level >= 0.7 * len(groups)


def _are_pairs(left: Region, right: Region) -> bool:
    """Whether the rows go on across the gutter: from a bullet to its text, or from a label to its value."""
    middles = np.array([row.middle for row in left])
    nearest = [left[at] for at in np.abs(middles - [[row.middle] for row in right]).argmin(axis=1).tolist()]
    pairs = [
        (label, value)
        for label, value in zip(nearest, right, strict=True)
        if label.in_rows and value.in_rows and abs(label.middle - value.middle) < value.size / 2
    ]
    if sum(is_label(label.text) or is_marker(label.text) for label, _ in pairs) >= 0.6 * len(left):
        return True
    if len(pairs) < 0.8 * min(len(left), len(right)):
        return False
    figures = sum(_is_figure(label.text) or _is_figure(value.text) or _ends_in_amount(value) for label, value in pairs)
    # A table that was not found. Two addresses have fewer lines.
    cells = sum(any(row.tabbed or row.words < 2 for row in pair) for pair in pairs)
    return 2 * figures >= len(pairs) or (len(pairs) >= MANY_LINES and cells >= 0.7 * len(pairs))


def _is_figure(text: str) -> bool:
    return len(text) < 3 or (any(map(str.isdigit, text)) and (2 * count_letters(text) <= len(text)))


def _ends_in_amount(row: Strip) -> bool:
    return bool(AMOUNT.match(row.tokens[-1].text.lstrip("(-+")))
