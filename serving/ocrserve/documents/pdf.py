"""PDF pages, rendered one at a time."""

import io
import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import BinaryIO

import numpy as np
import pypdfium2 as pdfium

from ocrserve.documents.selection import PageOptions, SourcePage
from ocrserve.errors import InputError
from ocrserve.limits import Limits
from ocrserve.ocr.network import Pixels

POINTS_PER_INCH = 72
# How far from the end of its content a trailer is looked for.
TAIL_BYTES = 1 << 16
# Archives and transfers fill files up to a block size with these.
PADDING = b"\0\x1a \r\n"

# PDFium allows one call at a time in a process, even on different documents.
_PDFIUM = threading.Lock()


@contextmanager
def pdf_pages(file: BinaryIO, options: PageOptions, limits: Limits) -> Iterator[list[SourcePage]]:
    _check_whole(file)
    with _pdfium(options):
        document = pdfium.PdfDocument(file, password=options.password)
    try:
        with _pdfium(options):
            # Filled-in fields are drawn only with this.
            document.init_forms()
            numbers = options.page_numbers(len(document))
            if limits.max_pages is not None and len(numbers) > limits.max_pages:
                raise InputError(
                    f"{len(numbers):,} pages are past the limit of {limits.max_pages:,} for one request. "
                    "Ask for fewer with the parameter pages, or raise --max-pages."
                )
            pages = [_source_page(document, number, options, limits) for number in numbers]
        yield pages
    finally:
        with _PDFIUM:
            document.close()


def _source_page(document: pdfium.PdfDocument, number: int, options: PageOptions, limits: Limits) -> SourcePage:
    width, height = document.get_page_size(number - 1)
    # A tiny PDF can declare a page five metres wide, so DPI alone does not bound memory.
    scale = min(options.dpi / POINTS_PER_INCH, _largest_scale(width, height, limits.max_pdf_pixels))
    # Sizes are rounded up, and a rounding error must not make 1700 pixels 1701.
    scale *= 1 - 1e-7
    return SourcePage(number, math.ceil(width * height * scale**2), partial(_render, document, number, scale, options))


def _largest_scale(width: float, height: float, max_pixels: int) -> float:
    """Solve (width * scale + 1) * (height * scale + 1) = max_pixels, which leaves room for rounding up."""
    area, span = max(width * height, 1), width + height
    return (math.sqrt(span**2 + 4 * area * (max_pixels - 1)) - span) / (2 * area)


def _render(document: pdfium.PdfDocument, number: int, scale: float, options: PageOptions) -> Pixels:
    with (
        _pdfium(options),
        closing(document[number - 1]) as page,
        closing(page.render(scale=scale, rev_byteorder=True)) as bitmap,
    ):
        return np.array(bitmap.to_numpy()[..., :3], np.uint8)


def _check_whole(file: BinaryIO) -> None:
    # PDFium repairs a cut-off file where it can, and renders whatever is missing as blank paper.
    tail, start = b"", file.seek(0, io.SEEK_END)
    while start and len(tail) < TAIL_BYTES:
        size = min(start, TAIL_BYTES)
        start = file.seek(start - size)
        tail = (file.read(size) + tail).rstrip(PADDING)
    if max(tail.rfind(b"%%EOF"), tail.rfind(b"startxref")) <= tail.rfind(b"endobj"):
        raise InputError("the PDF is truncated: it ends without a trailer. Copy or download it again.")


@contextmanager
def _pdfium(options: PageOptions) -> Iterator[None]:
    with _PDFIUM:
        try:
            yield
        except pdfium.PdfiumError as error:
            if error.err_code != pdfium.raw.FPDF_ERR_PASSWORD:
                raise InputError(f"the PDF is damaged ({str(error).rstrip('.')}). Copy or export it again.") from None
            cause = "the password is wrong" if options.password else "the PDF is encrypted"
            raise InputError(f"{cause}. Give its password (--password, or the request parameter password).") from None
