"""The known text of a file: NAME.txt beside it, or the text that a PDF was typed with."""

from collections.abc import Callable
from itertools import compress
from typing import NamedTuple

from ocrserve.batch.jobs import Job
from ocrserve.document.tree import Document, Page, boxes_of
from ocrserve.errors import InputError
from ocrserve.ocr.geometry import covered


class Compared(NamedTuple):
    source: str
    page: int | None
    """Nothing where one text stands for all of a file's pages."""
    truth: str
    reading: str


Truth = Callable[[Document], list[Compared]]


def written_truth(job: Job) -> Truth | None:
    """A form feed separates pages, as in the format txt."""
    if not (path := job.path.with_suffix(".txt")).is_file():
        return None
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path}: it is not UTF-8. Save it as UTF-8.")
    parts = text.removesuffix("\n").removesuffix("\f").split("\f")

    def compare(read: Document) -> list[Compared]:
        if len(parts) != len(read.pages):
            return [Compared(read.source, None, text, "\n".join(page.text for page in read.pages))]
        return [Compared(read.source, p.number, part, p.text) for p, part in zip(read.pages, parts, strict=True)]

    return compare


def typed_truth(known: Document) -> Truth | None:
    """Pages without typed text do not count, nor the scanned parts of the others."""
    typed = {page.number: page for page in known.pages if any(line.origin == "pdf" for line in page.lines)}

    def compare(read: Document) -> list[Compared]:
        return [_typed_part(read.source, typed[page.number], page) for page in read.pages if page.number in typed]

    return compare if typed else None


def _typed_part(source: str, known: Page, read: Page) -> Compared:
    scanned = boxes_of(line for line in known.lines if line.origin != "pdf")
    lines = compress(read.lines, covered(boxes_of(read.lines), scanned) < 0.5)
    truth = "\n".join(line.text for line in known.lines if line.origin == "pdf")
    return Compared(source, read.number, truth, "\n".join(line.text for line in lines))
