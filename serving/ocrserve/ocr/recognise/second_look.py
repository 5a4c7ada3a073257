"""Which words of a quick reading are worth reading again, and putting the new reading in their place."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ocrserve.ocr.recognise import ctc
from ocrserve.ocr.recognise.ctc import Character
from ocrserve.ocr.recognise.words import word_groups

# In columns of the quick reading. The second sees this much to each side of a stretch.
CONTEXT = 24
# Stretches that are closer are read as one.
NEAR = 64
NO_SPACE, SURE_SPACE = 0.1, 0.9
# The quick reading can be sure of "O.00".
LETTER_FOR_DIGIT = re.compile(r"[OoIl][.,]?\d|\d[.,]?[OoIl]")
AS_DIGITS, AS_PLAIN = str.maketrans("OoIl", "0011"), str.maketrans("\N{FULLWIDTH COLON}", ":")
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
# A number is read again sooner than a word: this power makes 0.7 into 0.9.
NUMBER_CARE = 0.3
# Where two readings of a number disagree, the doubt in the second counts this many times: 0.98 becomes 0.85.
DISPUTE = 8


class Stretch(NamedTuple):
    """Columns of the quick reading."""

    left: float
    right: float


def doubtful_stretches(characters: Sequence[Character], sure: float) -> list[Stretch]:
    """Return the words with a character less probable than `sure`, or with a mistake that scores do not show."""
    words = word_groups(characters)
    if not words:
        return [Stretch(0, math.inf)]
    borders = [0, *((before[-1].centre + after[0].centre) / 2 for before, after in pairwise(words)), math.inf]
    stretches: list[Stretch] = []
    beside_gaps = _digits_at_doubtful_gaps(characters)
    for word, (left, right) in zip(words, pairwise(borders), strict=True):
        text = "".join([character.text for character in word])
        weak = min([character.probability for character in word]) < (sure**NUMBER_CARE if NUMBER.search(text) else sure)
        mixed = LETTER_FOR_DIGIT.search(text)
        if weak or mixed or ctc.may_hide_a_character(word) or beside_gaps.intersection(word):
            joins = stretches and left - stretches[-1].right < NEAR
            stretches.append(Stretch(stretches.pop().left if joins else left, right))
    return stretches


def _digits_at_doubtful_gaps(characters: Sequence[Character]) -> set[Character]:
    """A space that may or may not be there decides between one number and two."""
    inked = [(place, character) for place, character in enumerate(characters) if not character.text.isspace()]
    digits: set[Character] = set()
    for (place, before), (next_place, after) in pairwise(inked):
        space = after.space_before if next_place == place + 1 else characters[place + 1].probability
        if before.text.isdigit() and after.text.isdigit() and NO_SPACE < space < SURE_SPACE:
            digits |= {before, after}
    return digits


def with_context(stretch: Stretch, columns: int) -> Stretch:
    return Stretch(max(0, stretch.left - CONTEXT), min(columns, stretch.right + CONTEXT))


def corrected(characters: Sequence[Character], stretch: Stretch, again: Sequence[Character]) -> list[Character]:
    """`again` is the reading of the stretch with its context, in the same columns. The spaces around it stay."""
    old, new = (_inked_within(reading, stretch) for reading in (characters, again))
    if not old or not new:
        return list(characters or again)
    better = _weighed(again[new[0] : new[-1] + 1], characters[old[0] : old[-1] + 1])
    return [*characters[: old[0]], *better, *characters[old[-1] + 1 :]]


def _weighed(second: Sequence[Character], first: Sequence[Character]) -> list[Character]:
    """Return the better reading, less certain of the numbers that the other did not give."""
    before, text = ("".join([character.text[:1] for character in reading]) for reading in (first, second))
    # Out of its line, a word more often gets a letter for a digit, or a Chinese colon.
    if text != before and text.translate(AS_DIGITS if LETTER_FOR_DIGIT.search(text) else AS_PLAIN) == before:
        return list(first)
    # With nothing hidden or mixed up, the surer reading of a number is more often the right one.
    alike = len(text) == len(before) and NUMBER.search(before) and not LETTER_FOR_DIGIT.search(before)
    if alike and min([c.certainty for c in first]) > min([c.certainty for c in second]):
        before, text, second = text, before, first
    known, weighed = NUMBER.findall(before), list(second)
    for number in NUMBER.finditer(text):
        if number[0] not in known:
            part = slice(*number.span())
            weighed[part] = [c._replace(certainty=c.certainty**DISPUTE) for c in second[part]]
    return weighed


def _inked_within(characters: Sequence[Character], stretch: Stretch) -> list[int]:
    return [
        place
        for place, character in enumerate(characters)
        if stretch.left <= character.centre < stretch.right and not character.text.isspace()
    ]
