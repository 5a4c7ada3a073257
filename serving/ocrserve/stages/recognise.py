"""Reading the lines that were found, on the page turned upright."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ocrserve.document.tree import Line, Quad, boxes_of
from ocrserve.ocr.geometry import rotated, sides, whole
from ocrserve.ocr.recognise.orient import is_stacked, read_boxes, survey
from ocrserve.ocr.recognise.words import sureness
from ocrserve.stages.base import Context, PageWork, Stage

# Characters. One doubtful sign pulls a shorter line down, but a longer one with a low score is a stamp or a scrawl.
LONG_LINE = 4
AMOUNT = re.compile(r"\d[.,]\d\d")


class RecogniseWhole(Stage):
    """The image is one line."""

    name = "rec"

    def run(self, work: PageWork, context: Context) -> None:
        lines = context.spread_lines(lambda box: context.recogniser.read(work.image, box), [whole(work.image)])
        work.update(lines=list(lines))


@dataclass(frozen=True)
class Recognise(Stage):
    """A line that is unlikely to be text keeps only its words, for the next stage to account for."""

    min_score: float = 0.0
    min_long_score: float = 0.0
    name = "rec"

    def run(self, work: PageWork, context: Context) -> None:
        recogniser, spread, boxes = context.recogniser, context.spread_lines, _longest_first(work.page.lines)
        readings = read_boxes(recogniser, work.image, boxes, spread)
        lines, quarters = survey(readings, boxes)
        if quarters and is_stacked(recogniser, work.image, lines):
            quarters -= 1
        if quarters:
            # This calls off the lines that are still waiting.
            del readings
            work.update(rotation=360 - 90 * quarters)
            # The detector, too, is better on an upright page.
            work.image = rotated(work.image, work.page.rotation)
            boxes = _longest_first(context.detector.detect(work.image, spread))
            lines, readings = [], read_boxes(recogniser, work.image, boxes, spread)
        work.update(lines=self._kept([*lines, *readings], context.options.keep_unsure))

    def _kept(self, lines: Iterable[Line], keep_unsure: bool) -> list[Line]:
        return [line if keep_unsure or self._is_text(line) else replace(line, text="") for line in lines]

    def _is_text(self, line: Line) -> bool:
        """The dots of a leader score low too, as they cannot be counted."""
        may_be_scrawl = len(line.text) >= LONG_LINE and not _is_figure(line.text) and "..." not in line.text
        return line.score >= self.min_score and (not may_be_scrawl or sureness(line) >= self.min_long_score)


def _is_figure(text: str) -> bool:
    """A pen's tick across an amount lowers its score as much as a scrawl's, and losing it would be worse."""
    return bool(AMOUNT.search(text)) or (any(map(str.isdigit, text)) and not any(map(str.isalpha, text)))


def _longest_first(lines: Sequence[Line]) -> list[Quad]:
    """So that the cores finish together, and the first lines say most about the page."""
    return sorted(boxes_of(lines), key=lambda box: max(sides(box)) / max(min(sides(box)), 1), reverse=True)
