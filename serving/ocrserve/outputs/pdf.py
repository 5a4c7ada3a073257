"""The searchable PDF, which a decoder process makes."""

from collections.abc import Iterator, Sequence
from typing import BinaryIO

from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Document, Page
from ocrserve.errors import InputError
from ocrserve.inputs.isolation import run_isolated
from ocrserve.inputs.signatures import HEAD_BYTES, kind_of
from ocrserve.limits import Limits
from ocrserve.outputs.base import Format, Original, Rendered

NO_TEXT = "its lines were found but not read, so the PDF got no text. Use the task sys."


def _render(document: Document, original: Original) -> Iterator[Rendered]:
    pages, limits = document.pages, original.limits
    with original.open() as file:
        content, warnings = run_isolated(
            _to_pdf, file, pages, original.options, limits, limits=limits, pages=len(pages)
        )
    unread = document.lines and not any(page.text for page in pages)
    yield Rendered(content, (*warnings, NO_TEXT) if unread else warnings)


def _to_pdf(file: BinaryIO, pages: Sequence[Page], options: ReadOptions, limits: Limits) -> Rendered:
    # Imported here, so that only a decoder process loads qpdf.
    from ocrserve.outputs.searchable.from_images import from_images
    from ocrserve.outputs.searchable.from_pdf import from_pdf

    if not (kind := kind_of(file.read(HEAD_BYTES))):
        raise InputError("a PDF can be made only of the file that was read. Give that itself, and not its base64.")
    file.seek(0)
    return from_pdf(file, pages, options) if kind == "PDF" else from_images(file, kind, pages, options, limits)


FORMAT = Format("pdf", "pdf", "application/pdf", _render, lines_only=True)
