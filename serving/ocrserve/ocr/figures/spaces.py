"""Spaces inside numbers. Digits stand at an even pitch, so the ink shows whether one is there."""

import re
import statistics
from dataclasses import replace
from itertools import pairwise

from ocrserve.document.tree import Line, Words, spaced_words
from ocrserve.ocr.figures.blobs import Blob, Ink, joined
from ocrserve.ocr.figures.doubts import suspect

SPLIT = re.compile(r"[0-9]\.? [0-9]|[0-9] [.,][0-9]|[0-9], [0-9]{2,3}\b")
# An amount in two halves. It is believed only if the ink shows the space.
BROKEN = re.compile(r"\d[.,] \d{3}[.,]\d\d\b|\d\. \d\d$|\d [.,]\d\d$")
# The longest step from one character to the next without a space, over the usual one. A thin space makes it 1.3.
UNSPACED = 1.17
COMMA_LEAN = 1.25


def without_false_spaces(ink: Ink, line: Line) -> Line:
    if not SPLIT.search(line.text):
        return line
    (_, first), *rest = spaced_words(line)
    text, words = first.text, [first]
    for space, word in rest:
        before = words[-1]
        if SPLIT.search(f"{before.text[-2:]}{space}{word.text[:4]}"):
            number = joined([before, word])
            step = step_to(number.text, len(before.text), ink.under(number.box))
            if step is None and BROKEN.search(f"{before.text} {word.text}"):
                words[-1], word = suspect(before), suspect(word)
            elif step is not None and step < UNSPACED:
                text += word.text
                # Three digits have only one other step to go by.
                words[-1] = suspect(number) if len(number.text) == 3 and number.text.isdecimal() else number
                continue
        text += space + word.text
        words.append(word)
    return replace(line, text=text, words=Words(words))


def step_to(text: str, place: int, blobs: list[Blob]) -> float | None:
    """Return the step to the character at `place` over the usual one, if each character has its own blob."""
    if len(blobs) != len(text):
        return None
    height = max(blob.height for blob in blobs)
    if [blob.height < 0.65 * height for blob in blobs] != [sign in ".,-" for sign in text]:
        return None
    steps = [after.centre - before.centre for before, after in pairwise(blobs)]
    step = steps[place - 1]
    # A point stands midway between its digits, and a comma's tail leans left.
    if text[place - 1] in ".,":
        return step / max(steps[place - 2], 1) / (COMMA_LEAN if text[place - 1] == "," else 1)
    if text[place] in ".,":
        return step / max(steps[place], 1)
    usual = [other for at, other in enumerate(steps) if at != place - 1 and text[at : at + 2].isdecimal()]
    return step / max(statistics.median(usual), 1) if usual else None
