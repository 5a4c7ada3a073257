"""Warnings in words."""

from collections.abc import Iterable

from ocrserve.document.options import OPTIONS, ReadOptions
from ocrserve.document.tree import Document, Notice

NAMES_SHOWN = 5
# Proxies and clients refuse a long header.
MAX_LINE = 1000


def unknown_options(options: ReadOptions) -> list[Notice]:
    names = [f"{name!r:.60}" for name in options.unknown[:NAMES_SHOWN]]
    names += [f"{rest} more"] if (rest := len(options.unknown[NAMES_SHOWN:])) else []
    message = f"There is no read option {', '.join(names)}, so it had no effect. Choose from: {', '.join(OPTIONS)}."
    return [Notice("unknown_option", message, None)] if names else []


def warning_line(document: Document, more: Iterable[str] = ()) -> str:
    """Return all warnings as one line of printable ASCII, for a reply that has no other place for them."""
    line = " ".join([*(f"{notice.kind}: {notice.message}" for notice in document.warnings), *more])
    return line.encode("unicode_escape").decode()[:MAX_LINE].strip()
