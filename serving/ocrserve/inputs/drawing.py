"""A PDF's page in PDFium: what is on it, where that lands in pixels, and the pixels."""

import ctypes
import math
from collections.abc import Iterable
from contextlib import closing
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from ocrserve.ocr.network import Pixels

# PDFium leaves out the paths that lie past pixel 32,767 of a bitmap.
BAND_PIXELS = 32_000
FAR_AWAY = -1e6

raw = pdfium.raw
Matrix = NDArray[np.float64]
"""[3, 3], for a row of x, y and 1."""


class Embedded(NamedTuple):
    handle: Any
    width: int
    height: int
    placing: Matrix
    """From the unit square to pixels."""


class Text(NamedTuple):
    handle: Any
    outer: Matrix
    """From the page or the form that holds it to pixels."""


class Drawing:
    def __init__(self, page: pdfium.PdfPage, scale: float, *, annotations: bool = True) -> None:
        self.page, self._scale, self._annotations = page, scale, annotations
        self.width, self.height = (math.ceil(side * scale) for side in page.get_size())
        self.to_pixels = np.linalg.inv(pixels_to_page(page, self.width, self.height))
        self.images: list[Embedded] = []
        # The text objects, by their addresses: those that paint, and those of an earlier OCR.
        self.texts: dict[int, Text] = {}
        self.unpainted: list[Any] = []
        # Without pypdfium2's wrapper for each object, of which a page of text has thousands.
        waiting = [
            (raw.FPDFPage_GetObject(page.raw, i), self.to_pixels) for i in range(raw.FPDFPage_CountObjects(page))
        ]
        while waiting:
            item, outer = waiting.pop()
            kind = raw.FPDFPageObj_GetType(item)
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                if raw.FPDFTextObj_GetTextRenderMode(item) == raw.FPDF_TEXTRENDERMODE_INVISIBLE:
                    self.unpainted.append(item)
                else:
                    self.texts[ctypes.addressof(item.contents)] = Text(item, outer)
            elif kind == raw.FPDF_PAGEOBJ_FORM:
                inner, count = _matrix_of(item) @ outer, raw.FPDFFormObj_CountObjects(item)
                waiting += [(raw.FPDFFormObj_GetObject(item, i), inner) for i in range(count)]
            elif kind == raw.FPDF_PAGEOBJ_IMAGE:
                raw.FPDFImageObj_GetImagePixelSize(item, width := ctypes.c_uint(), height := ctypes.c_uint())
                self.images.append(Embedded(item, width.value, height.value, _matrix_of(item) @ outer))

    def keep_texts(self, addresses: Iterable[int]) -> None:
        """Switch all others off, for rendering and for extraction."""
        kept = set(addresses)
        for address, text in self.texts.items():
            raw.FPDFPageObj_SetIsActive(text.handle, address in kept)

    def place_of(self, address: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return a text object's origin, and its left, top, right and bottom, in pixels."""
        text, sides = self.texts[address], [ctypes.c_float() for _ in range(4)]
        raw.FPDFPageObj_GetBounds(text.handle, *sides)
        left, bottom, right, top = (side.value for side in sides)
        corners = (np.array([[x, y, 1] for x in (left, right) for y in (bottom, top)]) @ text.outer)[:, :2]
        return (_matrix_of(text.handle) @ text.outer)[2, :2], np.append(corners.min(axis=0), corners.max(axis=0))

    def remove(self, item: Any) -> None:
        """PDFium extracts only the first of two equal texts in one place, even if that is switched off."""
        raw.FPDFPageObj_SetIsActive(item, False)
        raw.FPDFPageObj_Transform(item, 1, 0, 0, 1, FAR_AWAY, FAR_AWAY)

    def render(self, *, colour: bool = True) -> Pixels:
        width, height = self.width, self.height
        if max(width, height) <= BAND_PIXELS:
            return self._band((0, 0, 0, 0), colour)
        pixels = np.empty((height, width, 3) if colour else (height, width), np.uint8)
        for top, left in product(range(0, height, BAND_PIXELS), range(0, width, BAND_PIXELS)):
            bottom, right = min(top + BAND_PIXELS, height), min(left + BAND_PIXELS, width)
            pixels[top:bottom, left:right] = self._band((left, height - bottom, width - right, top), colour)
        return pixels

    def _band(self, margins: tuple[int, int, int, int], colour: bool) -> Pixels:
        """The margins to leave out are pixels: left, bottom, right and top."""
        # pypdfium2 takes them in points, and rounds up.
        crop = [(margin - 0.5) / self._scale for margin in margins]
        drawn = {"grayscale": not colour, "draw_annots": self._annotations, "may_draw_forms": self._annotations}
        # The array's memory is Python's, and outlasts the bitmap.
        with closing(self.page.render(self._scale, crop=crop, rev_byteorder=True, **drawn)) as bitmap:
            pixels = bitmap.to_numpy()
            return np.ascontiguousarray(pixels[..., :3] if colour else pixels.reshape(pixels.shape[:2]), np.uint8)


def pixels_to_page(page: pdfium.PdfPage, width: int, height: int) -> Matrix:
    """Return the matrix from the pixels of a rendered page to its own coordinates."""
    left, bottom, right, top = page.get_bbox()
    clockwise = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    origin, across, _, down = np.roll(clockwise, page.get_rotation() // 90, axis=0)
    return np.array([[*(across - origin) / width, 0], [*(down - origin) / height, 0], [*origin, 1]])


def _matrix_of(item: Any) -> Matrix:
    raw.FPDFPageObj_GetMatrix(item, found := raw.FS_MATRIX())
    return np.array([[found.a, found.b, 0], [found.c, found.d, 0], [found.e, found.f, 1]])
