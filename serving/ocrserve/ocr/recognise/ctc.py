"""CTC decoding: from a class at every step to characters with positions."""

import math
import operator
import re
import statistics
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BLANK = 0
# Columns of the network's input for each step of its output.
STEP_WIDTH = 8
THIN_PAIR = re.compile("[fit]l|l[fit]")
DOUBLED_THIN = frozenset("lft")
# A word whose characters are all this probable has lost no letter.
CLEAN = 0.9


class Steps(NamedTuple):
    """At each step along a line: the best class, its probability, and the probability of a space."""

    classes: NDArray[np.int32]
    probabilities: NDArray[np.float32]
    spaces: NDArray[np.float32]


class Character(NamedTuple):
    text: str
    probability: float
    centre: float
    """Columns from the start of the line."""
    space_before: float = 0.0
    """The probability of a space on any step between the character before and this one."""
    steps: int = 1
    """For how many steps in a row it was the best class."""
    certainty: float = 1.0
    """The best of its steps' probabilities. `probability` is the first, which is often weak on the cleanest print."""
    clearance: float = 1.0
    """The probability that the most doubtful blank step beside it holds no character."""


def alphabet_of(dictionary: Sequence[str]) -> tuple[str, ...]:
    """Return the text of each class: the blank, the dictionary, then the space."""
    return ("", *dictionary, " ")


def decode(steps: Steps, alphabet: Sequence[str]) -> list[Character]:
    """Merge repeats, drop blanks, and trim white space from both ends."""
    # A line has too few steps for NumPy to pay.
    classes, probabilities, spaces = (values.tolist() for values in steps)
    characters: list[Character] = []
    start, no_space, clearance = 0, 1.0, 1.0
    for end, index in enumerate(classes, 1):
        if end < len(classes) and classes[end] == index:
            continue
        if index == BLANK:
            no_space *= math.prod([1 - space for space in spaces[start:end]])
            clearance = min(map(operator.add, probabilities[start:end], spaces[start:end]))
            if characters and clearance < characters[-1].clearance:
                characters[-1] = characters[-1]._replace(clearance=clearance)
        else:
            space_before = 1 - no_space * (1 - spaces[start]) if characters else 0.0
            centre = (start + end) * STEP_WIDTH / 2
            own = probabilities[start:end]
            characters.append(Character(alphabet[index], own[0], centre, space_before, len(own), max(own), clearance))
            no_space = clearance = 1.0
        start = end
    inked = [place for place, character in enumerate(characters) if not character.text.isspace()]
    if len(inked) == 1:
        # The first of a character's steps is often weak, and a lone digit has no neighbours to make up for it.
        lone = characters[inked[0]]
        return [lone._replace(probability=lone.certainty)]
    return characters[inked[0] : inked[-1] + 1] if inked else []


def score_of(characters: Sequence[Character]) -> float:
    return min(statistics.fmean([character.probability for character in characters]), 1.0) if characters else 0.0


def may_hide_a_character(characters: Sequence[Character]) -> bool:
    """Equal characters need a blank step between them, so in a narrowed line 000000 can come out as 00000.

    The sign of it is a digit that takes two steps, or a run of one digit that takes three. The score stays high.
    Thin letters are narrower than a step, so "will" can come out as "wil" with only a slight doubt.
    """
    if min([character.probability for character in characters], default=1) < CLEAN and (
        THIN_PAIR.search("".join([character.text for character in characters]))
        or any(character.steps >= 2 and character.text in DOUBLED_THIN for character in characters)
    ):
        return True
    runs = groupby(characters, key=lambda character: character.text)
    digit_steps = ([character.steps for character in run] for text, run in runs if text.isdigit())
    return any(max(steps) >= 2 or len(steps) >= 3 for steps in digit_steps)


def join(left: Steps, right: Steps, start: int) -> Steps:
    """Join two overlapping readings, of which `right` begins at step `start` of `left`."""
    shared = left.classes[start:]
    agree = shared == right.classes[: len(shared)]
    # Two readings may place one character a step apart, so a blind cut could double or drop it. A character that
    # both put at the same step is a safe seam; the ends of the overlap are not, as they cut through letters.
    from_middle = np.abs(np.arange(len(shared)) - (len(shared) - 1) / 2) / len(shared)
    merit = agree + 0.3 * (agree & (shared != BLANK)) - from_middle
    seam = int(np.argmax(merit))
    return Steps._make(np.concatenate([a[: start + seam], b[seam:]]) for a, b in zip(left, right, strict=True))
