"""The searchable PDF, which a decoder process makes."""

import tempfile
from collections.abc import Iterator, Sequence
from typing import BinaryIO, cast

from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Document, Page
from ocrserve.inputs.isolation import run_isolated
from ocrserve.inputs.worker import remote_output
from ocrserve.limits import Limits
from ocrserve.outputs.base import Format, Original, Rendered

NO_TEXT = "its lines were found but not read, so the PDF got no text. Use the task sys."
# No more of a PDF is in memory at once.
PIECE_BYTES = 4 << 20


def render(document: Document, original: Original, *, archival: bool = False) -> Iterator[Rendered]:
    pages, limits = document.pages, original.limits
    with _scratch() as output:
        with original.open() as file:
            warnings = run_isolated(
                _write, file, pages, original.options, limits, archival, limits=limits, pages=len(pages), output=output
            )
        if isinstance(warnings, OSError):
            raise warnings
        if document.lines and not any(page.text for page in pages):
            warnings.append(NO_TEXT)
        output.seek(0)
        yield Rendered(output.read(PIECE_BYTES), tuple(warnings))
        while piece := output.read(PIECE_BYTES):
            yield Rendered(piece)


def _write(
    file: BinaryIO, pages: Sequence[Page], options: ReadOptions, limits: Limits, archival: bool
) -> list[str] | OSError:
    """Return the warnings, or the fault of a disk: whatever a decoder raises is blamed on the file."""
    # Imported here, so that only a decoder process loads qpdf.
    from ocrserve.outputs.searchable.writing import write

    try:
        with _scratch() as scratch, remote_output() as output:
            return write(file, pages, options, limits, scratch, output, archival=archival)
    except OSError as error:
        if error.errno is None:
            raise
        return error


def _scratch() -> BinaryIO:
    """It has no name on the disk, so a killed process leaves nothing behind."""
    return cast(BinaryIO, tempfile.SpooledTemporaryFile(PIECE_BYTES))


FORMAT = Format("pdf", "pdf", "application/pdf", render, lines_only=True, needs_file=True)
