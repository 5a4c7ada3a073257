"""Which glyphs a page shows. It is drawn with and without them, so that it does not matter what hides the others."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrserve.inputs.drawing import Drawing
from ocrserve.inputs.pages import Glyphs, TypedText
from ocrserve.inputs.typed.glyphs import Stored, stored_glyphs
from ocrserve.ocr.network import Pixels

# Levels of 255. Fainter text is in the background's colour.
MIN_CONTRAST = 12
# A glyph is seen whole if it has ink within this share of its box from each side.
SIDE = 0.3
# In ems: how far ink may reach past its glyph's box, as in fake bold, and from where other ink belongs to the word.
SPILL, NEAR = 0.1, 0.4
# Spans that lie on one another are drawn apart. They are compared in cells of so many pixels, less a rim in ems.
MAX_LAYERS, CELL, RIM = 4, 4, 0.2
# Grey is twice as fast to draw. Pictures of so many pixels may hold writing, for which colour counts.
MIN_PICTURE = 10_000

OUTWARDS = np.array([-1, -1, 1, 1], np.float32)

Mask = NDArray[np.bool_]
Boxes = NDArray[Any]


def shown_text(drawing: Drawing, *, colour: bool) -> tuple[Pixels, TypedText | None]:
    """Return the page's pixels too, which are grey only if there is typed text."""
    colour = colour or sum(image.width * image.height for image in drawing.images) > MIN_PICTURE
    pixels = drawing.render(colour=colour)
    for item in drawing.unpainted:
        drawing.remove(item)
    stored = stored_glyphs(drawing)
    drawing.keep_texts(())
    bare = drawing.render(colour=colour)
    seen, typed = _seen(drawing, stored, pixels, bare)
    if not colour and (not seen.any() or _on_colour(stored.glyphs[~seen], bare)):
        drawing.keep_texts(drawing.texts)
        return shown_text(drawing, colour=True)
    spans = stored.glyphs["span"]
    if not typed.complete and len(hidden := np.setdiff1d(spans, spans[seen])):
        # PDFium may have taken what is shown for a double of what is hidden beneath it.
        for span in hidden:
            drawing.remove(drawing.texts.pop(stored.spans[span][0]).handle)
        drawing.keep_texts(drawing.texts)
        seen, typed = _seen(drawing, stored_glyphs(drawing), pixels, bare)
    return pixels, typed if seen.any() else None


def unseen_texts(drawing: Drawing, suspects: set[int]) -> set[int]:
    """Return those of the text objects that could go without changing a pixel."""
    pixels, stored = drawing.render(), stored_glyphs(drawing)
    drawing.keep_texts(())
    spans, (seen, _) = stored.glyphs["span"], _seen(drawing, stored, pixels, drawing.render())
    unseen = [one for span in np.setdiff1d(spans, spans[seen]) for one in stored.spans[span] if one in suspects]
    if not unseen:
        return set()
    # Faint text counts as unseen above.
    drawing.keep_texts(drawing.texts.keys() - unseen)
    changed = cv2.absdiff(pixels, drawing.render())
    boxes = _whole_pixels(np.array([drawing.place_of(one)[1] + OUTWARDS for one in unseen]), pixels).tolist()
    return {one for one, (x, y, right, low) in zip(unseen, boxes, strict=True) if not changed[y:low, x:right].any()}


def _changed(pixels: Pixels, bare: Pixels) -> Pixels:
    difference = cv2.absdiff(pixels, bare)
    cv2.threshold(difference, MIN_CONTRAST, 255, cv2.THRESH_BINARY, difference)
    return np.asarray(cv2.cvtColor(difference, cv2.COLOR_RGB2GRAY) if difference.ndim == 3 else difference, np.uint8)


def _on_colour(glyphs: Glyphs, bare: Pixels) -> bool:
    """Whether any lies on a shade that two different colours can have."""
    left, top, _, _ = _whole_pixels(glyphs["box"], bare).T
    shades = bare[np.minimum(top, len(bare) - 1), np.minimum(left, bare.shape[1] - 1)]
    return bool(((shades > MIN_CONTRAST) & (shades < 255 - MIN_CONTRAST)).any())


