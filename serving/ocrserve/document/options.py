"""The read options. Flags, form fields, request parameters, keywords and a batch's digest derive from these fields."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from ocrserve.errors import InputError

MIN_DPI, MAX_DPI = 10, 2400
PART = "ocrserve_part"
TEXT_LAYERS = ("auto", "ignore")
SWITCHES = dict.fromkeys(("true", "1", "yes", "on"), True) | dict.fromkeys(("false", "0", "no", "off"), False)


def _option(default: Any, parse: Callable[[Any], Any], about: str, metavar: str, *, secret: bool = False) -> Any:
    """`parse` takes text or a Python value, and raises InputError."""
    return field(default=default, repr=not secret, metadata={"parse": parse, "about": about, "metavar": metavar})


def _pages(value: object) -> str:
    _ranges(text := str(value))
    return text


def _dpi(value: Any) -> float:
    try:
        if MIN_DPI <= (dpi := float(value)) <= MAX_DPI:
            return dpi
    except (ValueError, TypeError, OverflowError):
        pass
    raise InputError(f"dpi is {value!s:.40}. Give a number from {MIN_DPI} to {MAX_DPI}.")


def _text_layer(value: object) -> str:
    if value not in TEXT_LAYERS:
        raise InputError(f"text_layer is {value!r:.40}. Choose from: {', '.join(TEXT_LAYERS)}.")
    return str(value)


def _upright(value: object) -> bool:
    if (switch := SWITCHES.get(str(value).lower())) is None:
        raise InputError(f"upright is {value!r:.40}. Give true or false.")
    return switch


@dataclass(frozen=True)
class ReadOptions:
    """No library is behind it, as `--help` and every decoder process import it."""

    pages: str | None = _option(None, _pages, "Such as 1-3,7. By default all.", "LIST")
    password: str | None = _option(None, str, "For encrypted PDFs.", "TEXT", secret=True)
    dpi: float = _option(200, _dpi, "The resolution of PDF pages.", "N")
    text_layer: str = _option(
        "auto", _text_layer, "auto takes a PDF's typed text where the page shows it; ignore reads pixels only.", "MODE"
    )
    upright: bool = _option(False, _upright, "In pdf and pdfa, turn the pages upright, without loss.", "")

    # No caller sets the rest by name.
    unknown: tuple[str, ...] = ()
    """The names that came with the options, and are none."""
    pictures: bool = False
    detection: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of `Detector.changed`."""
    keep_unsure: bool = False
    """Whether lines stay whatever their score."""
    part: bool = False
    """Whether the pages will be joined with others, and so are left for `tasks.finishing.finished`."""

    def __post_init__(self) -> None:
        for option in OPTIONS.values():
            value = getattr(self, option.name)
            object.__setattr__(self, option.name, option.default if value is None else option.metadata["parse"](value))

    @classmethod
    def sent(cls, given: Mapping[str, Any]) -> Self:
        """For a request, whose unknown names cannot be refused: released callers may send one."""
        known = {name: value for name, value in given.items() if name in OPTIONS and value != ""}
        unknown = tuple(name for name in given if name not in (*OPTIONS, PART))
        return cls(**known, unknown=unknown, part=str(given.get(PART)).lower() == "true")

    def changed(self, *, secrets: bool = True) -> dict[str, Any]:
        """Return the options that depart from their defaults."""
        chosen = (option for option in OPTIONS.values() if secrets or option.repr)
        return {option.name: value for option in chosen if (value := getattr(self, option.name)) != option.default}

    def page_numbers(self, count: int, limit: int | None = None) -> list[int]:
        """Return the chosen pages of a file with `count` pages, in order. A range may run past the end."""
        ranges = _ranges(self.pages or "1-")
        chosen = {n for first, last in ranges for n in range(first, min(last or count, count) + 1)}
        if not chosen:
            raise InputError(f"it ends at page {count}, so pages {self.pages!r} selects nothing. Choose other pages.")
        if limit is not None and len(chosen) > limit:
            raise InputError(
                f"{len(chosen):,} pages are past the limit of {limit:,} for one request. "
                "Ask for fewer with the parameter pages, or raise --max-pages."
            )
        return sorted(chosen)


OPTIONS = {option.name: option for option in fields(ReadOptions) if option.metadata}


def _ranges(pages: str) -> list[tuple[int, int | None]]:
    return list(map(_range, pages.split(",")))


def _range(text: str) -> tuple[int, int | None]:
    if match := re.fullmatch(r"\s*(\d{1,9})\s*(?:([-\N{EN DASH}])\s*(\d{1,9})?\s*)?", text):
        first = int(match[1])
        last = int(match[3]) if match[3] else None if match[2] else first
        if first >= 1 and (last is None or last >= first):
            return first, last
    raise InputError(f"{text[:40]!r} is not a page or a rising range. Count from 1, and write pages like 1-3,7,10-.")
