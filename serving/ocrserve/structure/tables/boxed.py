"""Where rules cross to make a grid."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from ocrserve.structure.sheet import Area
from ocrserve.structure.tables import kinds
from ocrserve.structure.tables.phrases import Line
from ocrserve.structure.tables.rules import TOUCH, Rules

# A title within the frame has no more words than this. What is longer is a caption or a note.
TITLE_WORDS = 8


def frames_of(rules: Rules, size: float) -> list[Area]:
    """Return the area of each set of rules that touch, if one runs down inside it. The smallest comes first."""
    if not rules.across or not rules.down:
        return []
    across, down, reach = np.array(rules.across), np.array(rules.down), TOUCH * size
    touching = (across[:, 1:2] - reach < down[:, 0]) & (across[:, 2:] + reach > down[:, 0])
    touching &= (down[:, 1] - reach < across[:, :1]) & (down[:, 2] + reach > across[:, :1])
    frames, waiting = [], touching.any(axis=0)
    while waiting.any():
        members = np.arange(len(down)) == waiting.argmax()
        while (grown := touching[crossing := touching[:, members].any(axis=1)].any(axis=0)).sum() > members.sum():
            members = grown
        waiting &= ~members
        left, right = across[crossing, 1].min(), across[crossing, 2].max()
        inner = down[members & (down[:, 0] > left + size) & (down[:, 0] < right - size)]
        if len(inner):
            frames.append(Area(float(left), float(down[members, 1].min()), float(right), float(down[members, 2].max())))
    return sorted(frames, key=lambda frame: (frame.right - frame.left) * (frame.bottom - frame.top))


def parts_of(lines: Sequence[Line], frame: Area, rules: Rules, size: float) -> list[list[Line]]:
    """Return the lines of each table in a frame, which may also hold captions, notes and paragraphs."""
    runs = [
        (walled, list(run))
        for walled, run in groupby(
            lines, lambda n: bool(rules.down_between(frame.left + size, frame.right - size, n.middle))
        )
    ]
    parts: list[list[Line]] = [[]]
    for number, (walled, run) in enumerate(runs):
        if walled:
            parts[-1] += run
            continue
        bands = [run[:1]]
        for line in run[1:]:
            if rules.share_across(bands[-1][-1].middle, line.middle, frame.left, frame.right) > 0.5:
                bands.append([])
            bands[-1].append(line)
        for band in bands:
            if _is_aside(band, outer=number in (0, len(runs) - 1), last=number == len(runs) - 1):
                parts.append([])
            else:
                parts[-1] += band
    return [part for part in parts if part[1:]]


def _is_aside(band: Sequence[Line], *, outer: bool, last: bool) -> bool:
    if any(line.is_caption for line in band):
        return True
    if all(line.phrases[1:] for line in band) or any(line.holds_data for line in band):
        return False
    words = sum(kinds.word_count(phrase.text) for line in band for phrase in line.phrases)
    return last or words > (TITLE_WORDS if outer else 4 * TITLE_WORDS)
