"""A labelled page as the model meets it, with the right answer to each of its questions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import OTHER, Line
from ocrserve.ocr.order.frame import Frame
from ocrserve.ser.grouping import entities_of, line_heights
from ocrserve.ser.labelling import Labelled, Schema, labels_and_links
from ocrserve.ser.segments import Floats, Indices, Segments, Tokens, rectangles, tokens_of
from ocrserve.ser.steps import Ask, Steps
from ocrserve.training.overlap import areas, intersections
from ocrserve.training.pages import LabelledPage, pairs_of

NOBODY = -1
# The share of a token that a labelled box must cover. OCR's boxes are the larger.
MIN_COVER = 0.2


@dataclass(frozen=True, eq=False)
class Example:
    page: LabelledPage
    schema: Schema
    owners: Indices
    """The labelled segment that each token is part of."""
    tokens: Tokens | None = None
    """Without them, the model is given the labelled segments."""
    drawn: Floats | None = None
    """The labelled boxes, where real OCR found the tokens."""

    def steps(self) -> Steps[Labelled]:
        segments = (yield from entities_of(self.tokens)) if self.tokens else self.page.segments
        return (yield from labels_and_links(segments, self.schema))

    def targets(self, ask: Ask) -> NDArray[Any]:
        """A row that teaches nothing is NaN."""
        owners = self._owners_of(ask.segments)
        if ask.head == "box":
            return self._box_changes(ask.segments, owners)
        if ask.pairs is None:
            return np.array([self.schema.labels.index(label) for label in (*self.page.labels, OTHER)])[owners]
        a, b = (owners[side] for side in ask.pairs)
        if ask.head in ("gap_text", "cut"):
            return np.asarray(a != b)
        if ask.head == "join":
            return np.asarray((a == b) & (a != NOBODY))
        pairs = pairs_of(self.page)
        return np.array([pair in pairs for pair in zip(a.tolist(), b.tolist(), strict=True)], bool)

    def _owners_of(self, segments: Segments) -> Indices:
        groups = (self.owners[list(members)].tolist() for members in segments.members)
        return np.array([max(sorted(set(group), reverse=True), key=group.count) for group in groups])

    def _box_changes(self, segments: Segments, owners: Indices) -> Floats:
        if self.tokens is None or self.drawn is None:
            return np.full((len(segments), 4), np.nan, np.float32)
        changes = (self.drawn[owners] - segments.boxes) / line_heights(self.tokens, segments)[:, None]
        changes[(owners == NOBODY) | (np.abs(changes).max(axis=1) > 1)] = np.nan
        return np.asarray(changes, np.float32)


def as_labelled(page: LabelledPage, schema: Schema) -> Example:
    return Example(page, schema, np.arange(len(page.texts)))


def as_read(page: LabelledPage, schema: Schema, lines: Sequence[Line], *, real: bool) -> Example:
    frame = Frame.of(lines)
    tokens, words = tokens_of(lines, frame), rectangles(np.concatenate(page.words), frame)
    boxes, segment_of = tokens.segments.boxes, np.repeat(np.arange(len(page.words)), list(map(len, page.words)))
    shared = intersections(boxes, words)
    cover = shared / areas(boxes)[:, None]
    # Of two boxes that both hold a token, the smaller is the likelier.
    best = (cover + 0.2 * shared / areas(words)).argmax(axis=1)
    owners = np.where(cover.max(axis=1) >= MIN_COVER, segment_of[best], NOBODY)
    return Example(page, schema, owners, tokens, rectangles(page.quads, frame) if real else None)
