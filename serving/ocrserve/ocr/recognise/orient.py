"""Which way text runs, from the shapes of boxes and the recogniser's confidence."""

import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from ocrserve.document.tree import Line, Quad
from ocrserve.ocr.geometry import crop, parts, quarters_of, sides, turned, whole
from ocrserve.ocr.network import Mapper, Pixels
from ocrserve.ocr.recognise.lone import in_its_column
from ocrserve.ocr.recognise.recogniser import Recogniser
from ocrserve.ocr.recognise.signs import with_lost_minus

# Height over width. From the first ratio a box may hold text that runs down or up; up to the second it may just as
# well hold one narrow upright character.
MAYBE_VERTICAL = 1.5
SURELY_VERTICAL = 4.0
# A line that scores below this is tried the other way round. Nearly all upside-down lines do, and few upright ones.
LEVEL_DOUBT = 0.88
# Tall boxes are rare, and their text runs up as often as down.
VERTICAL_DOUBT = 0.97
# The scores that the other way round needs: in a trial, to count, and above that of the first reading.
PROMISING, SURE, MIN_LEAD = 0.85, 0.93, 0.03
# In line heights: how much of a doubtful line is tried the other way round.
TRIAL_LENGTH = 3
# These read just as well upside down or on their side, as themselves or as one another.
TWO_FACED = frozenset("01689bdlnopqsuxzHIMNOSWXZ一二三十口日田中工王回目")
# Telling characters by which a direction must lead before the rest of the page is not waited for.
CLEAR_LEAD = 40
MIN_WITNESSES = 5
STACK_TRIAL_SIGNS = 6


def read_boxes(recogniser: Recogniser, image: Pixels, boxes: Sequence[Quad], spread: Mapper) -> Iterator[Line]:
    """Read each as it stands, unless it surely says something in another direction."""
    firsts = recogniser.read_each(image, list(map(_likeliest, boxes)), spread)
    corners = np.array(boxes, np.float32)

    def settle(index: int) -> Line:
        box = boxes[index]
        line = _settled(recogniser, image, box, firsts[index] or recogniser.read(image, _likeliest(box)))
        return with_lost_minus(image, in_its_column(recogniser, image, line, corners))

    return iter((map if recogniser.run_all else spread)(settle, range(len(boxes))))


def _likeliest(box: Quad) -> Quad:
    width, height = sides(box)
    return box if height < MAYBE_VERTICAL * width else turned(box)


def _settled(recogniser: Recogniser, image: Pixels, box: Quad, first: Line) -> Line:
    width, height = sides(box)
    if height < MAYBE_VERTICAL * width:
        return _either_way_round(recogniser, image, first, LEVEL_DOUBT)
    level = recogniser.read(image, box) if height < SURELY_VERTICAL * width else Line("", 0.0, box)
    along = _either_way_round(recogniser, image, first, VERTICAL_DOUBT)
    # One narrow character is also some character on its side.
    if len(along.text) < 2 and level.score >= 0.5:
        return level
    return along if along.score >= min(level.score, SURE) else level


def _either_way_round(recogniser: Recogniser, image: Pixels, line: Line, doubtful: float) -> Line:
    length, across = sides(line.box)
    if line.score >= doubtful or length < MAYBE_VERTICAL * across:
        return line
    flipped = turned(line.box, 2)
    if length > (TRIAL_LENGTH + 1) * across:
        trial = recogniser.read(image, parts(flipped, [(0, TRIAL_LENGTH * across / length)])[0])
        if trial.score < PROMISING:
            return line
    other = recogniser.read(image, flipped)
    # Upside down, text loses letters. So the right way round is never much shorter.
    better = other.score > line.score + MIN_LEAD and len(other.text) > 0.7 * len(line.text)
    return other if better and _evidence(other) else line


def _evidence(line: Line) -> int:
    """Count the characters that could not have been read from another side."""
    if line.score < SURE or len(line.text) < 2:
        return 0
    return sum(character.isalnum() and character not in TWO_FACED for character in line.text)


def survey(lines: Iterator[Line], boxes: Sequence[Quad]) -> tuple[list[Line], int]:
    """Take the boxes' lines until it is plain how the text is turned. Return them, and the quarters clockwise."""
    # One long stamp up the margin is read first, but most boxes then lie the other way.
    lengths = np.array([sides(box) for box in boxes]).reshape(-1, 2)
    wide, tall = np.maximum(lengths - lengths[:, ::-1], 0).sum(axis=0)
    votes, taken = [0] * 4, []
    for line in lines:
        taken.append(line)
        votes[quarters_of(line.box)] += _evidence(line)
        first = int(tall > wide)
        if len(taken) >= MIN_WITNESSES and abs(votes[first] - votes[first + 2]) >= CLEAR_LEAD:
            return taken, max(first, first + 2, key=votes.__getitem__)
    return taken, int(np.argmax(votes))


def is_stacked(recogniser: Recogniser, image: Pixels, lines: Sequence[Line]) -> bool:
    """Whether these lines are columns of upright Chinese or Japanese signs, rather than level lines on their side."""
    longest = max(lines, key=_evidence)
    signs = [
        word for word in longest.words if unicodedata.east_asian_width(word.text[0]) == "W" and word.text.isalpha()
    ]
    if 2 * len(signs) < len(longest.text):
        return False
    signs = signs[:STACK_TRIAL_SIGNS]
    row = np.hstack([crop(image, turned(sign.box, -1), 48, 48) for sign in signs])
    upright = recogniser.read(row, whole(row)).text
    return 2 * sum(sign.text in upright for sign in signs) > len(signs)
