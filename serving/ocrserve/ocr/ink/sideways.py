"""A spaced number that runs up or down the page, which the detector takes for a stack of lone digits."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, islice, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import Line, Quad, Words, boxes_of
from ocrserve.ocr.figures.doubts import suspect
from ocrserve.ocr.figures.points import POINT_STEP
from ocrserve.ocr.geometry import covered, quarters_of, turned, whole
from ocrserve.ocr.ink.blobs import FILL, Ink, clusters, rectangle, within
from ocrserve.ocr.ink.closer import Closer
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.ranks import median
from ocrserve.ocr.recognise.recogniser import Recogniser
from ocrserve.ocr.recognise.words import sureness

MIN_LETTERS, MAX_SEEDS, MAX_STACKS = 4, 20, 12
# A letter on its side: its width in the thickness of the page's lines, and its height over its width.
WIDTH, SHAPE = (0.45, 2.5), (0.2, 0.9)
# In the width of those letters: the least point, the least whole letter, and the most that all are wide together.
POINT, WHOLE, RAGGED = 0.09, 0.7, 1.5
MAX_GAP, USUAL_GAP, OFF_CENTRE, PADDING = 1.5, 0.2, 0.6, 0.3
# Upright cells whose digits touch have that shape too. They read well one by one, and badly from the side.
SURE_CELL, SURE = 0.9, 0.95
# The most characters that a doubtful piece of such a number gives.
PIECE = 3
TALL = re.compile(r"[\w/()$£€¥%#]")
WRITTEN = re.compile(r"[ -~£€¥]+")


class Stack(NamedTuple):
    blobs: NDArray[np.intp]
    """From the top down."""
    width: float
    letters: int
    """The least that it must read as: its whole letters, or the digits of its pieces."""
    room_for_points: int
    """How many steps between its letters are long. Without one, a point is a speck."""
    pieces: list[Line]
    """What its letters were read as so far."""


def with_sideways_lines(image: Pixels, ink: Ink, closer: Closer, lines: Sequence[Line]) -> list[Line]:
    """Each takes the place of its pieces. Those of a stack that does not read are doubtful."""
    stacks = list(islice(_stacks(ink, lines), MAX_STACKS))
    # Its few strokes would have a spaced number narrowed too far.
    wide = replace(closer.recogniser, reading=replace(closer.recogniser.reading, squeeze=1))
    sideways = list(filter(None, closer.spread_lines(lambda stack: _read(wide, image, ink, stack), stacks)))
    kept = compress(lines, covered(boxes_of(lines), boxes_of(sideways)) < 0.5)
    broken = {piece for stack in stacks if len(stack.pieces) > 1 for piece in stack.pieces}
    return [*(_doubted(line) if line in broken else line for line in kept), *sideways]


def _read(recogniser: Recogniser, image: Pixels, ink: Ink, stack: Stack) -> Line | None:
    """It must read surely, with a character for each letter of its ink. One such as 6089 does so both ways round."""
    pixels, to_page = _closed_up(image, ink, stack)
    readings = (recogniser.read(pixels, turned(whole(pixels), quarters)).moved(to_page) for quarters in (1, 3))
    full = (line for line in readings if WRITTEN.fullmatch(line.text) and len(TALL.findall(line.text)) >= stack.letters)
    if not (sure := [line for line in full if sureness(line) >= SURE]):
        return None
    earlier = [piece for piece in stack.pieces if _is_from_side(piece) and sureness(piece) >= SURE]
    best = max(sure, key=lambda line: (_holds(line, earlier), sureness(line)))
    has_room = sum(map(best.text.count, ".,")) <= stack.room_for_points
    return best if has_room and _holds(best, [*sure, *earlier]) else _doubted(best)


def _holds(line: Line, others: Sequence[Line]) -> bool:
    return all("".join(other.text.split()) in "".join(line.text.split()) for other in others)


def _is_from_side(line: Line) -> bool:
    return len(line.text) > 1 and quarters_of(line.box) % 2 == 1


def _doubted(line: Line) -> Line:
    return replace(line, words=Words(map(suspect, line.words)))


def _closed_up(image: Pixels, ink: Ink, stack: Stack) -> tuple[Pixels, Callable[[Quad], Quad]]:
    """Take the same from every gap, as wide letter spacing reads as spaces, or doubtfully. Return the way back too."""
    starts, ends = ink.corners[stack.blobs], (ink.corners + ink.sizes)[stack.blobs]
    padding = PADDING * stack.width
    left, top = np.maximum(starts.min(axis=0) - padding, 0).astype(int)
    right, bottom = np.minimum(ends.max(axis=0) + padding, image.shape[1::-1]).astype(int)
    rows = np.arange(top, bottom)
    is_inked = ink.under(rectangle(left, 0, right, bottom)).any(axis=1).take(rows // ink.step, mode="clip")
    usual, inked = math.ceil(USUAL_GAP * stack.width), np.flatnonzero(is_inked)
    spare = median(starts[1:, 1] - ends[:-1, 1]) - usual
    kept = np.ones(len(rows), bool)
    for before, after in pairwise(inked):
        half = max(min(spare, after - before - 1 - usual), 0) / 2
        kept[round((before + after + 1) / 2 - half) : round((before + after + 1) / 2 + half)] = False
    rows = rows[kept]

    def to_page(box: Quad) -> Quad:
        down = np.interp(box[:, 1], np.arange(len(rows) + 1), np.append(rows, bottom))
        return np.column_stack([left + box[:, 0], down]).astype(np.float32)

    return image[rows, left:right], to_page


def _stacks(ink: Ink, lines: Sequence[Line]) -> Iterator[Stack]:
    is_read = np.array([*(len(line.text) > (1 if line.score >= SURE_CELL else PIECE) for line in lines), False])
    # What was read from the side, and has no letter, may be a piece of a longer number.
    digits = np.array([*(_is_from_side(line) * _digits_alone(line.text) for line in lines), 0]) * is_read
    owners = ink.at(ink.map_of_lines(lines), ink.centres)
    is_free = (~is_read | (digits > 0))[owners]
    for blobs, width in _runs(ink, is_free):
        is_letter, known = ink.sizes[blobs, 0] > WHOLE * width, digits[np.unique(owners[blobs])]
        span = (ink.corners + ink.sizes)[blobs, 0].max() - ink.corners[blobs, 0].min()
        if is_letter.sum() >= MIN_LETTERS and is_free[blobs[is_letter]].sum() > known.max() and span < RAGGED * width:
            letters = blobs[is_letter]
            steps = np.diff(ink.centres[letters, 1])
            room = np.count_nonzero(steps > POINT_STEP * median(steps))
            pieces = [lines[place] for place in np.unique(owners[letters[is_free[letters]]]) if place >= 0]
            yield Stack(blobs, width, max(len(letters), known.sum()), int(room), pieces)


def _runs(ink: Ink, is_free: NDArray[np.bool_]) -> Iterator[tuple[NDArray[np.intp], float]]:
    """Yield the blobs in line with letters that lie on their side, and the width of those."""
    widths, heights = np.maximum(ink.sizes.T, 1)
    lying = within(widths / ink.line_size, WIDTH) & within(heights / widths, SHAPE)
    lying &= within(ink.areas / widths / heights, FILL) & is_free
    taken = np.zeros(len(lying), bool)
    for seeds in clusters([ink.box(blob) for blob in np.flatnonzero(lying)], ink.line_size):
        width = median(np.ptp(seeds, axis=1)[:, 0])
        for seed in seeds[:MAX_SEEDS] if len(seeds) > 1 else ():
            blobs = _in_line_with(ink, seed.mean(axis=0), width)
            if len(blobs) >= MIN_LETTERS and not taken[blobs].any():
                taken[blobs] = True
                yield blobs, width


def _digits_alone(text: str) -> int:
    return 0 if any(map(str.isalpha, text)) else sum(map(str.isdecimal, text))


def _in_line_with(ink: Ink, point: Quad, width: float) -> NDArray[np.intp]:
    """Return the blobs that follow up and down from a point, of any shape, as half a number reads surely too."""
    is_near = np.abs(ink.centres[:, 0] - point[0]) < OFF_CENTRE * width
    blobs = np.flatnonzero(is_near & (ink.sizes.max(axis=1) > POINT * width))
    blobs = blobs[np.argsort(ink.corners[blobs, 1])]
    tops = ink.corners[blobs, 1]
    run_of = np.append(0, np.cumsum(tops[1:] - (tops + ink.sizes[blobs, 1])[:-1] > MAX_GAP * width))
    return blobs[run_of == run_of[np.searchsorted(tops, point[1]) - 1]] if len(blobs) else blobs
