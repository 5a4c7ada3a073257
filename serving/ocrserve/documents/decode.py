"""One decoder for paths and uploads. The content decides the format, never the name."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from ocrserve.documents.images import image_page
from ocrserve.documents.selection import PageOptions, SourcePage
from ocrserve.errors import InputError
from ocrserve.limits import Limits

# PDF readers accept this much of other bytes before the signature.
HEAD_BYTES = 1024
IMAGE_SIGNATURES = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff")
KINDS = "PNG, JPEG, TIFF, WebP, BMP, GIF, JPEG 2000, PNM, HEIC or PDF"
PDF_SIGNATURE = b"%PDF-"


def is_document(head: bytes) -> bool:
    return head.startswith(IMAGE_SIGNATURES) or PDF_SIGNATURE in head[:HEAD_BYTES]


def is_pdf(head: bytes) -> bool:
    return is_document(head) and not head.startswith(IMAGE_SIGNATURES)


@contextmanager
def open_pages(file: BinaryIO, options: PageOptions, limits: Limits) -> Iterator[list[SourcePage]]:
    """Yield the chosen pages of a seekable file; they can be decoded until the block ends."""
    head = file.read(HEAD_BYTES)
    file.seek(0)
    if not head:
        raise InputError("the file is empty. Copy or scan it again.")
    if not is_document(head):
        raise InputError("this is not a PNG, JPEG or PDF file. Convert it to one of those.")
    if head.startswith(IMAGE_SIGNATURES):
        yield [image_page(file, limits) for _ in options.page_numbers(1)]
    else:
        from ocrserve.documents.pdf import pdf_pages

        with pdf_pages(file, options, limits) as pages:
            yield pages
