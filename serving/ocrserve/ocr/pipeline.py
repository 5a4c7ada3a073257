"""From a page's pixels to its lines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from ocrserve.ocr.detect.detector import Detector
from ocrserve.ocr.geometry import juts_out, sides, whole
from ocrserve.ocr.network import Mapper, Pixels
from ocrserve.ocr.order.reading_order import in_reading_order
from ocrserve.ocr.recognise.orient import is_stacked, read_boxes, survey
from ocrserve.ocr.recognise.recogniser import Recogniser
from ocrserve.ocr.results import Line, Quad, boxes_of

# Characters. One doubtful sign pulls a shorter line down, but a longer one with a low score is a stamp or a scrawl.
LONG_LINE = 4
AMOUNT = re.compile(r"\d[.,]\d\d")
CLOCKWISE = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class PageText(NamedTuple):
    lines: list[Line]
    """In reading order."""
    rotation: int = 0
    """Degrees clockwise that make the page upright. The boxes are on the page as it came."""


@dataclass(frozen=True)
class Pipeline:
    """Without a recogniser it finds boxes only. Without a detector it takes the whole image for one line."""

    detector: Detector | None = None
    recogniser: Recogniser | None = None
    min_score: float = 0.0
    min_long_score: float = 0.0

    def find(self, image: Pixels, spread: Mapper = map, *, alone: bool = False) -> list[Line]:
        return self.detector.detect(image, spread, alone=alone) if self.detector else [Line("", 0.0, whole(image))]

    def read(self, image: Pixels, found: Sequence[Line], spread: Mapper = map) -> PageText:
        """Read what was found, drop what is unlikely to be text, and put the rest in reading order."""
        if not self.recogniser:
            return PageText(_arranged(found, image))
        boxes = _longest_first(found)
        if not self.detector:
            return PageText(list(spread(partial(self.recogniser.read, image), boxes)))
        readings = read_boxes(self.recogniser, image, boxes, spread)
        lines, quarters = survey(readings, boxes)
        if quarters and is_stacked(self.recogniser, image, lines):
            quarters -= 1
        if not quarters:
            return PageText(self._finished([*lines, *readings], image))
        # This calls off the lines that are still waiting.
        del readings
        return self._read_turned(self.recogniser, image, 360 - 90 * quarters, spread)

    def _read_turned(self, recogniser: Recogniser, image: Pixels, rotation: int, spread: Mapper) -> PageText:
        # The detector, too, is better on an upright page.
        upright = np.asarray(cv2.rotate(image, CLOCKWISE[rotation]), np.uint8)
        boxes = _longest_first(self.find(upright, spread))
        lines = self._finished(list(read_boxes(recogniser, upright, boxes, spread)), upright)
        # Its corners, from the one that is now at the top left.
        origin, right, _, below = np.roll(whole(image), rotation // 90, axis=0)
        axes = np.sign([right - origin, below - origin])
        return PageText([line.moved(lambda box: origin + box @ axes) for line in lines], rotation)

    def _finished(self, lines: Sequence[Line], image: Pixels) -> list[Line]:
        return _arranged([line for line in lines if self._is_text(line)], image)

    def _is_text(self, line: Line) -> bool:
        may_be_scrawl = len(line.text) >= LONG_LINE and not _is_figure(line.text)
        return bool(line.text) and line.score >= max(self.min_score, self.min_long_score if may_be_scrawl else 0)


def _is_figure(text: str) -> bool:
    """A pen's tick across an amount lowers its score as much as a scrawl's, and losing it would be worse."""
    return bool(AMOUNT.search(text)) or (any(map(str.isdigit, text)) and not any(map(str.isalpha, text)))


def _arranged(lines: Sequence[Line], image: Pixels) -> list[Line]:
    size = whole(image)[2]
    return [
        line.moved(lambda box: np.clip(box, 0, size)) if juts_out(line.box, image) else line
        for line in in_reading_order(lines, image)
    ]


def _longest_first(lines: Sequence[Line]) -> list[Quad]:
    """So that the cores finish together, and the first lines say most about the page."""
    return sorted(boxes_of(lines), key=lambda box: max(sides(box)) / max(min(sides(box)), 1), reverse=True)
