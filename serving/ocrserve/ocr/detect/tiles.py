"""The detector's map of a picture of any size, from overlapping tiles."""

import math
from functools import partial
from itertools import pairwise, product
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrserve.ocr.network import Mapper, Network, Pixels

# The network halves its input five times.
SIDE_STEP = 32
# Bounds the network's working memory.
MAX_TILE_PIXELS = 1280 * 1280
# Core ML wants a bound on each side.
MAX_TILE_SIDE = 2560
# What a tile sees of its neighbour. The map is kept only where the network had this much context.
CONTEXT = 96
# Grey levels. A tile with less is bare paper.
MIN_CONTRAST = 8
# What one more run of the network costs, in the pixels that it could see meanwhile.
RUN_PIXELS = 40_000

Spots = NDArray[Any]
"""[N, 4]: left, top, right and bottom."""


class Span(NamedTuple):
    seen: slice
    kept: slice

    @property
    def kept_of_seen(self) -> slice:
        return slice(self.kept.start - self.seen.start, self.kept.stop - self.seen.start)


def text_map(network: Network, image: Pixels, spread: Mapper, *, alone: bool = False) -> NDArray[np.float32]:
    """Both sides are multiples of `SIDE_STEP`. Maps are joined, not boxes, so a seam can cut or double no line."""
    tiles = tiles_of(*image.shape[:2])
    if len(tiles) == 1:
        ((whole,),) = spread(partial(network.run, alone=alone), [image[None]])
        return _widened(whole[0])
    probability = np.zeros(image.shape[:2], np.float32)

    def fill(tile: tuple[Span, Span]) -> None:
        rows, columns = tile
        pixels = image[rows.seen, columns.seen]
        if np.ptp(pixels) >= MIN_CONTRAST:
            (found,) = network.run(pixels[None])
            probability[rows.kept, columns.kept] = _widened(found[0, rows.kept_of_seen, columns.kept_of_seen])

    list(spread(fill, tiles))
    return probability


def _widened(probability: NDArray[Any]) -> NDArray[np.float32]:
    """NumPy takes 4 ms to convert a page's map from FP16. Moving the bits is exact from 0.0001 up."""
    if probability.dtype != np.float16:
        return np.asarray(probability, np.float32)
    bits = probability.view(np.int16).astype(np.int32)
    bits <<= 13
    bits += (127 - 15) << 23
    return bits.view(np.float32)


def text_map_around(network: Network, image: Pixels, spots: Spots, spread: Mapper) -> NDArray[np.float32]:
    """The map is left empty far from the spots, if that saves time."""
    wanted = np.zeros(np.array(image.shape[:2]) // SIDE_STEP, np.uint8)
    for left, top, right, bottom in (spots // SIDE_STEP + [-1, -1, 2, 2]).clip(min=0).astype(int).tolist():
        wanted[top:bottom, left:right] = 1
    windows = SIDE_STEP * cv2.connectedComponentsWithStats(wanted)[2][1:, :4].astype(int)
    if (windows[:, 2] * windows[:, 3] + RUN_PIXELS).sum() > image.shape[0] * image.shape[1]:
        return text_map(network, image, spread)
    probability = np.zeros(image.shape[:2], np.float32)
    # The largest comes last, as it may hold others.
    for left, top, width, height in sorted(windows.tolist(), key=lambda window: window[2] * window[3]):
        part = np.s_[top : top + height, left : left + width]
        probability[part] = text_map(network, np.ascontiguousarray(image[part]), spread)
    return probability


def tiles_of(height: int, width: int) -> list[tuple[Span, Span]]:
    side = math.isqrt(MAX_TILE_PIXELS)
    # Tiles of a strip are as long as its narrowness allows.
    rows = _spans(height, MAX_TILE_PIXELS // min(width, side))
    return list(product(rows, _spans(width, MAX_TILE_PIXELS // max(row.seen.stop - row.seen.start for row in rows))))


def _spans(length: int, longest: int) -> list[Span]:
    steps, longest = length // SIDE_STEP, min(longest, MAX_TILE_SIDE)
    count = 1 if length <= longest else math.ceil(steps / ((longest - 2 * CONTEXT) // SIDE_STEP))
    seams = [steps * index // count * SIDE_STEP for index in range(count + 1)]
    return [Span(slice(max(a - CONTEXT, 0), min(b + CONTEXT, length)), slice(a, b)) for a, b in pairwise(seams)]
