"""Which words of a quick reading are worth reading again, and putting the new reading in their place."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ocrserve.ocr.recognise import ctc
from ocrserve.ocr.recognise.ctc import Character
from ocrserve.ocr.recognise.words import MALFORMED, word_groups

# In columns of the quick reading. The second sees this much to each side of a stretch.
CONTEXT = 24
# Stretches that are closer are read as one.
NEAR = 56
# A page that is doubtful over more than this share is read whole, as its other words and its spaces are no safer.
MOSTLY = 0.55
NO_SPACE, SURE_SPACE = 0.1, 0.98
# The quick reading can be sure of "O.00".
LETTER_FOR_DIGIT = re.compile(r"[OoIl][.,]?\d|\d[.,]?[OoIl]")
AS_DIGITS, AS_PLAIN = str.maketrans("OoIl", "0011"), str.maketrans("\N{FULLWIDTH COLON}", ":")
DIGIT, NUMBER = re.compile(r"\d"), re.compile(r"\d+(?:[.,]\d+)*")
# Where no spelling helps, less doubt is enough. These powers make 0.85 into 0.97 for a digit, and into 0.92 for the
# blank beside one or a sign outside ASCII.
NUMBER_CARE, CARE = 0.19, 0.5
# Where two readings of a number disagree, the doubt in the second counts this many times: 0.98 becomes 0.85.
DISPUTE = 8
CLEAR_LEAD, SURE_DIGIT = 0.25, 0.97


class Stretch(NamedTuple):
    """Columns of the quick reading."""

    left: float
    right: float


def looks_at_page(
    drafts: Sequence[Sequence[Character]], columns: Sequence[int], sure: float
) -> list[tuple[int, Stretch]]:
    """Return what to read again, each with the place of its line."""
    looks = [(line, stretch) for line, draft in enumerate(drafts) for stretch in doubtful_stretches(draft, sure)]
    seen = sum(right - left for left, right in (with_context(stretch, columns[line]) for line, stretch in looks))
    return [(line, Stretch(0, math.inf)) for line in range(len(drafts))] if seen > MOSTLY * sum(columns) else looks


def doubtful_stretches(characters: Sequence[Character], sure: float) -> list[Stretch]:
    """Return the words with a character less probable than `sure`, or with a mistake that scores do not show."""
    words = word_groups(characters)
    if not words:
        return [Stretch(0, math.inf)]
    borders = [0, *((before[-1].centre + after[0].centre) / 2 for before, after in pairwise(words)), math.inf]
    stretches: list[Stretch] = []
    beside_gaps = _digits_at_doubtful_gaps(characters)
    for word, (left, right) in zip(words, pairwise(borders), strict=True):
        if _is_doubtful(word, sure) or beside_gaps.intersection(word):
            joins = stretches and left - stretches[-1].right < NEAR
            stretches.append(Stretch(stretches.pop().left if joins else left, right))
    return stretches


def _is_doubtful(word: Sequence[Character], sure: float) -> bool:
    text = "".join([character.text for character in word])
    least = min([character.certainty for character in word])
    if NUMBER.search(text):
        weak = least < sure**NUMBER_CARE or min([character.clearance for character in word]) < sure**CARE
    else:
        weak = least < (sure if text.isascii() else sure**CARE)
    return bool(weak or LETTER_FOR_DIGIT.search(text) or ctc.may_hide_a_character(word))


def _digits_at_doubtful_gaps(characters: Sequence[Character]) -> set[Character]:
    """A space that may or may not be there decides between one number and two."""
    inked = [(place, character) for place, character in enumerate(characters) if not character.text.isspace()]
    digits: set[Character] = set()
    for (place, before), (next_place, after) in pairwise(inked):
        space = after.space_before if next_place == place + 1 else characters[place + 1].probability
        if (before.text.isdigit() or before.text == ".") and after.text.isdigit() and NO_SPACE < space < SURE_SPACE:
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
    if any(_is_passed_over(word, second) for word in word_groups(first)):
        return list(first)
    # Out of its line, a word more often gets a letter for a digit, or a Chinese colon.
    if text != before and text.translate(AS_DIGITS if LETTER_FOR_DIGIT.search(text) else AS_PLAIN) == before:
        return list(first)
    if _has_the_likelier_number(first, second, before, text):
        before, text, second = text, before, first
    if text == before:
        # A point is often faint to one of them. Two that agree on it are enough.
        return [
            max(a, b, key=lambda c: c.certainty) if b.text in ".," else b for a, b in zip(first, second, strict=True)
        ]
    known, weighed = NUMBER.findall(before), list(second)
    for number in NUMBER.finditer(text):
        if number[0] not in known:
            part = slice(*number.span())
            weighed[part] = [c._replace(certainty=c.certainty**DISPUTE) for c in second[part]]
    return weighed


def _has_the_likelier_number(first: Sequence[Character], second: Sequence[Character], own: str, other: str) -> bool:
    """It has if they differ only in digits and it is far surer of those, or only in marks and it is well formed."""
    if own.replace(",", ".") == other.replace(",", "."):
        return bool(MALFORMED.search(other) and not MALFORMED.search(own))
    alike = NUMBER.search(own) and DIGIT.sub("0", own) == DIGIT.sub("0", other)
    leads = (a.certainty - b.certainty for a, b in zip(first, second, strict=True) if a.text != b.text)
    return bool(alike) and sum(leads) > CLEAR_LEAD


def _is_passed_over(word: Sequence[Character], reading: Sequence[Character]) -> bool:
    """Whether it is a sure number where that reading has nothing."""
    place = Stretch(word[0].centre - CONTEXT / 2, word[-1].centre + CONTEXT / 2)
    return any(c.text.isdigit() and c.certainty > SURE_DIGIT for c in word) and not _inked_within(reading, place)


def _inked_within(characters: Sequence[Character], stretch: Stretch) -> list[int]:
    return [
        place
        for place, character in enumerate(characters)
        if stretch.left <= character.centre < stretch.right and not character.text.isspace()
    ]
