"""Mending what the recogniser gets wrong about figures and marks, and warning of doubtful numbers."""

import re
from functools import partial

from ocrserve.document.tree import Line, Notice
from ocrserve.ocr.figures.blobs import Ink
from ocrserve.ocr.figures.combs import find_combs, in_place_of_rest, read_comb
from ocrserve.ocr.figures.doubts import doubtful_numbers, with_malformed_marked, with_zero_confirmed
from ocrserve.ocr.figures.marks import with_raised_digits, without_runs
from ocrserve.ocr.figures.points import with_lost_points_marked, with_marks_of_column
from ocrserve.ocr.figures.spaces import without_false_spaces
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.recognise.recogniser import Recogniser
from ocrserve.ocr.shades import grey_of
from ocrserve.stages.base import Context, PageWork, Stage

DOUBTFUL = "This number may be misread. Compare it with the page."


class CheckFigures(Stage):
    name = "figures"

    def run(self, work: PageWork, context: Context) -> None:
        recogniser, spread, grey = context.recogniser, context.spread_lines, grey_of(work.image)
        combs = find_combs(grey, [line for line in work.page.lines if line.origin == "ocr"])
        fields = zip(combs, spread(partial(read_comb, recogniser, work.image), combs), strict=True)
        fields_read, page = in_place_of_rest(work.page, [(comb, line) for comb, line in fields if line], work.image)
        checked = list(spread(partial(_checked, recogniser, grey), page.lines))
        lines = [*with_lost_points_marked(grey, with_marks_of_column(checked)), *fields_read]
        doubts = [Notice("doubtful_number", DOUBTFUL, word.box) for line in lines for word in doubtful_numbers(line)]
        work.update(lines=lines, warnings=[*page.warnings, *doubts])


def _checked(recogniser: Recogniser, grey: Pixels, line: Line) -> Line:
    if line.origin != "ocr" or not line.words:
        return line
    line = without_runs(recogniser, grey, line)
    if len(line.text) > 1 and re.search("[0-9]", line.text):
        ink = Ink(grey, line.box)
        line = with_raised_digits(recogniser, ink, without_false_spaces(ink, line))
    return with_malformed_marked(with_zero_confirmed(grey, line))
