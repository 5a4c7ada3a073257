"""Documents with known lines, and what Poppler and PDFium find in a PDF."""

import io
import os
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pypdfium2 as pdfium
import pytest

from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Document, Line, Page, Word, Words
from ocrserve.limits import Limits
from ocrserve.outputs import format_named
from ocrserve.outputs.base import Original

needs_poppler = pytest.mark.skipif(
    not shutil.which("pdftotext") and not os.environ.get("CI"), reason="Poppler is not installed (poppler-utils)"
)


def line_at(text, x, y, degrees=0, height=30):
    """A line whose top left corner is at x, y, turned clockwise. As in the recogniser's lines, the words abut."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))

    def box(start, end):
        corners = np.array([[start, 0], [end, 0], [end, height], [start, height]])
        return (corners @ [[cos, sin], [-sin, cos]] + (x, y)).astype(np.float32)

    words, reached = [], 0
    for chunk in text.split(" "):
        wide = ord(chunk[0]) > 0x2E00
        for word in chunk if wide else [chunk]:
            length = height if wide else height * (0.5 * len(word) + 0.3)
            words.append(Word(word, box(reached, reached + length), 0.5 + len(words) / 100))
            reached += length
    return Line(text, 0.987654, box(0, reached), Words(words))


def document_of(*pages, source="scan"):
    return Document(source, "cpu", {"sys": 1}, {"all": 0.123456}, list(pages), page_count=9)


def rendered(name, document, original=b"", **options):
    (file,) = format_named(name).render(
        document, Original(lambda: io.BytesIO(original), ReadOptions(**options), Limits())
    )
    return file


def searchable(original, *pages, **options):
    return rendered("pdf", document_of(*pages), original, **options)


def page_of(*lines, number=1, size=(1000, 800)):
    return Page(number, *size, list(lines))


def poppler(program, content, *flags):
    done = subprocess.run([program, *flags, "-", *["-"] * (program == "pdftotext")], input=content, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def poppler_text(content, *flags):
    return poppler("pdftotext", content, *flags).decode()


def poppler_words(content, *flags):
    """Return each word of the first page, and its box in points from the top left of what a viewer shows."""
    page = ElementTree.fromstring(poppler("pdftotext", content, "-bbox", "-cropbox", *flags)).find(".//{*}page")
    return [(word.text, [float(word.get(key)) for key in ("xMin", "yMin", "xMax", "yMax")]) for word in page]


def pdfium_text(content, password=None):
    with pdfium.PdfDocument(content, password) as document:
        return "\f".join(page.get_textpage().get_text_range() for page in document)
