"""Which numbers a person should check."""

import re
from dataclasses import replace

from ocrserve.document.tree import Line, Word, Words

# The score below which a number is doubtful. benchmarks/doubts.py gives the shares that this flags.
SURE = 0.85
# The most that a number scores when something other than the recogniser speaks against it.
SUSPECT = 0.5
# One mark for both thousands and decimals, or a point before a whole amount. It is flagged, and never put right.
MALFORMED = re.compile(r"(?<![\d.,])\d{1,3}([.,])(\d{3}\1)+\d\d(?![\d.,/-])|^[.,]\d[\d,]*\.\d\d$")


def is_number(text: str) -> bool:
    """An account's number or an amount with its currency is one, and a word with a stray digit is not."""
    digits = sum(map(str.isdecimal, text))
    return digits >= 3 or 0 < digits >= sum(map(str.isalpha, text))


def with_malformed_marked(line: Line) -> Line:
    if not any(map(MALFORMED.search, line.text.split())):
        return line
    return replace(line, words=Words(suspect(word) if MALFORMED.search(word.text) else word for word in line.words))


def suspect(word: Word) -> Word:
    return replace(word, score=min(word.score, SUSPECT))


def doubtful_numbers(line: Line) -> list[Word]:
    return [word for word in line.words if word.score < SURE and is_number(word.text)]
