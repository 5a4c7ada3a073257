"""PDF pages, rendered one at a time."""

import io
import math
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

import pypdfium2 as pdfium

from ocrserve.document.options import ReadOptions
from ocrserve.errors import InputError
from ocrserve.inputs.damage import damaged_images
from ocrserve.inputs.drawing import Drawing
from ocrserve.inputs.pages import PagePlan, Sheet
from ocrserve.limits import Limits
from ocrserve.ocr.network import Pixels

POINTS_PER_INCH = 72
# How far from the end of its content a trailer is looked for.
TAIL_BYTES = 1 << 16
# Archives and transfers fill files up to a block size with these.
PADDING = b"\0\x1a \r\n"
# PDFium scales a page's images down as it reads them, so they may be far larger than an image file. Past this
# it takes seconds over one, or leaves it out in silence.
EMBEDDED_PIXELS = 2_000_000_000


@dataclass(frozen=True)
class OpenPdf:
    file: BinaryIO
    password: str
    document: pdfium.PdfDocument


@contextmanager
def open_pdf(file: BinaryIO, password: str | None) -> Iterator[OpenPdf]:
    _check_whole(file)
    with _damage_reported():
        pdf = _unlocked(file, password)
    with closing(pdf.document):
        # Fields are drawn only with init_forms. It would pass over a merged file that has lost its list of fields.
        pdf.document.get_formtype = lambda: pdfium.raw.FORMTYPE_ACRO_FORM
        pdf.document.init_forms()
        pdfium.raw.FPDF_RemoveFormFieldHighlight(pdf.document.formenv)
        yield pdf


def plan_pdf(pdf: OpenPdf, options: ReadOptions, limits: Limits) -> list[PagePlan]:
    plans, numbers = [], options.page_numbers(len(pdf.document), limits.max_pages)
    units = _user_units(pdf, numbers)
    for number in numbers:
        with _damage_reported():
            width, height = pdf.document.get_page_size(number - 1)
        # A tiny PDF can declare a page five metres wide, so DPI alone does not bound memory.
        wanted = options.dpi / POINTS_PER_INCH * units.get(number, 1)
        # Sizes are rounded up, and a rounding error must not make 1700 pixels 1701.
        scale = min(wanted, _largest_scale(width, height, limits.max_pdf_pixels)) * (1 - 1e-7)
        pixel_count = math.ceil(width * scale) * math.ceil(height * scale)
        draw, examine = partial(_render, number, scale, limits), partial(_examine, number, scale, options, limits)
        plans.append(PagePlan(number, pixel_count, draw, len(pdf.document), examine=examine))
    return plans


def spellings(password: str | None) -> list[str]:
    """Return the passwords to try. The last is empty, since a batch gives one password to files that need none."""
    given = (password or "").encode(errors="replace").decode()
    # macOS hands over accents as separate characters, and AES-256 wants compatibility forms replaced.
    return list(dict.fromkeys([given, *(unicodedata.normalize(form, given) for form in ("NFC", "NFKC")), ""]))


def _unlocked(file: BinaryIO, password: str | None) -> OpenPdf:
    for spelling in spellings(password):
        for attempt in _encodings(spelling):
            # For a PDF without pages, pypdfium2 reports the last error of any file. Make that "damaged".
            pdfium.raw.FPDF_LoadMemDocument64(b" ", 1, None)
            try:
                return OpenPdf(file, spelling, pdfium.PdfDocument(file, password=attempt))
            except pdfium.PdfiumError as error:
                if error.err_code != pdfium.raw.FPDF_ERR_PASSWORD:
                    raise
    cause = "the password is wrong" if password else "the PDF is encrypted"
    raise InputError(f"{cause}. Give its password (--password, or the request parameter password).")


def _encodings(password: str) -> Iterator[str]:
    """Older encryption takes passwords in PDFDocEncoding, for which PDFium uses Latin-1. That has no euro sign."""
    yield password
    if not password.isascii():
        import pikepdf  # noqa: F401 (registers the codec)

        with suppress(UnicodeError):
            yield password.encode("pdfdoc_pikepdf").decode("latin-1")


def _user_units(pdf: OpenPdf, numbers: list[int]) -> dict[int, float]:
    """Return the points in a unit of each page, which PDFium does not tell."""
    import pikepdf

    units = {}
    # What only PDFium can repair is rendered with the usual unit.
    with suppress(Exception), pikepdf.open(pdf.file, password=pdf.password, inherit_page_attributes=False) as parsed:
        pages = list(parsed.pages)
        for number in numbers:
            if (unit := float(pages[number - 1].obj.get("/UserUnit", 1))) > 0:
                units[number] = unit
    return units


def _largest_scale(width: float, height: float, max_pixels: int) -> float:
    """Solve (width * scale + 1) * (height * scale + 1) = max_pixels, which leaves room for rounding up."""
    area, span = max(width * height, 1), width + height
    return (math.sqrt(span**2 + 4 * area * (max_pixels - 1)) - span) / (2 * area)


def _render(number: int, scale: float, limits: Limits, pdf: OpenPdf) -> Pixels:
    with _drawing(number, scale, limits, pdf) as drawing:
        return drawing.render()


def _examine(number: int, scale: float, options: ReadOptions, limits: Limits, pdf: OpenPdf) -> Sheet:
    with _drawing(number, scale, limits, pdf) as drawing:
        found = None
        if options.text_layer == "auto" and drawing.texts:
            # It loads OpenCV, which scans do not need.
            from ocrserve.inputs.typed.shown import shown_text

            found = shown_text(drawing, colour=options.pictures)
        pixels, typed = found or (drawing.render(), None)
        return Sheet(pixels, typed, damaged_images(drawing, typed.bare if typed else pixels))


@contextmanager
def _drawing(number: int, scale: float, limits: Limits, pdf: OpenPdf) -> Iterator[Drawing]:
    max_pixels = max(EMBEDDED_PIXELS, limits.max_image_pixels)
    with _damage_reported(), closing(pdf.document[number - 1]) as page:
        drawing = Drawing(page, scale)
        for image in drawing.images:
            if image.width * image.height > max_pixels:
                raise InputError(
                    f"page {number} has an image of {image.width} x {image.height} pixels, past the limit of "
                    f"{max_pixels:,}. Scale it down, or raise --max-image-pixels."
                )
        yield drawing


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
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_SECURITY:
            raise InputError("the PDF is locked by a certificate or a rights manager. Save an open copy.") from None
        raise InputError(f"the PDF is damaged ({str(error).rstrip('.')}). Copy or export it again.") from None
