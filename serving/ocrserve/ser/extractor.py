"""A trained model, applied to a page."""

from dataclasses import dataclass

import numpy as np

from ocrserve.document.tree import Page, with_fields
from ocrserve.ocr.order.frame import Frame
from ocrserve.ser.grouping import entities_of
from ocrserve.ser.labelling import Labelled, Schema, labels_and_links
from ocrserve.ser.segments import Segments, tokens_of
from ocrserve.ser.steps import Scorer, run


@dataclass(frozen=True)
class Extractor:
    schema: Schema
    scorer: Scorer

    def fields(self, page: Page) -> Page:
        if not (lines := [line for line in page.lines if line.words]):
            return with_fields(page, [], [])
        frame = Frame.of(lines)
        segments = run(entities_of(tokens_of(lines, frame)), self.scorer)
        labels, scores, pairs = self.label(segments)
        size = np.array([page.width, page.height], np.float32)
        boxes = [np.clip(frame.box(*box), 0, size) for box in segments.boxes.tolist()]
        return with_fields(page, zip(labels, segments.texts, scores, boxes, strict=True), pairs)

    def label(self, segments: Segments) -> Labelled:
        return run(labels_and_links(segments, self.schema), self.scorer) if len(segments) else Labelled([], [], [])
