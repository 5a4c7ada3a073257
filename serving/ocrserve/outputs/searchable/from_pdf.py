"""A PDF whose pages get the text that they lack, and lose the hidden text that is wrong."""

import io
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import BinaryIO

import pypdfium2 as pdfium
from pikepdf import Matrix, Name, Object, PasswordError, Pdf

from ocrserve.document.tree import Page
from ocrserve.errors import InputError
from ocrserve.inputs.drawing import pixels_to_page
from ocrserve.inputs.isolation import JOBS_PER_OPENING
from ocrserve.inputs.pdf import open_pdf
from ocrserve.outputs.searchable.comparing import missing, stale_objects
from ocrserve.outputs.searchable.erasing import erase
from ocrserve.outputs.searchable.existing import annotation_text, page_text
from ocrserve.outputs.searchable.layer import TextLayers
from ocrserve.outputs.searchable.objects import entry, listed
from ocrserve.outputs.searchable.runs import runs_of

NOT_ERASED = "page {} keeps hidden text that disagrees with it, as its content is damaged. Export it again."
# PDFium keeps the images of each page that it has loaded, until the file is closed.
BYTES_PER_OPENING = 16 << 20


@contextmanager
def parsed(file: BinaryIO, given: str | None) -> Iterator[tuple[Pdf, str]]:
    """Also yield the password that opens it."""
    with open_pdf(file, given) as opened:
        password, count = opened.password, len(opened.document)
    try:
        pdf = Pdf.open(file, password=password)
    except PasswordError:
        # As encryption older than AES-256 takes it.
        pdf = Pdf.open(file, password=password.encode("pdfdoc_pikepdf"))
    with pdf:
        if len(pdf.pages) != count:
            raise InputError("the PDF's list of pages is damaged, so text could land on a wrong one. Export it again.")
        yield pdf, password


def add_text(pdf: Pdf, file: BinaryIO, password: str, pages: Sequence[Page], *, renew: bool) -> tuple[bool, list[str]]:
    """Return whether a page changed, and warnings. `renew` replaces an earlier layer even if it is right."""
    targets, layers, switchable = [page.obj for page in pdf.pages], TextLayers(pdf), _has_switched_off_content(pdf)
    erased, stuck = False, []
    for document, page in _opened(file, password, pages, len(targets)):
        target, runs = targets[page.number - 1], runs_of(page)
        with closing(document[page.number - 1]) as shown:
            from_pixels = Matrix(*pixels_to_page(shown, page.width, page.height)[:, :2].flat)
            text = page_text(shown, page, switchable=switchable)
            count = pdfium.raw.FPDFPage_CountObjects(shown)
            stale = stale_objects(page, runs, text, renew=renew)
            if stale and erase(pdf, target, shown, stale):
                erased, text = True, text.without(stale)
            elif stale:
                stuck.append(str(page.number))
        if Name.Annots in target and not all(run.typed for run in runs):
            text += annotation_text(document, page, count)
        layers.add(target, missing(runs, text), from_pixels)
    return layers.finish() or erased, [NOT_ERASED.format(", ".join(stuck))] if stuck else []


def _opened(
    file: BinaryIO, password: str, pages: Sequence[Page], count: int
) -> Iterator[tuple[pdfium.PdfDocument, Page]]:
    step = min(max(BYTES_PER_OPENING * count // file.seek(0, io.SEEK_END), 1), JOBS_PER_OPENING)
    for start in range(0, len(pages), step):
        with open_pdf(file, password) as opened:
            yield from ((opened.document, page) for page in pages[start : start + step])


def _has_switched_off_content(pdf: Pdf) -> bool:
    """Such as a second language, or a watermark that is only printed."""
    view: Object = entry(entry(pdf.Root, "/OCProperties"), "/D")
    return bool(listed(view.get(Name.OFF)) or listed(view.get(Name.AS)) or view.get(Name.BaseState) == Name.OFF)
