"""Taking text out of a page's content, and leaving all else where it is."""

import ctypes
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import takewhile
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from pikepdf import Array, Name, Object, Operator, Pdf, Stream, String, parse_content_stream, unparse_content_stream

from ocrserve.inputs.drawing import raw
from ocrserve.outputs.searchable.existing import address_of, parts_of, parts_of_page
from ocrserve.outputs.searchable.font import compressed
from ocrserve.outputs.searchable.objects import copied, drop, entry

SHOWING = {"Tj", "TJ", "'", '"'}
# After these, text does not go on from where the last ended.
PLACING = {"BT", "ET", "Td", "TD", "Tm", "T*", "'", '"'}
SETTING = {"Tc", "Tw", "Tz", "TL", "Tf", "Tr", "Ts"}
STORAGE = ("/Length", "/Filter", "/DecodeParms", "/DL")

Instruction = Any


class _MismatchError(Exception):
    """PDFium and qpdf make different things of the content."""


def erase(pdf: Pdf, page: Object, shown: pdfium.PdfPage, objects: Collection[int]) -> bool:
    """Take the addresses of PDFium's text objects, which come in the order of their operators. Say if it worked."""
    try:
        content = _Eraser(pdf, objects).content(page, entry(page, "/Resources"), parts_of_page(shown))
    except _MismatchError:
        return False
    page.Contents, page.Resources = compressed(pdf, content.stored), content.resources
    return True


@dataclass(frozen=True)
class _Content:
    stored: bytes
    resources: Object


class _Eraser:
    """Other pages may share a form or the resources, so what changes is a copy."""

    def __init__(self, pdf: Pdf, objects: Collection[int]) -> None:
        self._pdf, self._objects = pdf, objects

    def content(self, owner: Object, resources: Object, parts: list[Any]) -> _Content:
        instructions: list[Instruction] = list(parse_content_stream(owner))
        resources, forms = copied(resources), copied(entry(resources, "/XObject"))
        texts = _paired(list(map(_shows_text, instructions)), parts, raw.FPDF_PAGEOBJ_TEXT)
        drawn = [str(one.operator) == "Do" and _is_form(forms, one.operands) for one in instructions]
        groups = _paired(drawn, parts, raw.FPDF_PAGEOBJ_FORM)
        uses = Counter(str(instructions[index].operands[0]) for index in groups)
        # Text and forms take the font from what came before them.
        keeps_text = any(address_of(item) not in self._objects for item in (*texts.values(), *groups.values()))
        kept: list[Instruction] = []
        for index, one in enumerate(instructions):
            if not keeps_text and str(one.operator) in SHOWING | PLACING | SETTING:
                continue
            if index in texts and address_of(texts[index]) in self._objects:
                kept += _in_place_of(instructions, index, texts)
            elif index in groups and self._holds_any(groups[index]):
                name = new_name = str(one.operands[0])
                uses[name] -= 1
                while new_name in forms and (uses[name] or new_name != name):
                    new_name += "_"
                forms[new_name] = self._form(forms[name], resources, groups[index])
                resources.XObject = forms
                kept.append(([Name(new_name)], one.operator))
            else:
                kept.append(one)
        if not keeps_text:
            drop(resources, "/Font")
        return _Content(unparse_content_stream(kept), resources)

    def _form(self, form: Object, outer: Object, item: Any) -> Object:
        resources = entry(form, "/Resources") if Name.Resources in form else outer
        content = self.content(form, resources, parts_of(item))
        keys = {key[1:]: value for key, value in form.items() if key not in STORAGE}
        return compressed(self._pdf, content.stored, **keys | {"Resources": content.resources})

    def _holds_any(self, form: Any) -> bool:
        return any(address_of(part) in self._objects or self._holds_any(part) for part in parts_of(form))


def _paired(making: list[bool], parts: list[Any], kind: int) -> dict[int, Any]:
    """Return the object that each of the marked instructions has made, by its index."""
    made = [part for part in parts if raw.FPDFPageObj_GetType(part) == kind]
    if sum(making) != len(made):
        raise _MismatchError
    return dict(zip(np.flatnonzero(making).tolist(), made, strict=True))


def _is_form(forms: Object, operands: Any) -> bool:
    found = forms.get(operands[0]) if len(operands) == 1 and isinstance(operands[0], Name) else None
    return isinstance(found, Stream) and found.get(Name.Subtype) == Name.Form


def _pieces(one: Instruction) -> list[Any]:
    """Return the strings that it shows, and the numbers that move them back."""
    if str(one.operator) not in SHOWING or not len(one.operands):
        return []
    return list(last) if isinstance(last := one.operands[-1], Array) else [last]


def _is_text(piece: Any) -> bool:
    return isinstance(piece, String) and bool(bytes(piece))


def _shows_text(one: Instruction) -> bool:
    return any(map(_is_text, _pieces(one)))


def _in_place_of(instructions: list[Instruction], index: int, texts: dict[int, Any]) -> Iterator[Instruction]:
    """Yield what the instruction does besides showing text."""
    one = instructions[index]
    if str(one.operator) in ("'", '"'):
        yield [*list(one.operands)[:-1], String("")], one.operator
    following = range(index + 1, len(instructions))
    for other in takewhile(lambda at: str(instructions[at].operator) not in PLACING, following):
        if other in texts:
            start, axes = _pen(instructions[index : index + 1], texts[index])
            end, _ = _pen(instructions[index + 1 : other + 1], texts[other])
            # One of the two is zero, as the font runs across or down.
            yield [Array([round(-float(((end - start) @ np.linalg.pinv(axes)).sum()), 3)])], Operator("TJ")
            return


def _pen(instructions: list[Instruction], item: Any) -> tuple[Any, Any]:
    """Return where the pen is before they show the object, and the steps in which TJ moves it."""
    raw.FPDFPageObj_GetMatrix(item, matrix := raw.FS_MATRIX())
    raw.FPDFTextObj_GetFontSize(item, size := ctypes.c_float())
    axes = np.array([[matrix.a, matrix.b], [matrix.c, matrix.d]]) * size.value / 1000
    before = takewhile(lambda piece: not _is_text(piece), (piece for one in instructions for piece in _pieces(one)))
    lead = sum(float(piece) for piece in before if isinstance(piece, int | Decimal))
    return np.array([matrix.e, matrix.f]) + lead * axes[0], axes
