"""A lone digit in a table's column. Alone, a 0 is as likely an O, so it is read again beside its neighbours."""

import re

import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import Line, Word, Words
from ocrserve.ocr.geometry import crop, sides, whole
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.recognise.recogniser import Recogniser

# The scores from which a character needs no second reading, and from which that counts.
SURE, READ = 0.9, 0.8
# What a 0 or a 1 may come as, even with a high score.
LOOKALIKES = frozenset("OoIl|日")
# In box heights: the longest box of one character; a neighbour's length, distance and difference in height.
LONE, SHORT, NEAR, UNLIKE = 1.4, 4, 5, 0.25
NEIGHBOURS = 4
HEIGHT = 48
FIGURES = re.compile(r"[-+0-9.,% ]+[0-9]")


def in_its_column(recogniser: Recogniser, image: Pixels, line: Line, boxes: NDArray[np.float32]) -> Line:
    """Return it as a digit, if it is doubtful and reads as one after the numbers above and below it."""
    length, height = sides(line.box)
    if len(line.text) > 1 or length > LONE * height or (line.score >= SURE and line.text not in LOOKALIKES):
        return line
    lengths, heights = (np.linalg.norm(boxes[:, corner] - boxes[:, 0], axis=1) for corner in (1, 3))
    aside, away = np.abs((boxes[:, 0] + boxes[:, 2]) / 2 - line.box.mean(axis=0)).T
    alike = (lengths < SHORT * height) & (np.abs(heights - height) < UNLIKE * height)
    near = np.flatnonzero(alike & (aside < lengths / 2) & (away > height / 2) & (away < NEAR * height))
    if len(near) < 2:
        return line
    cells = [*boxes[near[np.argsort(away[near])[:NEIGHBOURS]]], line.box]
    crops = [crop(image, box, max(1, round(HEIGHT * sides(box)[0] / sides(box)[1])), HEIGHT) for box in cells]
    row = np.hstack(crops)
    again = recogniser.read(row, whole(row))
    if not FIGURES.fullmatch(again.text) or again.score < READ:
        return line
    *_, last = again.words
    # The last digit may be a neighbour's, if this box gave none. And two readings that disagree settle nothing.
    is_own = last.box[1, 0] > row.shape[1] - 0.6 * crops[-1].shape[1]
    if not is_own or (line.text.isdecimal() and line.text != last.text[-1]):
        return line
    return Line(last.text[-1], last.score, line.box, Words([Word(last.text[-1], line.box, last.score)]))
