"""CTC decoding: from a class at every step to characters with positions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BLANK = 0
# Columns of the network's input for each step of its output.
STEP_WIDTH = 8


class Steps(NamedTuple):
    """At each step along a line: the best class, its probability, and the probability of a space."""

    classes: NDArray[np.int32]
    probabilities: NDArray[np.float32]
    spaces: NDArray[np.float32]


@dataclass(frozen=True)
class Character:
    text: str
    probability: float
    centre: float
    """Columns from the start of the line."""
    space_before: float = 0.0
    """The probability of a space on any step between the character before and this one."""
    steps: int = 1
    """For how many steps in a row it was the best class."""


def alphabet_of(dictionary: Sequence[str]) -> tuple[str, ...]:
    """Return the text of each class: the blank, the dictionary, then the space."""
    return ("", *dictionary, " ")


def decode(steps: Steps, alphabet: Sequence[str]) -> list[Character]:
    """Merge repeats, drop blanks, and trim white space from both ends."""
    starts = np.flatnonzero(np.diff(steps.classes, prepend=-1))
    ends = np.append(starts[1:], len(steps.classes))
    kept = steps.classes[starts] != BLANK
    starts, ends = starts[kept], ends[kept]
    log_no_space = np.cumsum(np.log1p(-np.minimum(steps.spaces, 0.999), dtype=np.float64))
    before = np.append(starts[:1], ends[:-1] - 1)
    columns = zip(
        steps.classes[starts].tolist(),
        steps.probabilities[starts].tolist(),
        ((starts + ends) * STEP_WIDTH / 2).tolist(),
        (-np.expm1(log_no_space[starts] - log_no_space[before])).tolist(),
        (ends - starts).tolist(),
        strict=True,
    )
    characters = [Character(alphabet[index], *measures) for index, *measures in columns]
    inked = [index for index, character in enumerate(characters) if not character.text.isspace()]
    if len(inked) == 1:
        # The first of a character's steps is often weak, and a lone digit has no neighbours to make up for it.
        peak = steps.probabilities[starts[inked[0]] : ends[inked[0]]].max()
        return [replace(characters[inked[0]], probability=float(peak))]
    return characters[inked[0] : inked[-1] + 1] if inked else []


def may_hide_a_digit(characters: Sequence[Character]) -> bool:
    """Equal characters need a blank step between them, so in a narrowed line 000000 can come out as 00000.

    The sign of it is a digit that takes two steps, or a run of one digit that takes three. The score stays high.
    """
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
