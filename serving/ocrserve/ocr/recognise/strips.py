"""Packing lines side by side into a network's few fixed widths, so that hardly a column is padding."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ocrserve.ocr.network import Mapper, Network, Pixels
from ocrserve.ocr.recognise import ctc
from ocrserve.ocr.recognise.buckets import OVERLAP, PADDING_GREY
from ocrserve.ocr.recognise.ctc import STEP_WIDTH
from ocrserve.ocr.shades import as_rgb

# Columns of the input for each of the backbone's.
BACKBONE_STRIDE = 4
# Grey columns after each line. Half are its own, as its last character may come late. The rest part it from the next.
GAP = STEP_WIDTH
# Lines in a strip. One more place holds the columns of none.
PLACES = 31
# A line that is cut pays for the overlap, so it leaves less room than this empty.
MIN_ROOM_TO_CUT = 3 * OVERLAP


class Slot(NamedTuple):
    line: int
    start: int
    """Its first column in the line."""
    columns: int
    left: int
    """Its first column in the strip."""


def pack(lengths: Sequence[int], width: int) -> list[list[Slot]]:
    """Place lines, whose lengths are whole steps, in the first strip with room. Long ones go on in the next strip."""
    strips: list[list[Slot]] = []
    unfilled: list[list[Slot]] = []

    def room(strip: list[Slot]) -> int:
        return width - (used(strip) + GAP if strip else 0) if len(strip) < PLACES else 0

    for line, length in enumerate(lengths):
        start = 0
        while True:
            rest = length - start
            strip = next((strip for strip in unfilled if room(strip) >= rest), None)
            if strip is None and not start and 2 * rest > width:
                strip = next((strip for strip in unfilled if room(strip) >= MIN_ROOM_TO_CUT), None)
            if strip is None:
                strips.append(strip := [])
                unfilled = [*(other for other in unfilled if room(other) > GAP), strip]
            strip.append(Slot(line, start, columns := min(rest, room(strip)), width - room(strip)))
            if columns == rest:
                break
            start += columns - OVERLAP
    return strips


def used(strip: Sequence[Slot]) -> int:
    return strip[-1].left + strip[-1].columns


def read_strips(
    network: Network, strips: Sequence[Sequence[Slot]], pixels_of: Callable[[int], Pixels], spread: Mapper = map
) -> dict[int, ctc.Steps]:
    """Return the steps of each line. The network takes one more row than the lines have, which numbers them."""

    def read(strip: Sequence[Slot]) -> list[tuple[Slot, ctc.Steps]]:
        rows, width = next(shape for shape in network.shapes if shape[1] >= used(strip))
        canvas = np.full((rows, width, 3), PADDING_GREY, np.uint8)
        canvas[-1] = PLACES
        for place, (line, start, columns, left) in enumerate(strip):
            canvas[:-1, left : left + columns] = as_rgb(pixels_of(line)[:, start : start + columns])
            canvas[-1, left : left + columns + BACKBONE_STRIDE] = place
        outputs = [output[0] for output in network.run(canvas[None])]
        steps = [slice(slot.left // STEP_WIDTH, (slot.left + slot.columns) // STEP_WIDTH + 1) for slot in strip]
        return [(slot, ctc.Steps(*(o[part] for o in outputs))) for slot, part in zip(strip, steps, strict=True)]

    lines: dict[int, ctc.Steps] = {}
    for slot, steps in sorted((piece for pieces in spread(read, strips) for piece in pieces), key=lambda p: p[0]):
        lines[slot.line] = ctc.join(lines[slot.line], steps, slot.start // STEP_WIDTH) if slot.start else steps
    return lines
