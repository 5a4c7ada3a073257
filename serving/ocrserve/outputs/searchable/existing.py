"""Which recognised words a PDF's page already has as text, in the same place."""

import re
import unicodedata
from contextlib import closing
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import groupby

import numpy as np
import pypdfium2 as pdfium
from pikepdf import Matrix

from ocrserve.outputs.searchable.runs import Run, Span, Vector

# The share of the text on a line that must agree with what was read there. A font without a map gets about 0.2.
MIN_AGREEMENT = 0.5
# With this share of its characters in place, a page has usable text: the rest are logos, charts and misreadings.
USABLE_SHARE = 0.8
# Greek to Georgian, and Hangul. Text in a script that the recogniser may not know cannot be judged by its reading.
OTHER_SCRIPTS = re.compile("[\u0370-\u1dff\u1f00-\u1fff\uac00-\ud7a3\ufb1d-\ufdff\ufe70-\ufefc]")
UNMAPPED = "\ufffd"


@dataclass(frozen=True)
class PageText:
    characters: list[str]
    centres: Vector
    """[N, 2] in the page's pixels."""


def text_of(document: pdfium.PdfDocument, index: int, to_pixels: Matrix) -> PageText:
    with closing(document[index]) as page:
        # Stamps and filled-in fields have text too. This changes only the copy in memory.
        pdfium.raw.FPDFPage_Flatten(page, pdfium.raw.FLAT_NORMALDISPLAY)
    characters, centres = [], []
    with closing(document[index]) as page, closing(page.get_textpage()) as text:
        for place in range(text.count_chars()):
            character = chr(min(pdfium.raw.FPDFText_GetUnicode(text, place), 0x10FFFF))
            if character.isspace():
                continue
            if not character.isascii() and pdfium.raw.FPDFText_HasUnicodeMapError(text, place):
                character = UNMAPPED
            left, bottom, right, top = text.get_charbox(place, loose=True)
            characters.append(character)
            centres.append(to_pixels.transform(((left + right) / 2, (bottom + top) / 2)))
    return PageText(characters, np.array(centres).reshape(-1, 2))


def missing(runs: list[Run], text: PageText) -> list[Run]:
    """Return what a layer must add, which is nothing where the page's text is usable."""
    absent = [part for run in runs if not run.typed for part in _missing_parts(run, text)]
    return absent if _length(absent) > (1 - USABLE_SHARE) * _length(runs) else []


def _length(runs: list[Run]) -> int:
    return sum(len(span.text) for run in runs for span in run.spans)


def _missing_parts(run: Run, text: PageText) -> list[Run]:
    along, across = ((text.centres - run.origin) @ axis for axis in (run.direction, run.down))
    inside = np.flatnonzero(
        (abs(across) <= run.height / 2) & (along >= run.spans[0].start) & (along <= run.spans[-1].end)
    )
    read = "".join(span.text for span in run.spans)
    # As it is stored, which keeps overlapping lines apart, and as it lies, for text that is stored out of order.
    orders = inside, inside[np.argsort(along[inside], kind="stable")]
    if not any(_agrees("".join(text.characters[index] for index in order), read) for order in orders):
        return [run]
    places = along[inside]

    def present(span: Span) -> bool:
        # A word's box is not exact, so a neighbour's character may stray into it.
        return 3 * int(np.count_nonzero((places >= span.start) & (places <= span.end))) >= len(span.text)

    return [replace(run, spans=list(spans)) for there, spans in groupby(run.spans, present) if not there]


def _agrees(stored: str, read: str) -> bool:
    if len(OTHER_SCRIPTS.findall(stored)) > MIN_AGREEMENT * len(stored):
        return True
    stored, read = _plain(stored), _plain(read)
    blocks = SequenceMatcher(None, stored, read, autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks) > MIN_AGREEMENT * min(len(stored), len(read))


def _plain(text: str) -> str:
    # PDFium gives a character past U+FFFF as two surrogates.
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return "".join(c for c in unicodedata.normalize("NFKD", whole).casefold() if not unicodedata.combining(c))
