"""The chosen pages of a file, before they are decoded."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ocrserve.ocr.network import Pixels


@dataclass(frozen=True)
class SourcePage:
    number: int
    pixel_count: int
    decode: Callable[[], Pixels]
    pages_in_file: int = 1


@dataclass(frozen=True)
class PagePlan:
    """What a decoder process says of a page. `draw` takes the opened file, and gives RGB or grey [height, width]."""

    number: int
    pixel_count: int
    draw: Callable[[Any], Pixels]
    pages_in_file: int = 1
    offset: int = 0
    """Where a TIFF frame's tags are."""
