"""Warnings in words."""

from collections import Counter
from collections.abc import Iterable

from ocrserve.document.options import OPTIONS, ReadOptions
from ocrserve.document.tree import Document, Notice

NAMES_SHOWN, PAGES_SHOWN = 5, 10
# Proxies and clients refuse a long header.
MAX_LINE = 1000


def unknown_options(options: ReadOptions) -> list[Notice]:
    names = [f"{name!r:.60}" for name in options.unknown[:NAMES_SHOWN]]
    names += [f"{rest} more"] if (rest := len(options.unknown[NAMES_SHOWN:])) else []
    message = f"There is no read option {', '.join(names)}, so it had no effect. Choose from: {', '.join(OPTIONS)}."
    return [Notice("unknown_option", message, None)] if names else []


def counted(document: Document) -> Counter[str]:
    notices = [*document.warnings, *(notice for page in document.pages for notice in page.warnings)]
    return Counter(notice.kind for notice in notices)


def summaries(document: Document) -> list[str]:
    """Return a sentence for each warning of the document, and for each kind of its pages'."""
    found: dict[str, list[tuple[int, str]]] = {}
    for page in document.pages:
        for notice in page.warnings:
            found.setdefault(notice.kind, []).append((page.number, notice.message))
    sentences = [f"{notice.kind}: {notice.message}" for notice in document.warnings]
    for kind, places in found.items():
        numbers = list(dict.fromkeys(str(number) for number, _ in places))
        pages = ", ".join(numbers[:PAGES_SHOWN]) + (" and more" if numbers[PAGES_SHOWN:] else "")
        sentences.append(f"{kind}: {len(places)} on page{'s' if numbers[1:] else ''} {pages}. {places[0][1]}")
    return sentences


def warning_line(document: Document, more: Iterable[str] = ()) -> str:
    """Return all warnings as one line of printable ASCII, for a reply that has no other place for them."""
    line = " ".join([*more, *summaries(document)])
    return line.encode("unicode_escape").decode()[:MAX_LINE].strip()
