"""Words and their boxes, from where the recogniser saw each character."""

import re
import statistics
import unicodedata
from collections.abc import Sequence
from itertools import groupby, pairwise

from ocrserve.document.tree import Line, Quad, Word, Words
from ocrserve.ocr.geometry import parts
from ocrserve.ocr.recognise.ctc import Character

# A character is reported near its middle; its word reaches this many character pitches further.
REACH = 0.75
# Equal characters in a row.
MASK = 4
# A step between two digits that is this many times the usual one, and the most that such a word scores.
HOLE, HOLED = 2.6, 0.5
# One mark for both thousands and decimals, a point before a whole amount, or two amounts run together.
MALFORMED = re.compile(
    r"(?<![\d.,])\d{1,3}([.,])(\d{3}\1)+\d\d(?![\d.,/-])|^[.,]\d[\d,]*\.\d\d$"
    r"|^[-\d,]+\.\d{3}[\d,]*\.\d\d$|^[-\d.]+,\d{3}[\d.]*,\d\d$"
)


def with_likely_spaces(characters: Sequence[Character], threshold: float) -> list[Character]:
    """Restore the spaces whose probability is spread over several steps, so that it wins on none."""
    if threshold >= 1:
        return list(characters)
    spaced = list(characters[:1])
    for before, after in pairwise(characters):
        # Never beside punctuation, where a space would split an amount or a date.
        if after.space_before > threshold and (pair := before.text + after.text).isascii() and pair.isalnum():
            spaced.append(Character(" ", after.space_before, (before.centre + after.centre) / 2))
        spaced.append(after)
    return spaced


def find_words(characters: Sequence[Character], box: Quad, columns: int) -> Words:
    """Split a line that was read at `columns` wide. Chinese and Japanese have no spaces, so each sign is a word."""
    groups = word_groups(characters)
    if not groups:
        return Words()
    distances = [after.centre - before.centre for before, after in pairwise(c for group in groups for c in group)]
    reach = REACH * statistics.median(distances) if distances else columns
    borders = [0, *((before[-1].centre + after[0].centre) / 2 for before, after in pairwise(groups)), columns]
    spans = []
    for group, (left, right) in zip(groups, pairwise(borders), strict=True):
        end = min(right, group[-1].centre + reach, columns)
        start = min(max(left, group[0].centre - reach), end)
        spans.append((start / columns, end / columns))
    return Words(
        Word("".join([c.text for c in group]), part, _certainty(group))
        for group, part in zip(groups, parts(box, spans), strict=True)
    )


def sureness(line: Line) -> float:
    """Return its score, or its weakest word's if that is more. Wide spaces score low, as they cannot be counted."""
    return max(line.score, min(line.words.scores, default=0))


def _certainty(word: Sequence[Character]) -> float:
    """Return that of the least certain character. A mask such as XXXXXX counts as one, whose best reading tells."""
    runs = [(sign, [c.certainty for c in run]) for sign, run in groupby(word, lambda c: c.text.casefold())]
    most = HOLED if _has_hole(word) else 1
    return min(most, *[max(run) if len(run) >= MASK and not sign.isdigit() else min(run) for sign, run in runs])


def _has_hole(word: Sequence[Character]) -> bool:
    """The network passes over smudged digits, and is sure of the rest."""
    steps = [after.centre - before.centre for before, after in pairwise(word)]
    if len(steps) < 3:
        return False
    longest = max(steps)
    place = steps.index(longest)
    between = (word[place].text + word[place + 1].text).strip(".,")
    return between.isdigit() and longest > HOLE * (sum(steps) - longest) / (len(steps) - 1)


def word_groups(characters: Sequence[Character]) -> list[list[Character]]:
    groups: list[list[Character]] = [[]]
    for character in characters:
        if character.text.isspace():
            groups.append([])
        elif not character.text.isascii() and unicodedata.east_asian_width(character.text[0]) in "WF":
            groups += [[character], []]
        else:
            groups[-1].append(character)
    return [group for group in groups if group]
