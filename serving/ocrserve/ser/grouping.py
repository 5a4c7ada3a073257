"""From tokens to entities: lines are cut into pieces, and pieces are joined across lines."""

from collections.abc import Sequence

import numpy as np

from ocrserve.ser.labelling import first_guess
from ocrserve.ser.layout import ABOVE, BELOW, LEFT, NONE, RIGHT
from ocrserve.ser.segments import Floats, Indices, Segments, Tokens
from ocrserve.ser.steps import Ask, Steps, table
from ocrserve.ser.text import COLON, gap_grams, plain, traits

CUT_THRESH = 0.45
# A cut too many after a colon can be joined again, while a missed one loses a pair.
COLON_CUT_THRESH = 0.15
JOIN_THRESH = 0.5
# In line heights.
MAX_BOX_CHANGE = 0.4


def entities_of(tokens: Tokens) -> Steps[Segments]:
    pieces = yield from _cut(tokens)
    entities = yield from _join(tokens, pieces)
    return (yield from _fit_boxes(tokens, entities))


def line_heights(tokens: Tokens, segments: Segments) -> Floats:
    return tokens.heights[[members[0] for members in segments.members]]


def _cut(tokens: Tokens) -> Steps[Segments]:
    texts, lines = [plain(text) for text in tokens.segments.texts], tokens.lines
    is_first = np.diff(lines, prepend=-1) != 0
    after = np.flatnonzero(~is_first)
    gaps = after - 1, after
    wording = yield Ask("gap_text", gap_grams(texts, lines.tolist(), after.tolist()), tokens.segments, gaps)
    looks = traits(texts)
    cuts = yield Ask("cut", _gap_table(tokens, looks, is_first, wording), tokens.segments, gaps)
    is_first[after] = cuts[:, 0] > np.where(looks[after - 1, COLON], COLON_CUT_THRESH, CUT_THRESH)
    return tokens.joined([group.tolist() for group in np.split(np.arange(len(texts)), np.flatnonzero(is_first)[1:])])


def _gap_table(tokens: Tokens, looks: Floats, is_first: Indices, wording: Floats) -> Floats:
    starts, after = np.flatnonzero(is_first), np.flatnonzero(~is_first)
    line = tokens.lines[after]
    first, end = starts[line], np.append(starts[1:], len(looks))[line]
    gaps = np.where(is_first, 0, tokens.gaps / tokens.heights)
    # Sums up to each token give any stretch's sum by one subtraction.
    sums = np.cumsum(np.pad(np.column_stack([looks[:, COLON], looks[:, -1], gaps]), [(1, 0), (0, 0)]), axis=0)
    words = np.full(len(looks) + 1, -99.0)
    words[after] = wording[:, 0]
    left, _, right, _ = tokens.segments.boxes.T
    heights, margins = tokens.heights[after], np.sort(left[starts])
    pitch = (right - left) / np.maximum(looks[:, -1], 1) / tokens.heights
    return table(
        *(words[after + step] for step in (-1, 0, 1)),
        *(np.append(gaps, 0)[after + step] for step in (-1, 0, 1)),
        gaps[after] - (sums[end, 2] - sums[first, 2]) / (end - first - 1),
        *(looks[after - 1], looks[after], pitch[after - 1], pitch[after], [bool(tokens.spaces[at]) for at in after]),
        *(after - first, end - after, sums[after] - sums[first], sums[end] - sums[after]),
        np.append(looks[:, COLON], 0)[after + 1],
        heights / np.median(tokens.heights),
        (left[after] - left.min()) / max(np.ptp(left), 1),
        # In a table, the cells of other rows start at the same place.
        np.searchsorted(margins, left[after] + heights / 2) - np.searchsorted(margins, left[after] - heights / 2),
    )


def _join(tokens: Tokens, pieces: Segments) -> Steps[Segments]:
    layout, own, guess = yield from first_guess(pieces)
    everyone, sides = np.arange(len(pieces)), layout.neighbours
    forwards = [(everyone, sides[:, side]) for side in (RIGHT, BELOW)]
    backwards = [(sides[:, side], everyone) for side in (LEFT, ABOVE)]
    pairs = np.unique(np.hstack([*forwards, *backwards]), axis=1)
    a, b = pairs[:, (pairs != NONE).all(axis=0)]
    lines, heights = tokens.lines[[members[0] for members in pieces.members]], line_heights(tokens, pieces)
    context = np.hstack([own, guess, layout.spacing(), layout.around(guess)[:, : 4 * guess.shape[1]]])
    alike = (guess[a] * guess[b]).sum(axis=1)
    rows = table(layout.between(a, b), lines[a] == lines[b], heights[a] / heights[b], alike, context[a], context[b])
    joins = (yield Ask("join", rows, pieces, (a, b)))[:, 0] > JOIN_THRESH
    groups = _connected(len(pieces), a[joins].tolist(), b[joins].tolist())
    return tokens.joined([[token for piece in group for token in pieces.members[piece]] for group in groups])


def _connected(count: int, a: Sequence[int], b: Sequence[int]) -> list[list[int]]:
    """The groups, and the members of each, keep their order."""
    groups = [[index] for index in range(count)]
    for one, other in zip(a, b, strict=True):
        small, large = sorted((groups[one], groups[other]), key=len)
        if small is not large:
            large += small
            for member in small:
                groups[member] = large
    return sorted(sorted(group) for group in {id(group): group for group in groups}.values())


def _fit_boxes(tokens: Tokens, entities: Segments) -> Steps[Segments]:
    """The detector leaves a margin around the ink, which people who draw boxes do not."""
    texts, heights = [plain(text) for text in entities.texts], line_heights(tokens, entities)
    looks, sizes = traits(texts), (entities.boxes[:, 2:] - entities.boxes[:, :2]) / heights[:, None]
    descends = [any(letter in "gjpqy,()/" for letter in text) for text in texts]
    pitch = sizes[:, 0] / np.maximum(looks[:, -1], 1)
    rows = table(looks, sizes, pitch, descends, heights / np.median(tokens.heights))
    changes = (yield Ask("box", rows, entities)).clip(-MAX_BOX_CHANGE, MAX_BOX_CHANGE) * heights[:, None]
    # A narrow box must not turn inside out.
    room = np.tile(entities.boxes[:, 2:] - entities.boxes[:, :2], 2) * MAX_BOX_CHANGE
    return Segments(entities.texts, entities.boxes + changes.clip(-room, room), entities.members)
