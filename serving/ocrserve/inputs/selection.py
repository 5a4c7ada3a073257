"""Which pages of a file to read, and how."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ocrserve.errors import InputError
from ocrserve.ocr.network import Pixels

DEFAULT_DPI = 200
MIN_DPI, MAX_DPI = 10, 2400


@dataclass(frozen=True)
class SourcePage:
    """A page that is not decoded yet."""

    number: int
    pixel_count: int
    decode: Callable[[], Pixels]


@dataclass(frozen=True)
class PagePlan:
    """What a decoder process says of a page. `draw` takes the opened file, and gives RGB or grey [height, width]."""

    number: int
    pixel_count: int
    draw: Callable[[Any], Pixels]
    offset: int = 0
    """Where a TIFF frame's tags are."""


@dataclass(frozen=True)
class PageOptions:
    pages: str | None = None
    password: str | None = field(default=None, repr=False)
    dpi: float = DEFAULT_DPI
    pictures: bool = False

    def __post_init__(self) -> None:
        if not MIN_DPI <= self.dpi <= MAX_DPI:
            raise InputError(f"dpi is {self.dpi:g}. Give a value from {MIN_DPI} to {MAX_DPI}.")
        self._ranges()

    def page_numbers(self, count: int, limit: int | None = None) -> list[int]:
        """Return the chosen pages of a file with `count` pages, in order. A range may run past the end."""
        chosen = {n for first, last in self._ranges() for n in range(first, min(last or count, count) + 1)}
        if not chosen:
            raise InputError(f"it ends at page {count}, so pages {self.pages!r} selects nothing. Choose other pages.")
        if limit is not None and len(chosen) > limit:
            raise InputError(
                f"{len(chosen):,} pages are past the limit of {limit:,} for one request. "
                "Ask for fewer with the parameter pages, or raise --max-pages."
            )
        return sorted(chosen)

    def _ranges(self) -> list[tuple[int, int | None]]:
        return [(1, None)] if self.pages is None else [_parse_range(part) for part in self.pages.split(",")]


def _parse_range(text: str) -> tuple[int, int | None]:
    if match := re.fullmatch(r"\s*(\d{1,9})\s*(?:([-\N{EN DASH}])\s*(\d{1,9})?\s*)?", text):
        first = int(match[1])
        last = int(match[3]) if match[3] else None if match[2] else first
        if first >= 1 and (last is None or last >= first):
            return first, last
    raise InputError(f"{text[:40]!r} is not a page or a rising range. Count from 1, and write pages like 1-3,7,10-.")
