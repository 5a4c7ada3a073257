"""The detector's map of a picture of any size, from overlapping tiles."""

import math
from functools import partial
from itertools import pairwise, product
from typing import Any, NamedTuple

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
