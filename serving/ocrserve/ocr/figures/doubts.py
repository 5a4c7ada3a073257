"""Which numbers a person should check."""

from dataclasses import replace

import numpy as np

from ocrserve.document.tree import Line, Word, Words
from ocrserve.ocr.figures.blobs import Ink
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.recognise.words import MALFORMED

# The score below which a number is doubtful. benchmarks/doubts.py gives the shares that this flags.
SURE = 0.85
# The score of a number that the ink speaks against, and of a weak one that it bears out.
SUSPECT, CONFIRMED = 0.5, 0.9
# The share of the ink's darkness that the inside of a 0 may have.
HOLLOW = 0.3


def is_number(text: str) -> bool:
    """An account's number or an amount with its currency is one, and a word with a stray digit is not."""
    digits = sum(map(str.isdecimal, text))
    return digits >= 3 or 0 < digits >= sum(map(str.isalpha, text))


def with_malformed_marked(line: Line) -> Line:
    if not any(map(MALFORMED.search, line.text.split())):
        return line
    return replace(line, words=Words(suspect(word) if MALFORMED.search(word.text) else word for word in line.words))


def with_zero_confirmed(grey: Pixels, line: Line) -> Line:
    """A lone 0 scores low on the cleanest page, since it could be an O. No other digit is hollow all through."""
    if line.text != "0" or not doubtful_numbers(line) or len((ink := Ink(grey, line.box)).blobs) != 1:
        return line
    (ring,) = ink.blobs
    middle = ink.grey[ring.top + ring.height // 4 : ring.bottom - ring.height // 4, ring.left : ring.right]
    darkest, paper = np.percentile(ink.grey, [2, 75])
    if ring.width < 6 or middle[:, ring.width // 2].min() < paper - HOLLOW * (paper - darkest):
        return line
    return replace(line, words=Words(replace(word, score=CONFIRMED) for word in line.words))


def suspect(word: Word) -> Word:
    return replace(word, score=min(word.score, SUSPECT))


def doubtful_numbers(line: Line) -> list[Word]:
    if min(line.words.scores, default=SURE) >= SURE:
        return []
    return [word for word in line.words if word.score < SURE and is_number(word.text)]
