"""One glyph for characters that are drawn as one: a ligature, a letter with its marks, or a replacement text."""

import ctypes
import re
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrserve.inputs.drawing import Drawing, raw
from ocrserve.inputs.pages import MAX_CLUSTER, Glyphs
from ocrserve.inputs.typed.characters import UNKNOWN, joined

# A file may say that any stretch of glyphs means any text (ActualText). Whole words and figures are left to OCR.
UNCHECKED = re.compile(f"[!-~]{{4}}|.[0-9]|[0-9].|{UNKNOWN}|.{{{MAX_CLUSTER + 1}}}")

Mask = NDArray[np.bool_]


def clustered(glyphs: Glyphs, marks: Mask, accents: Mask) -> Glyphs:
    """Take which are combining marks, and which are accents that may also stand alone."""
    marks, accents = marks & ~glyphs["replaced"], accents & ~glyphs["replaced"]
    if not len(bases := np.flatnonzero(~marks & ~accents)):
        return glyphs
    hosts, boxes, texts = np.arange(len(glyphs)), glyphs["box"], glyphs["text"]
    order = bases[np.argsort(glyphs["span"][bases], kind="stable")]
    new = np.append(True, np.diff(glyphs["span"][order]) | np.diff(glyphs["origin"][order], axis=0).any(axis=1))
    hosts[order] = order[new > 0][np.cumsum(new > 0) - 1]
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    for mark in np.flatnonzero(marks | accents):
        after = int(np.searchsorted(bases, mark))
        near = bases[max(after - 1, 0) : after + 1]
        offsets, em = centres[near] - centres[mark], glyphs["em"][mark]
        distances = np.where(np.hypot(*offsets.T) < 1.5 * em, abs(offsets @ _along(glyphs[mark])), np.inf)
        if distances.min() < (em if marks[mark] else glyphs["advance"][mark] / 2):
            hosts[mark] = hosts[near[distances.argmin()]]
    members = defaultdict(list)
    for guest in np.flatnonzero(guests := hosts != np.arange(len(glyphs))).tolist():
        members[hosts[guest]].append(guest)
    for host, others in members.items():
        above = [at for at in others if marks[at] or accents[at]]
        letters, glyph = [at for at in (host, *others) if at not in above], glyphs[host]
        text = joined("".join(texts[letters]), "".join(texts[above]))
        glyph["box"], glyph["advance"] = _around(boxes[[host, *others]]), glyphs["advance"][letters].mean()
        glyph["text"], glyph["doubtful"] = text, bool(UNCHECKED.search(text))
    return np.compress(~guests, glyphs)


def with_followers(glyphs: Glyphs, spans: list[list[int]], drawing: Drawing) -> None:
    """PDFium gives a replacement text to the first object that it stands for. Add the others to its span and box."""
    if not len(replaced := np.flatnonzero(glyphs["replaced"])):
        return
    heads = {_mark_of(drawing, spans[glyphs["span"][at]][0]): at for at in replaced.tolist()}
    for address in drawing.texts.keys() - {span[0] for span in spans}:
        if (mark := _mark_of(drawing, address)) and mark in heads:
            glyph = glyphs[heads[mark]]
            spans[glyph["span"]].append(address)
            origin, box = drawing.place_of(address)
            # A mark that comes first does not stand on the baseline.
            if (box[2:] - box[:2]).sum() > (glyph["box"][2:] - glyph["box"][:2]).sum():
                glyph["origin"] = origin
            glyph["box"] = box = _around(np.array([glyph["box"], box]))
            start, end = sorted((box.reshape(2, 2) - glyph["origin"]) @ _along(glyph))
            glyph["origin"] += start * _along(glyph)
            glyph["advance"] = end - start


def _mark_of(drawing: Drawing, address: int) -> int | None:
    item = drawing.texts[address].handle
    mark = raw.FPDFPageObj_GetMark(item, max(raw.FPDFPageObj_CountMarks(item) - 1, 0))
    return ctypes.cast(mark, ctypes.c_void_p).value


def _along(glyph: Any) -> NDArray[Any]:
    return np.array([np.cos(glyph["angle"]), np.sin(glyph["angle"])])


def _around(boxes: NDArray[Any]) -> NDArray[Any]:
    return np.append(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0))
