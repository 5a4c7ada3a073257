"""A PDF with text added to the pages that lack it."""

import io
from collections.abc import Sequence
from contextlib import closing
from typing import BinaryIO

from pikepdf import Array, Dictionary, Name, PasswordError, Pdf

from ocrserve.documents.document import Page, Rendered
from ocrserve.documents.pdf import open_pdf
from ocrserve.documents.searchable.existing import missing, pixels_to_page, text_of
from ocrserve.documents.searchable.layer import TextLayers, entry, saved
from ocrserve.documents.searchable.runs import runs_of
from ocrserve.documents.selection import PageOptions
from ocrserve.errors import InputError

SIGNATURE_LOST = "it is signed, and the signature does not hold for the searchable copy. Keep the original."
SIGNATURE_KEPT = "it is signed. It needed no text added, so the copy is the same file and the signature holds."
# The flag with which a form says that rewriting the file breaks a signature.
APPEND_ONLY = 2


def from_pdf(file: BinaryIO, pages: Sequence[Page], options: PageOptions) -> Rendered:
    content = file.read()
    with open_pdf(io.BytesIO(content), options.password) as opened, _parsed(content, opened.password) as pdf:
        shown = opened.document
        if len(pdf.pages) != len(shown):
            raise InputError(
                "the PDF's list of pages is damaged, so text could land on the wrong one. Export it again."
            )
        layers = TextLayers(pdf)
        for page in pages:
            index = page.number - 1
            with closing(shown[index]) as viewed:
                from_pixels = pixels_to_page(viewed, page.width, page.height)
            layers.add(
                pdf.pages[index].obj, missing(runs_of(page), text_of(shown, index, from_pixels.inverse())), from_pixels
            )
        signed = _is_signed(pdf)
        if not layers.finish():
            return Rendered(content, (SIGNATURE_KEPT,) if signed else ())
        return Rendered(saved(pdf), (SIGNATURE_LOST,) if signed else ())


def _parsed(content: bytes, password: str) -> Pdf:
    try:
        return Pdf.open(io.BytesIO(content), password=password)
    except PasswordError:
        # As encryption older than AES-256 takes it.
        return Pdf.open(io.BytesIO(content), password=password.encode("pdfdoc_pikepdf"))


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
