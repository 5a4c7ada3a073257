"""The chosen pages of a file, before they are decoded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrserve.ocr.network import Pixels

# Characters that one glyph may stand for.
MAX_CLUSTER = 10
# A glyph of a PDF's typed text. Lengths are in the page's pixels.
GLYPH = np.dtype(
    [
        ("text", f"U{MAX_CLUSTER}"),
        # Left, top, right and bottom of its ink.
        ("box", "f4", 4),
        ("origin", "f4", 2),
        # Radians, clockwise.
        ("angle", "f4"),
        ("advance", "f4"),
        ("em", "f4"),
        # The width and the height of its ink in the font, in ems.
        ("shape", "f4", 2),
        ("font", "i4"),
        # Glyphs that one operator draws share a span, and those that are stored with no space between them a run.
        ("span", "i4"),
        ("run", "i4"),
        # Its place among the `layers`.
        ("layer", "u1"),
        # The font has no map for it, so its code stands in.
        ("guessed", "?"),
        # The page gives a text in place of the font's.
        ("replaced", "?"),
        # Its text cannot be what the page shows there.
        ("doubtful", "?"),
    ]
)
Glyphs = NDArray[Any]


@dataclass(frozen=True)
class TypedText:
    glyphs: Glyphs
    """Those that can be seen, in the order in which they are stored."""
    fonts: list[str]
    bare: Pixels
    """The page without any typed text."""
    layers: Sequence[Pixels]
    """Pictures of the page that together have all glyphs, and none on top of another."""
    complete: bool
    """Whether the glyphs account for all that `bare` lacks."""


@dataclass(frozen=True)
class Sheet:
    """A page, and what its PDF says of it. With typed text, both pictures may be grey [height, width]."""

    pixels: Pixels
    typed: TypedText | None = None
    damaged: Sequence[Sequence[float]] = ()
    """Left, top, right and bottom of each image that does not decode."""


@dataclass(frozen=True)
class SourcePage:
    number: int
    pixel_count: int
    decode: Callable[[], Pixels]
    pages_in_file: int = 1
    examine: Callable[[], Sheet] | None = None
    """Takes the place of `decode` where a PDF's page is to be read."""


@dataclass(frozen=True)
class PagePlan:
    """What a decoder process says of a page. `draw` takes the opened file, and gives RGB or grey [height, width]."""

    number: int
    pixel_count: int
    draw: Callable[[Any], Pixels]
    pages_in_file: int = 1
    offset: int = 0
    """Where a TIFF frame's tags are."""
    examine: Callable[[Any], Sheet] | None = None
