"""The rule to beat: text that ends in a colon asks, and its neighbour to the right, or else below, answers."""

import numpy as np

from ocrserve.document.tree import ANSWER, OTHER, QUESTION, Page, with_fields
from ocrserve.ocr.order.frame import Frame
from ocrserve.ser.labelling import Labelled
from ocrserve.ser.layout import BELOW, NONE, RIGHT, Layout
from ocrserve.ser.segments import Segments, tokens_of


class ColonRule:
    def label(self, segments: Segments) -> Labelled:
        if not len(segments):
            return Labelled([], [], [])
        layout = Layout(segments)
        labels, pairs = [QUESTION if text.endswith(":") else OTHER for text in layout.texts], []
        for question in [at for at, label in enumerate(labels) if label == QUESTION]:
            near = layout.neighbours[question, [RIGHT, BELOW]].tolist()
            if free := [at for at in near if at != NONE and labels[at] != QUESTION]:
                labels[free[0]] = ANSWER
                pairs.append((question, free[0]))
        return Labelled(labels, [1.0] * len(labels), pairs)

    def fields(self, page: Page) -> Page:
        """Lines are cut after each colon."""
        if not (lines := [line for line in page.lines if line.words]):
            return with_fields(page, [], [])
        tokens = tokens_of(lines, frame := Frame.of(lines))
        asks = np.array([text.endswith((":", "\uff1a")) for text in tokens.segments.texts])
        ends = np.flatnonzero(asks[:-1] | (np.diff(tokens.lines) != 0)) + 1
        segments = tokens.joined([group.tolist() for group in np.split(np.arange(len(asks)), ends)])
        labels, scores, pairs = self.label(segments)
        boxes = [frame.box(*box) for box in segments.boxes.tolist()]
        return with_fields(page, zip(labels, segments.texts, scores, boxes, strict=True), pairs)
