"""The glyphs that a page's content draws, whether they can be seen or not."""

import ctypes
import unicodedata
from collections.abc import Sequence
from contextlib import closing
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocrserve.inputs.drawing import Drawing, raw
from ocrserve.inputs.pages import GLYPH, Glyphs
from ocrserve.inputs.typed.characters import ACCENTS, UNKNOWN, is_mark, text_of
from ocrserve.inputs.typed.clusters import clustered, with_followers

# In ems: the tallest letters of a font, and the range outside which its size must be in a unit of its own.
TALL, PLAUSIBLE = 0.72, (0.35, 1.4)
OVERHANG = 0.08


class Stored(NamedTuple):
    glyphs: Glyphs
    fonts: list[str]
    spans: list[list[int]]
    """The addresses of each span's text objects."""


def stored_glyphs(drawing: Drawing) -> Stored:
    with closing(drawing.page.get_textpage()) as page:
        text = ctypes.addressof(page.raw.contents)
        codes = _returned(raw.FPDFText_GetUnicode, ctypes.c_uint, text, range(page.count_chars()))
        places = np.flatnonzero(~np.isin(codes, (10, 13, 32)))
        owners = _returned(raw.FPDFText_GetTextObject, ctypes.c_size_t, text, places.tolist())
        painted = np.isin(owners, list(drawing.texts))
        places, owners = places[painted], owners[painted]
        # PDFium adds spaces by a guess that is worth less than the file's own, if that has any.
        breaks, spaces = np.ones(len(codes), bool), np.flatnonzero(codes == 32)
        if not (added := _returned(raw.FPDFText_IsGenerated, ctypes.c_int, text, spaces.tolist()) == 1).all():
            breaks[spaces[added]] = False
        glyphs: Glyphs = np.zeros(len(places), GLYPH)
        spans, firsts, glyphs["span"] = _as_they_come(owners)
        glyphs["guessed"] = _returned(raw.FPDFText_HasUnicodeMapError, ctypes.c_int, text, places.tolist()) == 1
        _measure(glyphs, drawing, text, places.tolist(), places[firsts].tolist())
    fonts, of_spans = _fonts(spans)
    glyphs["font"] = of_spans[glyphs["span"]]
    keys = glyphs["font"].astype(np.int64) << 33 | codes[places] << 1 | glyphs["guessed"]
    kinds, kind = np.unique(keys, return_inverse=True)
    texts = [text_of(key >> 1 & 0xFFFFFFFF, fonts[key >> 33], guessed=bool(key & 1)) for key in kinds.tolist()]
    glyphs["text"] = np.array(texts, GLYPH["text"])[kind]
    finite = np.isfinite(glyphs["box"].sum(axis=1) + glyphs["advance"] + glyphs["em"])
    kept = (glyphs["text"] != "") & (glyphs["em"] > 0) & finite
    glyphs, places, kind = glyphs[kept], places[kept], kind[kept]
    breaks[places] = False
    glyphs["run"] = np.cumsum(breaks)[places]
    glyphs["doubtful"] = glyphs["text"] == UNKNOWN
    _mend_sizes(glyphs, np.array([text.isdecimal() or text.lower() != text.upper() for text in texts], bool)[kind])
    marks = np.array([bool(text) and is_mark(text) for text in texts], bool)[kind]
    glyphs = clustered(glyphs, marks, np.array([text in ACCENTS for text in texts], bool)[kind])
    texts, kind = np.unique(glyphs["text"].astype("U1"), return_inverse=True)
    glyphs["doubtful"] |= np.array([unicodedata.category(text or " ") in ("Cs", "Cf") for text in texts], bool)[kind]
    with_followers(glyphs, objects := spans[:, None].tolist(), drawing)
    return Stored(glyphs, fonts, objects)


