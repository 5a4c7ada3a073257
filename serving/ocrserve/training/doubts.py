"""Warnings about labels that can be read, but are unlikely to be what was meant."""

import difflib
import logging
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ocrserve.document.tree import Page
from ocrserve.training.overlap import intersections
from ocrserve.training.pages import LabelledPage

logger = logging.getLogger(__name__)

# A label may be a slip for one that is this alike, and this many times as common.
ALIKE, RARER = 0.8, 10


def warn_of_misspelt_labels(pages: Sequence[LabelledPage]) -> None:
    counts = Counter(label for page in pages for label in page.labels)
    for label, count in counts.items():
        common = (other for other, times in counts.items() if times >= RARER * count)
        if alike := difflib.get_close_matches(label, common, 1, ALIKE):
            page = next(page for page in pages if label in page.labels)
            logger.warning(
                "%s: %s: the rare label %r counts as one of its own. If it means %r, correct it.",
                *(page.file, page.name, label, alike[0]),
            )


def warn_of_misplaced_boxes(readings: Mapping[LabelledPage, Page]) -> None:
    if misfits := [page for page, read in readings.items() if not _fits(page, read)]:
        logger.warning(
            "The boxes of %s of %s pages miss their image's text, as on %s. "
            "Check that they are in pixels, and that no image was scaled or turned after it was labelled.",
            *(len(misfits), len(readings), misfits[0].image),
        )


def _fits(page: LabelledPage, read: Page) -> bool:
    if not len(boxes := page.segments.boxes[np.array(list(map(bool, page.texts)), bool)]):
        return True
    lines = np.array([[*line.box.min(axis=0), *line.box.max(axis=0)] for line in read.lines], np.float32)
    touching = intersections(boxes, lines.reshape(-1, 4)).any(axis=1)
    return bool(touching.mean() >= 0.5 and (boxes[:, :2] < (read.width, read.height)).all())
