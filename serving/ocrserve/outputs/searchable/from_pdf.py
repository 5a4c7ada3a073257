"""A PDF with text added to the pages that lack it."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import BinaryIO

from pikepdf import Array, Dictionary, Matrix, Name, PasswordError, Pdf

from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Page
from ocrserve.errors import InputError
from ocrserve.inputs.drawing import pixels_to_page
from ocrserve.inputs.isolation import JOBS_PER_OPENING
from ocrserve.inputs.pdf import open_pdf
from ocrserve.outputs.base import Rendered
from ocrserve.outputs.searchable.existing import missing, text_of
from ocrserve.outputs.searchable.layer import TextLayers, entry, saved
from ocrserve.outputs.searchable.runs import Run, runs_of

SIGNATURE_LOST = "it is signed, and the signature does not hold for the searchable copy. Keep the original."
SIGNATURE_KEPT = "it is signed. It needed no text added, so the copy is the same file and the signature holds."
# The flag with which a form says that rewriting the file breaks a signature.
APPEND_ONLY = 2


def from_pdf(file: BinaryIO, pages: Sequence[Page], options: ReadOptions) -> Rendered:
    with open_pdf(file, options.password) as opened:
        password, count = opened.password, len(opened.document)
    with _parsed(file, password) as pdf:
        targets = [page.obj for page in pdf.pages]
        if len(targets) != count:
            raise InputError("the PDF's list of pages is damaged, so text could land on a wrong one. Export it again.")
        layers = TextLayers(pdf)
        for index, runs, from_pixels in _lacking(file, password, pages):
            layers.add(targets[index], runs, from_pixels)
        signed = _is_signed(pdf)
        if layers.finish():
            return Rendered(saved(pdf), (SIGNATURE_LOST,) if signed else ())
    file.seek(0)
    return Rendered(file.read(), (SIGNATURE_KEPT,) if signed else ())


def _lacking(file: BinaryIO, password: str, pages: Sequence[Page]) -> Iterator[tuple[int, list[Run], Matrix]]:
    """Yield each page's index, the text that it lacks, and the matrix from its pixels."""
    for start in range(0, len(pages), JOBS_PER_OPENING):
        with open_pdf(file, password) as opened:
            for page in pages[start : start + JOBS_PER_OPENING]:
                index = page.number - 1
                with closing(opened.document[index]) as shown:
                    from_pixels = Matrix(*pixels_to_page(shown, page.width, page.height)[:, :2].flat)
                yield index, missing(runs_of(page), text_of(opened.document, index, from_pixels.inverse())), from_pixels


def _parsed(file: BinaryIO, password: str) -> Pdf:
    try:
        return Pdf.open(file, password=password)
    except PasswordError:
        # As encryption older than AES-256 takes it.
        return Pdf.open(file, password=password.encode("pdfdoc_pikepdf"))


def _is_signed(pdf: Pdf) -> bool:
    form = entry(pdf.Root, "/AcroForm")
    flags = form.get(Name.SigFlags)
    if entry(pdf.Root, "/Perms").keys() or (isinstance(flags, int) and flags & APPEND_ONLY):
        return True
    waiting, seen = [form.get(Name.Fields)], set()
    while waiting:
        fields = waiting.pop()
        for field in fields if isinstance(fields, Array) else ():
            if isinstance(field, Dictionary) and not (field.is_indirect and field.objgen in seen):
                seen.add(field.objgen)
                # Only a signature field has a dictionary for its value.
                if isinstance(field.get(Name.V), Dictionary):
                    return True
                waiting.append(field.get(Name.Kids))
    return False
