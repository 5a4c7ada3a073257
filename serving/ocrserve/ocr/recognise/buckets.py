"""Fitting a line of any length to a network's fixed widths."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ocrserve.ocr.network import Pixels
from ocrserve.ocr.recognise.ctc import STEP_WIDTH
from ocrserve.ocr.shades import as_rgb

# What the network's normalisation turns into zero, as in its training.
PADDING_GREY = 128
# Columns that neighbouring pieces of a long line share: several characters, so that each is whole in one piece.
OVERLAP = 96


class Piece(NamedTuple):
    start: int
    """Its first column in the scaled line."""
    bucket: int


class Fit(NamedTuple):
    columns: int
    """The width to scale the line to."""
    pieces: tuple[Piece, ...]


def fit(natural: float, widths: Sequence[int], squeeze: float) -> Fit:
    """Place a line that is `natural` columns wide at the network's height, and may shrink to `squeeze` of that."""
    needed = max(1, math.ceil(natural * squeeze))
    stride = widths[-1] - min(OVERLAP, widths[-1] // (2 * STEP_WIDTH) * STEP_WIDTH)
    pieces = [Piece(0, widths[-1])]
    while pieces[-1].start + widths[-1] < needed:
        pieces.append(Piece(pieces[-1].start + stride, widths[-1]))
    start = pieces[-1].start
    pieces[-1] = Piece(start, next(width for width in widths if start + width >= needed))
    # Spare columns cost the same whatever they hold, so the line is squeezed no more than its bucket demands.
    return Fit(min(max(1, math.ceil(natural)), start + pieces[-1].bucket), tuple(pieces))


def batch(lines: Sequence[Pixels], bucket: int) -> Pixels:
    canvas = np.full((len(lines), lines[0].shape[0], bucket, 3), PADDING_GREY, np.uint8)
    for row, line in zip(canvas, lines, strict=True):
        row[:, : line.shape[1]] = as_rgb(line)
    return canvas


def unpadded(line: Pixels) -> Pixels:
    """Return a line without the grey on its right; at least one column stays."""
    content = np.flatnonzero((line != PADDING_GREY).any(axis=(0, 2)))
    return line[:, : content[-1] + 1 if len(content) else 1]