def _measure(glyphs: Glyphs, drawing: Drawing, text: int, places: list[int], firsts: list[int]) -> None:
    linear, shift = drawing.to_pixels[:2, :2], drawing.to_pixels[2, :2]
    ink = _written(raw.FPDFText_GetCharBox, "f8", 4, text, places, apart=True)
    one, other = ink[:, [0, 2]] @ linear + shift, ink[:, [1, 3]] @ linear + shift
    glyphs["box"] = np.hstack([np.minimum(one, other), np.maximum(one, other)])
    origins = _written(raw.FPDFText_GetCharOrigin, "f8", 2, text, places, apart=True)
    glyphs["origin"] = origins @ linear + shift
    sizes = _returned(raw.FPDFText_GetFontSize, ctypes.c_double, text, firsts)
    axes = _written(raw.FPDFText_GetMatrix, "f4", 6, text, firsts)[:, :4].reshape(-1, 2, 2) @ linear
    (a, b), (c, d) = (axes * sizes[:, None, None])[glyphs["span"]].transpose(1, 2, 0)
    # Only the middle of the box around a glyph's advance stays true when the text is turned or slanted.
    loose = _written(raw.FPDFText_GetLooseCharBox, "f4", 4, text, places)
    glyphs["replaced"] = (abs(loose - ink[:, [0, 3, 1, 2]]) < 1e-3).all(axis=1)
    x, y = (((loose[:, :2] + loose[:, 2:]) / 2 - origins) @ linear).T
    with np.errstate(all="ignore"):
        width, area = np.hypot(a, b), a * d - b * c
        glyphs["angle"], glyphs["em"] = np.arctan2(b, a).round(4), abs(area) / width
        advance, level = 2 * (x * d - y * c) / area * width, abs(a) > abs(b)
        sides = abs(one - other)
        glyphs["shape"] = np.where(level[:, None], sides, sides[:, ::-1]) / np.stack([width, glyphs["em"]], axis=1)
        # That box has grown where the ink juts out. It must not part a j from its word, nor close the space after an f.
        ends = (np.stack([one, other]) - glyphs["origin"]) * np.stack([a, b], axis=1)
        back, reach = np.sort(ends.sum(axis=2) / width, axis=0)
        advance -= np.minimum(back, 0) * (abs(a * b) < 0.01 * width**2) * ~glyphs["replaced"]
        juts = (reach > advance - 0.01 * width) & (np.diff(places, append=-1) != 1)
        glyphs["advance"] = np.maximum(advance - OVERHANG * width * juts, 0)


def _as_they_come(addresses: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.intp], NDArray[np.intp]]:
    """Like `np.unique`, but unsorted: the order of addresses would make a result differ from run to run."""
    found, firsts, numbers = np.unique(addresses, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return found[order], firsts[order], np.argsort(order)[numbers]


def _fonts(spans: NDArray[np.int64]) -> tuple[list[str], NDArray[np.intp]]:
    font_of = _plain(raw.FPDFTextObj_GetFont, ctypes.c_size_t, ctypes.c_void_p)
    fonts, _, of_spans = _as_they_come(np.array(list(map(font_of, spans.tolist())), np.int64))
    names = []
    for font in fonts.tolist():
        name = ctypes.create_string_buffer(256)
        raw.FPDFFont_GetBaseFontName(ctypes.cast(font, raw.FPDF_FONT), name, len(name))
        names.append(name.value.decode("latin-1"))
    return names, of_spans


def _mend_sizes(glyphs: Glyphs, letters: NDArray[np.bool_]) -> None:
    """A Type 3 font has a scale of its own, which PDFium does not tell. Fonts that are made of a scan have any."""
    for groups, least in ((glyphs["font"], 1), (glyphs["span"], 4)):
        counts = np.bincount(groups, letters)
        np.maximum.at(tallest := np.zeros(len(counts), np.float32), groups[letters], glyphs["shape"][letters, 1])
        odd = (counts >= least) & (tallest > 0) & ((tallest < PLAUSIBLE[0]) | (tallest > PLAUSIBLE[1]))
        factors = np.where(odd, tallest / TALL, 1)[groups]
        glyphs["em"] *= factors
        glyphs["shape"] /= factors[:, None]


# pypdfium2's checks of each argument take longer than these calls, which are made for every character.


def _plain(function: Any, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)(ctypes.cast(function, ctypes.c_void_p).value or 0)


def _returned(function: Any, result: Any, text: int, places: Sequence[int]) -> NDArray[Any]:
    call = _plain(function, result, ctypes.c_void_p, ctypes.c_int)
    return np.fromiter(map(call, repeat(text), places), float if result is ctypes.c_double else np.int64, len(places))


def _written(function: Any, kind: str, count: int, text: int, places: list[int], *, apart: bool = False) -> Any:
    """Return [places, count] numbers. The function takes a pointer to all, or `apart` one to each."""
    found = np.zeros((len(places), count), kind)
    starts = [found.ctypes.data + column * found.itemsize for column in range(count if apart else 1)]
    call = _plain(function, None, ctypes.c_void_p, ctypes.c_int, *[ctypes.c_void_p] * len(starts))
    list(map(call, repeat(text), places, *(range(at, at + found.nbytes, count * found.itemsize) for at in starts)))
    return found
