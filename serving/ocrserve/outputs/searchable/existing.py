"""The text that a PDF's page already holds, and which of it cannot be seen."""

import ctypes
import math
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from ocrserve.document.tree import Page, corners
from ocrserve.inputs.drawing import Drawing, raw

UNMAPPED = "\ufffd"
# `centre` is in the page's pixels, and `object` is the address of the text object that draws it.
CHARACTER = np.dtype([("text", "U1"), ("after_space", "?"), ("centre", "f8", 2), ("object", "i8")])
# Text that cuts a picture to its shape paints nothing itself, and is seen all the same.
FIRST_CLIPPING_MODE = 4
# Enough to see which text shows: A3 at 200 DPI.
MAX_PIXELS = 8_000_000

Characters = NDArray[Any]


@dataclass(frozen=True)
class PageText:
    characters: Characters
    """Without spaces."""
    hidden: frozenset[int] = frozenset()
    """The text objects that make up an invisible layer."""
    doubles: frozenset[int] = frozenset()
    """Those of them that PDFium leaves out, as it does with the second of two equal ones."""

    @property
    def is_hidden(self) -> NDArray[np.bool_]:
        return np.isin(self.characters["object"], list(self.hidden))

    def without(self, objects: Collection[int]) -> Self:
        kept = ~np.isin(self.characters["object"], list(objects))
        return type(self)(self.characters[kept], self.hidden.difference(objects))

    def __add__(self, other: Self) -> Self:
        return type(self)(np.concatenate([self.characters, other.characters]), self.hidden | other.hidden)


def page_text(shown: pdfium.PdfPage, page: Page, *, switchable: bool) -> PageText:
    """If the file is `switchable`, text that is not seen now may be one click away."""
    drawing = _drawing(shown, page)
    hidden = {address_of(item) for item in (*drawing.unpainted, *_unpainted_at_end(parts_of_page(shown)))}
    if not hidden and (not drawing.texts or _is_all_typed(shown, page)):
        return PageText(np.zeros(0, CHARACTER))
    characters = _characters(drawing, page)
    if drawing.texts and not switchable:
        hidden |= _covered(drawing, page)
    extracted = hidden.intersection(characters["object"].tolist())
    sizes = set(map(_size, extracted))
    doubles = (address for address in hidden - extracted if _size(address) in sizes)
    return PageText(characters, frozenset(hidden), frozenset(doubles))


def annotation_text(document: pdfium.PdfDocument, page: Page, own_objects: int) -> PageText:
    """Stamps and filled-in fields have text too. This changes only the copy in memory."""
    with closing(document[page.number - 1]) as shown:
        raw.FPDFPage_Flatten(shown, raw.FLAT_NORMALDISPLAY)
    with closing(document[page.number - 1]) as shown:
        for index in range(own_objects):
            raw.FPDFPageObj_SetIsActive(raw.FPDFPage_GetObject(shown, index), False)
        characters = _characters(_drawing(shown, page), page)
    characters["object"] = 0
    return PageText(characters)


def address_of(item: Any) -> int:
    return ctypes.cast(item, ctypes.c_void_p).value or 0


def parts_of_page(shown: pdfium.PdfPage) -> list[Any]:
    return [raw.FPDFPage_GetObject(shown, index) for index in range(raw.FPDFPage_CountObjects(shown))]


def parts_of(form: Any) -> list[Any]:
    """What is no form has none."""
    return [raw.FPDFFormObj_GetObject(form, index) for index in range(raw.FPDFFormObj_CountObjects(form))]


def _unpainted_at_end(parts: list[Any]) -> Iterator[Any]:
    """Text that only clips is invisible too, if nothing is drawn after it."""
    while parts:
        if raw.FPDFPageObj_GetType(item := parts.pop()) == raw.FPDF_PAGEOBJ_FORM:
            parts += parts_of(item)
        elif raw.FPDFTextObj_GetTextRenderMode(item) in (
            raw.FPDF_TEXTRENDERMODE_INVISIBLE,
            raw.FPDF_TEXTRENDERMODE_CLIP,
        ):
            yield item
        else:
            return


def _size(address: int) -> tuple[float, float]:
    sides = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(ctypes.cast(address, raw.FPDF_PAGEOBJECT), *sides)
    left, bottom, right, top = (side.value for side in sides)
    return round(right - left, 2), round(top - bottom, 2)


def _drawing(shown: pdfium.PdfPage, page: Page) -> Drawing:
    """Without annotations, as one that covers text can be moved away."""
    area = max(math.prod(shown.get_size()), 1)
    return Drawing(shown, math.sqrt(min(page.width * page.height, MAX_PIXELS) / area), annotations=False)


def _zoom(drawing: Drawing, page: Page) -> NDArray[np.float64]:
    """From the drawing's pixels to those that were read."""
    return np.array([page.width / drawing.width, page.height / drawing.height])


def _is_all_typed(shown: pdfium.PdfPage, page: Page) -> bool:
    with closing(shown.get_textpage()) as text:
        stored = "".join(text.get_text_range().split())
    return all(line.origin == "pdf" for line in page.lines) and len(stored) == len("".join(page.text.split()))


def _characters(drawing: Drawing, page: Page) -> Characters:
    found, character = [], " "
    with closing(drawing.page.get_textpage()) as text:
        for place in range(text.count_chars()):
            after_space, character = character.isspace(), chr(min(raw.FPDFText_GetUnicode(text, place), 0x10FFFF))
            if character.isspace():
                continue
            if not character.isascii() and raw.FPDFText_HasUnicodeMapError(text, place):
                character = UNMAPPED
            left, bottom, right, top = text.get_charbox(place, loose=True)
            centre = (left + right) / 2, (bottom + top) / 2
            found.append((character, after_space, centre, address_of(raw.FPDFText_GetTextObject(text, place))))
    characters: Characters = np.array(found, CHARACTER)
    characters["centre"] = characters["centre"] @ drawing.to_pixels[:2, :2] + drawing.to_pixels[2, :2]
    characters["centre"] *= _zoom(drawing, page)
    return characters


def _covered(drawing: Drawing, page: Page) -> set[int]:
    """Return the text that is painted but leaves no trace, where a picture or a line is seen in its place.

    Some OCR programs put their layer under the scan. White text on bare paper, such as a printer's mark, is no layer.
    """
    # It loads OpenCV, which scans do not need.
    from ocrserve.inputs.typed.shown import unseen_texts

    square = np.array([[0, 0, 1], [0, 1, 1], [1, 0, 1], [1, 1, 1]])
    areas = [(square @ image.placing)[:, :2] for image in drawing.images]
    areas += [corners(line.box) / _zoom(drawing, page) for line in page.lines]
    outlines = np.clip(np.reshape(areas, (-1, 4, 2)), 0, (drawing.width, drawing.height))
    starts, ends = outlines.min(axis=1), outlines.max(axis=1)

    def is_replaced(address: int) -> bool:
        box = drawing.place_of(address)[1]
        centre = (box[:2] + box[2:]) / 2
        # A font that this machine lacks has no extent here, and is seen on another.
        drawn = bool((box[2:] > box[:2]).all())
        paints = raw.FPDFTextObj_GetTextRenderMode(drawing.texts[address].handle) < FIRST_CLIPPING_MODE
        return drawn and paints and bool(((starts < centre) & (centre < ends)).all(axis=1).any())

    suspects = set(filter(is_replaced, drawing.texts))
    return unseen_texts(drawing, suspects) if suspects else set()