def _seen(drawing: Drawing, stored: Stored, pixels: Pixels, bare: Pixels) -> tuple[Mask, TypedText]:
    """Those that are seen only in part become doubtful."""
    glyphs, ink = stored.glyphs, _changed(pixels, bare)
    seen, filled = _ink_in(ink, glyphs["box"])
    layers, pictures = _layers(glyphs, seen, len(stored.spans), ink), []
    glyphs["layer"] = layers[glyphs["span"]] % MAX_LAYERS
    for layer in range(min(layers.max() + 1, MAX_LAYERS) if layers.any() else 0):
        drawing.keep_texts(address for span in np.flatnonzero(layers == layer) for address in stored.spans[span])
        pictures.append(drawing.render(colour=bare.ndim == 3))
        own = layers[glyphs["span"]] == layer
        some, much = _ink_in(_changed(pictures[-1], bare), glyphs["box"][own])
        seen[own] &= some
        filled[own] &= much
    glyphs["doubtful"] |= ~filled | (layers[glyphs["span"]] == MAX_LAYERS)
    # No sample could be cut of these.
    glyphs["doubtful"] |= np.maximum(glyphs["em"], glyphs["advance"]) > max(ink.shape)
    glyphs["run"] += np.cumsum(~seen)
    shown = glyphs[seen]
    return seen, TypedText(shown, stored.fonts, bare, pictures or [pixels], _explain(shown, ink))


def _ink_in(ink: Pixels, boxes: Boxes) -> tuple[Mask, Mask]:
    """Return which boxes have any of their own, and which are filled."""
    sums, filled, inwards = _sums(ink), np.ones(len(boxes), bool), boxes[:, [2, 3, 0, 1]] - boxes
    for side in range(4):
        # Glyphs are drawn at whole pixels.
        strips, opposite = boxes + OUTWARDS, (side + 2) % 4
        strips[:, opposite] += (1 - SIDE) * inwards[:, opposite]
        filled &= _inked(sums, strips)
    return filled | _inked(sums, boxes + inwards / 3), filled


def _layers(glyphs: Glyphs, seen: Mask, count: int, page: Pixels) -> NDArray[np.intp]:
    """Return for each span a number that none which it touches has."""
    layers, taken = np.zeros(count, np.intp), np.zeros_like(page[::CELL, ::CELL])
    spans, boxes, ems = glyphs["span"][seen], glyphs["box"][seen], glyphs["em"][seen]
    firsts = np.flatnonzero(np.diff(spans, prepend=-1))
    boxes = _around(boxes, firsts)
    rims = np.minimum(RIM * ems[firsts, None], (boxes[:, 2:] - boxes[:, :2]) / 2)
    cells = np.maximum((boxes + np.hstack([rims, -rims])) / CELL, 0).astype(int)
    placed = set()
    for span, (left, top, right, bottom) in zip(spans[firsts].tolist(), cells.tolist(), strict=True):
        area = taken[top : bottom + 1, left : right + 1]
        if span not in placed and np.count_nonzero(area):
            used = int(np.bitwise_or.reduce(area, axis=None))
            layers[span] = min((~used & (used + 1)).bit_length() - 1, MAX_LAYERS)
        area |= 1 << int(layers[span])
        placed.add(span)
    return layers


def _explain(glyphs: Glyphs, ink: Pixels) -> bool:
    """Return whether they explain all of it. Beside other ink, such as half a digit, they become doubtful."""
    grown = OUTWARDS * glyphs["em"][:, None]
    firsts = np.flatnonzero(np.diff(glyphs["run"], prepend=-1) | np.diff(glyphs["span"], prepend=-1))
    words = _around(glyphs["box"] + SPILL * grown + OUTWARDS, firsts)
    for left, top, right, bottom in _whole_pixels(words, ink).tolist():
        ink[top:bottom, left:right] = 0
    if not cv2.countNonZero(ink):
        return True
    level = abs(np.sin(glyphs["angle"][:, None])) < 0.7
    beside = glyphs["box"] + grown * np.where(level, [NEAR, 0, NEAR, 0], [0, NEAR, 0, NEAR])
    glyphs["doubtful"] |= _inked(_sums(ink), beside)
    return False


def _around(boxes: Boxes, firsts: NDArray[np.intp]) -> Boxes:
    return np.hstack([np.minimum.reduceat(boxes[:, :2], firsts), np.maximum.reduceat(boxes[:, 2:], firsts)])


def _whole_pixels(boxes: Boxes, page: Pixels) -> Boxes:
    return np.clip(np.hstack([np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])]), 0, page.shape[1::-1] * 2).astype(int)


def _sums(ink: Pixels) -> NDArray[Any]:
    """At half the size. They may wrap round, which leaves their differences right."""
    padded = ink if min(ink.shape) > 1 else np.pad(ink, (0, 1))
    return cv2.integral(cv2.resize(padded, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), sdepth=cv2.CV_32S)


def _inked(sums: NDArray[Any], boxes: Boxes) -> Mask:
    left, top, right, bottom = _whole_pixels(boxes / 2, sums[1:, 1:]).T
    return np.asarray(sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left] != 0)
