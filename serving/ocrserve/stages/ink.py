"""Looking again at writing that gave no text, and warning of what stays unread."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ocrserve.document.tree import Line, Notice, Quad, boxes_of
from ocrserve.ocr.geometry import bounds
from ocrserve.ocr.ink import views
from ocrserve.ocr.ink.blobs import Ink, clusters, rectangle
from ocrserve.ocr.ink.closer import Closer
from ocrserve.ocr.ink.looks import Looks
from ocrserve.ocr.ink.marks import lone_digits, with_marks
from ocrserve.ocr.ink.sideways import with_sideways_lines
from ocrserve.ocr.ink.strays import without_strays
from ocrserve.ocr.ink.unread import account, looks_written, uncovered
from ocrserve.stages.base import Context, PageWork, Stage

MESSAGE = "Some writing here could not be read, or only in part. Check it on the page."
MAX_WARNINGS = 8
# Enough tries find some text in anything, so a later reading must score more than a first.
SURE = 0.9
# In the detector's pixels: the thickness of a line from which it may have broken the lines up.
SEEN_TOO_LARGE = 45


@dataclass(frozen=True)
class AccountForInk(Stage):
    """It takes out the lines without text."""

    min_score: float = 0.0
    name = "ink"

    def run(self, work: PageWork, context: Context) -> None:
        found = work.page.lines if context.options.keep_unsure else without_strays(work.page.lines)
        image, lines = work.image, [line for line in found if line.text]
        typed = [] if work.page.rotation else work.typed_lines
        ink = Ink.of(image, [*lines, *typed])
        blank = [line.box for line in found if not line.text and (_had_digits(line) or looks_written(image, line.box))]
        closer = Closer(context.detector, context.recogniser, context.spread, context.spread_lines)
        lines = with_sideways_lines(image, ink, closer, lines)
        looks = Looks(image, ink, closer, context.check, max(SURE, self.min_score), lines, blank)

        if image.ndim == 3:
            looks.at(*views.stamped(image, ink))
        looks.at(*views.dotted(ink, looks.lines))
        lines = with_marks(ink, looks.lines, typed)
        # A box that is not long may join the cells of a column.
        tried = [line.box for line in found if not line.text and _is_wider(line.box, 2)]
        short, bent, runs = account(image, ink, lines, tried)
        blank = uncovered(ink, looks.blank, lines)
        if blank and ink.line_size * context.detector.scale(*image.shape[:2]) > SEEN_TOO_LARGE:
            runs += [*blank, *boxes_of(lines)]
        if suspects := [*short, *bent, *runs, *(box for box in blank if not _is_wider(box, 1))]:
            before, left_out = looks.lines, looks.at(suspects, views.plain(ink, bent=bool(bent)))
            looks.blank += [box for box in left_out if looks_written(image, box)]
            if looks.lines != before:
                lines = with_marks(ink, looks.lines, typed)
                short = account(image, ink, lines).short
        for digit in context.spread_lines(lambda box: closer.digit(image, box), lone_digits(ink, lines)):
            if digit.text and digit.score >= self.min_score:
                lines.append(digit)
        unread = [*short, *uncovered(ink, looks.blank, lines)]
        work.update(lines=lines, warnings=[*work.page.warnings, *_notices(unread, ink.line_size)])


def _had_digits(line: Line) -> bool:
    """Whatever its ink looks like, a figure may be lost with it. Bars and specks read as one or two digits repeated."""
    return len({sign for text in line.words.texts for sign in text if sign.isdecimal()}) > 2


def _is_wider(box: Quad, times: float) -> bool:
    width, height = np.ptp(box, axis=0)
    return bool(width > times * height)


def _notices(boxes: Sequence[Quad], line_size: float) -> list[Notice]:
    reach = 2 * line_size
    while len(groups := clusters(boxes, reach)) > MAX_WARNINGS:
        reach *= 2
    return [Notice("unread_text", MESSAGE, rectangle(*bounds(np.vstack(group)))) for group in groups]
